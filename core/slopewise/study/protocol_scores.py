"""A run's scores under a paper's protocol, kept in the run's folder and never ranked with real ones."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from slopewise.evaluation.scores import Interval, Scores
from slopewise.geodata.cache import replacing


@dataclass(frozen=True)
class ProtocolScore:
    scored_with: str
    auc: float
    interval: Interval
    kappa: float
    accuracy: float

    @classmethod
    def of(cls, scored_with: str, scores: Scores) -> "ProtocolScore":
        test = scores.test
        return cls(scored_with, test["auc"], scores.test_intervals["auc"], test["kappa"], test["accuracy"])


_STORED = TypeAdapter(list[ProtocolScore])


def save_protocol_scores(folder: Path, protocol: str, scores: list[ProtocolScore]) -> None:
    with replacing(folder / f"protocol-{protocol}.json") as scratch:
        scratch.write_bytes(_STORED.dump_json(scores))


def load_protocol_scores(folder: Path, protocol: str) -> list[ProtocolScore]:
    path = folder / f"protocol-{protocol}.json"
    return _STORED.validate_json(path.read_bytes()) if path.exists() else []
