"""Setting runs side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from slopewise.evaluation.diagnostics import rank_scores
from slopewise.evaluation.metrics import METRICS, Estimate, estimate
from slopewise.evaluation.scores import Interval, Ranking
from slopewise.evaluation.verdict import Verdict
from slopewise.geodata.wording import listed
from slopewise.study.folder import Study
from slopewise.study.history import History
from slopewise.study.predictions import load_predictions
from slopewise.study.results import Run, read_runs


@dataclass(frozen=True)
class Comparison:
    """A study's runs. Only those on the same samples and folds are ranked together, best first.

    `current` runs have the study's own. `earlier` ones are of the same data by an earlier method. `stale` ones are
    of other data or settings, and `changes` names those, by run.
    """

    current: list[Run]
    earlier: list[Run]
    stale: list[Run]
    changes: dict[str, list[str]]

    @property
    def usable(self) -> list[Run]:
        """The runs that are not stale, today's first."""
        return self.current + self.earlier

    def peers(self, run: Run) -> list[Run]:
        """The runs that can be ranked with this one, itself included."""
        return [other for other in self.usable if other.method == run.method] if run in self.usable else []

    def why_stale(self, *runs: Run) -> str:
        """List what has changed since some stale runs, by default all of them."""
        return listed(
            dict.fromkeys(change for run in runs or self.stale for change in self.changes[run.name])
        )


def compare_runs(study: Study) -> Comparison:
    runs = read_runs(study.results)
    changes = {run.name: run.changes(study) for run in runs}
    usable = sorted(
        (run for run in runs if not changes[run.name]), key=lambda run: (-run.method, -standing(run)[0])
    )
    return Comparison(
        [run for run in usable if not run.is_earlier],
        [run for run in usable if run.is_earlier],
        [run for run in runs if changes[run.name]],
        changes,
    )


def standing(run: Run, ranking: Ranking | None = None) -> tuple[float, Interval]:
    """The figure that ranks a run or one of its yardsticks, and its interval."""
    ranking = ranking or run.scores.held_out
    return getattr(ranking, run.measure), getattr(ranking, f"{run.measure}_interval")


def verdict(runs: Sequence[Run], results: Path) -> Verdict:
    """From paired differences: every run is scored on the same redraws of the same held-out ground."""

    def of(run: Run, part: str) -> Estimate:
        return _estimates(run.folder(results), run.finished, part)[run.measure]

    first = runs[0]
    yardsticks = {name: of(first, name) for name in first.yardsticks}
    return Verdict.of(first.measure, {run.name: of(run, "test") for run in runs}, yardsticks)


@lru_cache(maxsize=64)
def _estimates(folder: Path, version: object, part: str) -> dict[str, Estimate]:
    return estimate(load_predictions(folder, part))


def interval_text(interval: Interval) -> str:
    return f"{interval[0]:.3f} to {interval[1]:.3f}"


def held_out_table(runs: Sequence[Run]) -> pd.DataFrame:
    """The headline held-out scores of runs on one basis, then those of their yardsticks.

    The column `latest` is there only if some run was tested on the latest period.
    """
    first, dated = runs[0], any(run.latest for run in runs)
    rankings = [(run.name, run.scores.held_out, run.scores.test["kappa"], run.latest) for run in runs]
    rows = []
    for name, ranking, kappa, latest in rankings + [
        (name, ranking, None, None) for name, ranking in first.yardsticks.items()
    ]:
        figure, interval = standing(first, ranking)
        ranked = {first.measure: figure, "interval": interval_text(interval)}
        later = {"latest": standing(first, latest.ranking)[0] if latest else None} if dated else {}
        rows.append({"held out": name, **ranked, **later, "auc": ranking.auc, "kappa": kappa})
    return pd.DataFrame(rows)


def latest_sentence(runs: Sequence[Run], title: Callable[[str], str] = str) -> str:
    """Describe the test on the latest period, for the first of the runs that has one. With none, it is empty."""
    for run in runs:
        if latest := run.latest:
            figure, interval = standing(run, latest.ranking)
            return (
                f"Latest period: trained only on the {latest.earlier:,} landslides from before {latest.start}, "
                f"{title(run.name)} has {'a capture' if run.sized_units else 'an AUC'} of {figure:.3f} "
                f"({interval_text(interval)}) on the {latest.later:,} from then on."
            )
    return ""


def part_table(runs: Sequence[Run], part: str, *, intervals: bool = False) -> pd.DataFrame:
    """Every metric of the part "train" or "test", with the time and the BBO paper's rank score."""
    rows = []
    for run in runs:
        values, spans = getattr(run.scores, part), getattr(run.scores, f"{part}_intervals")
        metrics = {name: interval_text(spans[name]) if intervals else values[name] for name in METRICS}
        rows.append({"run": run.name, **metrics})
    table = pd.DataFrame(rows)
    if not intervals:
        aucs = pd.DataFrame(
            {"train": run.scores.train["auc"], "test": run.scores.test["auc"]} for run in runs
        )
        table = table.assign(
            seconds=[run.seconds for run in runs], rank_score=rank_scores(aucs)["rank_score"]
        )
    return table


def search_table(history: History) -> pd.DataFrame:
    """At each iteration of a search for settings, the best and the mean fitness, and the best settings so far."""
    points = {point["step"]: point for point in history.points if "best" in point}
    return pd.DataFrame(
        {
            "iteration": view.iteration,
            "best_fitness": point["best"],
            "mean_fitness": point["mean"],
            **view.best,
        }
        for view in history.swarms
        if (point := points.get(view.iteration))
    )


def period_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Each period's landslides, and how well each run captures them when they are held out."""
    table = pd.DataFrame({"period": one.period, "landslides": one.landslides} for one in runs[0].periods)
    return table.assign(**{f"capture_{run.name}": [one.capture for one in run.periods] for run in runs})
