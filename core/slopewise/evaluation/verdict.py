"""Which of several runs is best, and which cannot be told apart from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from slopewise.evaluation.metrics import BootstrapEstimate
from slopewise.text import join_with_and


@dataclass(frozen=True)
class PairedComparison:
    """The best run, and its paired lead in `measure` over each other run and each baseline."""

    measure: str
    best: str
    score: float
    lead_over_runs: dict[str, BootstrapEstimate]
    lead_over_baselines: dict[str, BootstrapEstimate]

    @classmethod
    def from_estimates(
        cls, measure: str, runs: Mapping[str, BootstrapEstimate], baselines: Mapping[str, BootstrapEstimate]
    ) -> "PairedComparison":
        """Find the run with the highest estimate, and subtract each of the others from it."""
        best = max(runs, key=lambda name: runs[name].value)
        leads_over_runs = {name: runs[best] - other for name, other in runs.items() if name != best}
        return cls(
            measure,
            best,
            runs[best].value,
            leads_over_runs,
            {name: runs[best] - y for name, y in baselines.items()},
        )

    def sentences(self, title: Callable[[str], str] = str) -> list[str]:
        """Say which run is best, and which others it clearly beats. `title` turns a run's name into its label."""
        measure = "AUC" if self.measure == "auc" else self.measure
        leads = "has the highest held-out" if self.lead_over_runs else "has a held-out"
        lines = [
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
        lines += [f"{wording} {join_with_and(names)}." for wording, names in groups.items() if names]
        return lines
