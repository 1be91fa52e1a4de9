"""Ranking a study's runs, and the tables and sentences that compare them."""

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
    """A study's runs, grouped by whether they can be ranked together, best first.

    `current` runs have the study's present samples and folds. `earlier` ones were made from the same data by an
    earlier method. `stale` ones were made from other data or settings, which `changes` names for each run.
    """

    current: list[Run]
    earlier: list[Run]
    stale: list[Run]
    changes: dict[str, list[str]]

    @property
    def usable(self) -> list[Run]:
        """The runs that are not stale, with those of the present method first."""
        return self.current + self.earlier

    def comparable_runs(self, run: Run) -> list[Run]:
        """List the runs that can be ranked with this one, itself included."""
        return [other for other in self.usable if other.version == run.version] if run in self.usable else []

    def stale_reason(self, *runs: Run) -> str:
        """List what has changed since some stale runs, by default all of them."""
        return join_names(
            dict.fromkeys(change for run in runs or self.stale for change in self.changes[run.name])
        )


def compare_runs(study: Study) -> RunComparison:
    """Read a study's runs, sort them into current, earlier and stale ones, and rank those that are not stale."""
    runs = read_runs(study.results)
    changes = {run.name: run.changes(study) for run in runs}
    usable = sorted(
        (run for run in runs if not changes[run.name]),
        key=lambda run: (run.version, ranking_score(run)[0]),
        reverse=True,
    )
    return RunComparison(
        [run for run in usable if not run.is_from_earlier_version],
        [run for run in usable if run.is_from_earlier_version],
        [run for run in runs if changes[run.name]],
        changes,
    )


def ranking_score(run: Run, ranking: RankingScores | None = None) -> tuple[float, Interval]:
    """Return the held-out score that ranks a run, with its interval.

    With `ranking`, such as one of the run's baselines, the same metric is taken from that.
    """
    ranking = ranking or run.scores.held_out
    return getattr(ranking, run.ranking_metric), getattr(ranking, f"{run.ranking_metric}_interval")


def paired_verdict(runs: Sequence[Run], results: Path) -> PairedComparison:
    """Compare runs with each other and with the baselines by a paired bootstrap.

    Every run is scored on the same bootstrap replicates of the same held-out ground.
    """

    def estimate(run: Run, part: str) -> BootstrapEstimate:
        return _bootstrap_estimates(run.folder(results), run.finished, part)[run.ranking_metric]

    first = runs[0]
    baselines = {name: estimate(first, name) for name in first.baselines}
    return PairedComparison.from_estimates(
        first.ranking_metric, {run.name: estimate(run, "test") for run in runs}, baselines
    )


@lru_cache(maxsize=64)
def _bootstrap_estimates(folder: Path, version: object, part: str) -> dict[str, BootstrapEstimate]:
    """Bootstrap the metrics of stored predictions. `version` only keys the cache, so that a new run is read again."""
    return bootstrap_metrics(load_predictions(folder, part))


def format_interval(interval: Interval) -> str:
    """Format an interval with three decimals, as "0.801 to 0.845"."""
    return f"{interval[0]:.3f} to {interval[1]:.3f}"


def held_out_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Tabulate the headline held-out scores of comparable runs, followed by those of their baselines.

    The column `latest` is there only if some run was tested on the latest period.
    """
    first, dated = runs[0], any(run.latest for run in runs)
    rankings = [(run.name, run.scores.held_out, run.scores.test["kappa"], run.latest) for run in runs]
    rows = []
    for name, ranking, kappa, latest in rankings + [
        (name, ranking, None, None) for name, ranking in first.baselines.items()
    ]:
        score, interval = ranking_score(first, ranking)
        ranked = {first.ranking_metric: score, "interval": format_interval(interval)}
        later = {"latest": ranking_score(first, latest.ranking)[0] if latest else None} if dated else {}
        rows.append({"held out": name, **ranked, **later, "auc": ranking.auc, "kappa": kappa})
    return pd.DataFrame(rows)


def describe_latest_period_test(runs: Sequence[Run], title: Callable[[str], str] = str) -> str:
    """Describe the test on the latest period, for the first of the runs that has one. With none, it is empty."""
    for run in runs:
        if latest := run.latest:
            score, interval = ranking_score(run, latest.ranking)
            return (
                f"To test it on the latest period, {title(run.name)} was also trained on only the "
                f"{latest.earlier:,} landslides from before {latest.start}. On the {latest.later:,} later ones, it has "
                f"{'a capture' if run.has_unequal_units else 'an AUC'} of {score:.3f} "
                f"(95% interval {format_interval(interval)})."
            )
    return ""


def split_metrics_table(runs: Sequence[Run], part: str, *, intervals: bool = False) -> pd.DataFrame:
    """Tabulate every metric of the split "train" or "test", with the training time and the BBO paper's rank score.

    With `intervals`, the table holds only the interval of each metric.
    """
    rows = []
    for run in runs:
        values, bounds = getattr(run.scores, part), getattr(run.scores, f"{part}_intervals")
        metrics = {name: format_interval(bounds[name]) if intervals else values[name] for name in METRICS}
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
    """Tabulate the best and the mean fitness, and the best settings so far, at each iteration of a search."""
    points = {point["step"]: point for point in history.points if "best" in point}
    return pd.DataFrame(
        {
            "iteration": snapshot.iteration,
            "best_fitness": point["best"],
            "mean_fitness": point["mean"],
            **snapshot.best,
        }
        for snapshot in history.swarms
        if (point := points.get(snapshot.iteration))
    )


def period_capture_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Tabulate each period's landslides, and how well each run captures them when they are held out."""
    table = pd.DataFrame({"period": one.period, "landslides": one.landslides} for one in runs[0].periods)
    return table.assign(**{f"capture_{run.name}": [one.capture for one in run.periods] for run in runs})
