"""Setting runs side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from slopewise.evaluation.diagnostics import rank_scores
from slopewise.evaluation.metrics import METRICS, BootstrapEstimate, bootstrap_metrics
from slopewise.evaluation.scores import Interval, RankingScores
from slopewise.evaluation.verdict import PairedComparison
from slopewise.study.folder import Study
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.runs.predictions import load_predictions
from slopewise.study.runs.reading import Run, read_runs
from slopewise.text import join_names


@dataclass(frozen=True)
class RunComparison:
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

    def comparable_runs(self, run: Run) -> list[Run]:
        """The runs that can be ranked with this one, itself included."""
        return [other for other in self.usable if other.method == run.method] if run in self.usable else []

    def stale_reason(self, *runs: Run) -> str:
        """List what has changed since some stale runs, by default all of them."""
        return join_names(
            dict.fromkeys(change for run in runs or self.stale for change in self.changes[run.name])
        )


def compare_runs(study: Study) -> RunComparison:
    runs = read_runs(study.results)
    changes = {run.name: run.changes(study) for run in runs}
    usable = sorted(
        (run for run in runs if not changes[run.name]), key=lambda run: (-run.method, -ranking_score(run)[0])
    )
    return RunComparison(
        [run for run in usable if not run.is_from_earlier_version],
        [run for run in usable if run.is_from_earlier_version],
        [run for run in runs if changes[run.name]],
        changes,
    )


def ranking_score(run: Run, ranking: RankingScores | None = None) -> tuple[float, Interval]:
    """The figure that ranks a run or one of its yardsticks, and its interval."""
    ranking = ranking or run.scores.held_out
    return getattr(ranking, run.ranking_metric), getattr(ranking, f"{run.ranking_metric}_interval")


def paired_verdict(runs: Sequence[Run], results: Path) -> PairedComparison:
    """From paired differences: every run is scored on the same redraws of the same held-out ground."""

    def of(run: Run, part: str) -> BootstrapEstimate:
        return _estimates(run.folder(results), run.finished, part)[run.ranking_metric]

    first = runs[0]
    yardsticks = {name: of(first, name) for name in first.baselines}
    return PairedComparison.from_estimates(
        first.ranking_metric, {run.name: of(run, "test") for run in runs}, yardsticks
    )


@lru_cache(maxsize=64)
def _estimates(folder: Path, version: object, part: str) -> dict[str, BootstrapEstimate]:
    return bootstrap_metrics(load_predictions(folder, part))


def format_interval(interval: Interval) -> str:
    return f"{interval[0]:.3f} to {interval[1]:.3f}"


def held_out_table(runs: Sequence[Run]) -> pd.DataFrame:
    """The headline held-out scores of runs on one basis, then those of their yardsticks.

    The column `latest` is there only if some run was tested on the latest period.
    """
    first, dated = runs[0], any(run.latest for run in runs)
    rankings = [(run.name, run.scores.held_out, run.scores.test["kappa"], run.latest) for run in runs]
    rows = []
    for name, ranking, kappa, latest in rankings + [
        (name, ranking, None, None) for name, ranking in first.baselines.items()
    ]:
        figure, interval = ranking_score(first, ranking)
        ranked = {first.ranking_metric: figure, "interval": format_interval(interval)}
        later = {"latest": ranking_score(first, latest.ranking)[0] if latest else None} if dated else {}
        rows.append({"held out": name, **ranked, **later, "auc": ranking.auc, "kappa": kappa})
    return pd.DataFrame(rows)


def describe_latest_period_test(runs: Sequence[Run], title: Callable[[str], str] = str) -> str:
    """Describe the test on the latest period, for the first of the runs that has one. With none, it is empty."""
    for run in runs:
        if latest := run.latest:
            figure, interval = ranking_score(run, latest.ranking)
            return (
                f"Latest period: trained only on the {latest.earlier:,} landslides from before {latest.start}, "
                f"{title(run.name)} has {'a capture' if run.has_unequal_units else 'an AUC'} of {figure:.3f} "
                f"({format_interval(interval)}) on the {latest.later:,} from then on."
            )
    return ""


def split_metrics_table(runs: Sequence[Run], part: str, *, intervals: bool = False) -> pd.DataFrame:
    """Every metric of the part "train" or "test", with the time and the BBO paper's rank score."""
    rows = []
    for run in runs:
        values, spans = getattr(run.scores, part), getattr(run.scores, f"{part}_intervals")
        metrics = {name: format_interval(spans[name]) if intervals else values[name] for name in METRICS}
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


def tuning_history_table(history: TrainingHistory) -> pd.DataFrame:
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


def period_capture_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Each period's landslides, and how well each run captures them when they are held out."""
    table = pd.DataFrame({"period": one.period, "landslides": one.landslides} for one in runs[0].periods)
    return table.assign(**{f"capture_{run.name}": [one.capture for one in run.periods] for run in runs})
