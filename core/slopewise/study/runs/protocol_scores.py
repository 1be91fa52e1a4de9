"""A run's scores under a paper's protocol, kept in the run's folder and never ranked with real ones."""

from dataclasses import dataclass
from pathlib import Path

from slopewise.evaluation.scores import Interval, Scores
from slopewise.study.records import Record


@dataclass(frozen=True)
class ProtocolScore:
    scored_with: str
    auc: float
    interval: Interval
    kappa: float
    accuracy: float
    note: str = ""  # what the samples were, or why the next score is missing

    @classmethod
    def from_scores(cls, scored_with: str, scores: Scores, note: str = "") -> "ProtocolScore":
        test = scores.test
        return cls(
            scored_with, test["auc"], scores.test_intervals["auc"], test["kappa"], test["accuracy"], note
        )


class _Stored(Record):
    scores: list[ProtocolScore]


def save_protocol_scores(folder: Path, protocol: str, scores: list[ProtocolScore]) -> None:
    _Stored(scores=scores).write(folder / f"protocol-{protocol}.json")


def load_protocol_scores(folder: Path, protocol: str) -> list[ProtocolScore]:
    path = folder / f"protocol-{protocol}.json"
    return _Stored.read(path, "Remove it, and score the run again.").scores if path.exists() else []
