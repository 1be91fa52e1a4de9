"""A run's scores under a paper's protocol. They are stored in the run's folder, and never rank it."""

from dataclasses import dataclass
from pathlib import Path

from slopewise.evaluation.scores import Interval, Scores
from slopewise.study.records import Record


@dataclass(frozen=True)
class ProtocolScore:
    """A run's held-out scores under one way of scoring, which `scored_with` names. `interval` is that of the AUC."""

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


class _StoredProtocolScores(Record):
    scores: list[ProtocolScore]


def save_protocol_scores(folder: Path, protocol: str, scores: list[ProtocolScore]) -> None:
    """Store a run's scores under one protocol in its folder."""
    _StoredProtocolScores(scores=scores).write(folder / f"protocol-{protocol}.json")


def load_protocol_scores(folder: Path, protocol: str) -> list[ProtocolScore]:
    """Read a run's scores under one protocol. The list is empty if it was never scored that way."""
    path = folder / f"protocol-{protocol}.json"
    return (
        _StoredProtocolScores.read(path, "Remove it, and score the run again.").scores
        if path.exists()
        else []
    )
