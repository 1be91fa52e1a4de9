"""Setting runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from slopewise.evaluation.scores import Ranking
from slopewise.study.folder import Study
from slopewise.study.results import Run, read_runs


@dataclass(frozen=True)
class Comparison:
    """`current` runs share the study's samples and folds, best first. `stale` ones are never ranked with them."""

    current: list[Run]
    stale: list[Run]


def compare_runs(study: Study) -> Comparison:
    runs = read_runs(study.results)
    basis = study.basis() if runs else ""
    current = sorted((run for run in runs if run.basis == basis), key=lambda run: -standing(run)[0])
    return Comparison(current, [run for run in runs if run.basis != basis])


def standing(run: Run, ranking: Ranking | None = None) -> tuple[float, tuple[float, float]]:
    """The figure that ranks a run or one of its yardsticks, and its interval: capture on sized units, else AUC."""
    ranking = ranking or run.scores.held_out
    return (
        (ranking.capture, ranking.capture_interval)
        if run.sized_units
        else (ranking.auc, ranking.auc_interval)
    )


def held_out_table(runs: Sequence[Run]) -> pd.DataFrame:
    """The headline held-out scores of runs on one basis, then those of their yardsticks."""
    first = runs[0]
    rankings = [(run.name, run.scores.held_out, run.scores.test["kappa"]) for run in runs]
    rows = []
    for name, ranking, kappa in rankings + [
        (name, ranking, None) for name, ranking in first.yardsticks.items()
    ]:
        figure, (low, high) = standing(first, ranking)
        ranked = {"capture" if first.sized_units else "auc": figure, "interval": f"{low:.3f} to {high:.3f}"}
        rows.append({"held out": name, **ranked, "auc": ranking.auc, "kappa": kappa})
    return pd.DataFrame(rows)
