"""Which of several runs is best, and which cannot be told apart from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from slopewise.evaluation.metrics import BootstrapEstimate


@dataclass(frozen=True)
class PairedComparison:
    """`behind` is the best run's lead over each other run, and `over_yardsticks` over each yardstick, paired."""

    measure: str
    best: str
    score: float
    lead_over_runs: dict[str, BootstrapEstimate]
    lead_over_baselines: dict[str, BootstrapEstimate]

    @classmethod
    def from_estimates(
        cls, measure: str, runs: Mapping[str, BootstrapEstimate], baselines: Mapping[str, BootstrapEstimate]
    ) -> "PairedComparison":
        best = max(runs, key=lambda name: runs[name].value)
        behind = {name: runs[best] - other for name, other in runs.items() if name != best}
        return cls(
            measure, best, runs[best].value, behind, {name: runs[best] - y for name, y in baselines.items()}
        )

    def sentences(self, title: Callable[[str], str] = str) -> list[str]:
        measure = "AUC" if self.measure == "auc" else self.measure
        leads = "has the highest held-out" if self.lead_over_runs else "has a held-out"
        said = [
            f"{title(self.best)} {leads} {measure}{',' if self.lead_over_runs else ' of'} {self.score:.3f}."
        ]
        leads_over = {title(name): lead.interval for name, lead in self.lead_over_runs.items()}
        leads_over |= {name.lower(): lead.interval for name, lead in self.lead_over_baselines.items()}
        groups = {
            "It cannot be told apart from": [
                name for name, (low, high) in leads_over.items() if low <= 0 <= high
            ],
            "It is worse than": [name for name, (_, high) in leads_over.items() if high < 0],
            "It is clearly better than": [name for name, (low, _) in leads_over.items() if low > 0],
        }
        said += [f"{wording} {_joined(names)}." for wording, names in groups.items() if names]
        return said


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
