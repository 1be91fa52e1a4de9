"""An experiment as a list of trials. Each finished trial is stored, so a stopped sweep resumes where it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, JsonValue
from pydantic_core import to_jsonable_python

from slopewise.errors import InputError
from slopewise.evaluation.diagnostics import rank_scores
from slopewise.evaluation.metrics import ERROR_METRICS, METRICS
from slopewise.evaluation.scores import Scores
from slopewise.sampling.settings import ValidationScheme
from slopewise.screening.settings import ScreeningSettings
from slopewise.storage.digests import canonical_digest
from slopewise.study.fingerprint import canonicalize_settings
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.values import format_values, resolve_values

MAX_TRIALS = 500
TRIALS_FOLDER = "trials"


class TrialResult(Record):
    """A trial's scores, or why it has none. `fitness` has a swarm's "best" and "mean", by iteration."""

    scores: Scores | None = None
    refusal: str | None = None
    note: str | None = None
    units: int | None = None
    scheme: ValidationScheme | None = None
    seconds: float = 0
    fitness: dict[str, dict[int, float]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """One model at one value, and the file of its result. `value` is None for the experiment's reference."""

    model: str
    value: Any
    path: Path

    @property
    def label_suffix(self) -> str:
        """The words that follow the model's name in a message."""
        return ", tuned" if self.value is None else f" at {format_values([self.value])}"

    def read_result(self) -> TrialResult | None:
        """Read the trial's result, or return None if it has not finished."""
        return TrialResult.read(self.path, "Remove it, and run again.") if self.path.exists() else None


@dataclass(frozen=True)
class PlannedTrial(Trial):
    """A trial with the study and the entry that train it."""

    study: Study
    entry: ModelEntry


def plan_trials(study: Study, request: ExperimentRequest, folder: Path) -> list[PlannedTrial]:
    """List a request's trials, whose results are stored in `folder`. Nothing is trained or written.

    A trial's file is named by a hash of all that decides its result, so changed data or settings never reuse
    one.
    """
    variation, entries = request.variation(study), request.entries(study)
    values = resolve_values(study, request, variation)
    if len(values) * len(entries) > MAX_TRIALS:
        raise InputError(f"An experiment can have {MAX_TRIALS} trials at most. Give fewer values or models.")
    study_digest = study.fingerprint_digest()

    def trial(model: str, value: Any, varied: Study, entry: ModelEntry) -> PlannedTrial:
        key = canonical_digest(
            study_digest if varied is study else varied.fingerprint_digest(),
            training_settings(varied, {entry.model: entry}),
        )
        path = folder / TRIALS_FOLDER / f"{key}.json"
        return PlannedTrial(model.replace(":", "-"), value, path, varied, entry)

    trials = [
        trial(model, value, *variation.apply(entry, value))
        for model, entry in entries.items()
        for value in dict.fromkeys(variation.validate_value(entry, value) for value in values)
    ]
    if reference := request.experiment.reference:
        trials.append(trial(reference, None, study, request.entry(study, reference)))
    return trials


def trial_values(trials: Sequence[Trial]) -> tuple[Any, ...]:
    """Return the distinct values of the trials in order, without the reference's."""
    return tuple(dict.fromkeys(trial.value for trial in trials if trial.value is not None))


def read_trial_results(trials: Sequence[Trial]) -> list[tuple[Trial, TrialResult]]:
    """Pair each trial that has finished with its result."""
    return [(trial, result) for trial in trials if (result := trial.read_result())]


def varied_setting_title(request: ExperimentRequest, trials: Sequence[PlannedTrial]) -> str | None:
    """Return the title of the varied setting, or None if it is not a setting of the models."""
    field = trials[0].entry.setting_fields().get(request.varied_setting) if trials else None
    return field.metadata["title"] if field else None


def training_settings(study: Study, entries: Mapping[str, ModelEntry]) -> dict[str, JsonValue]:
    """Return what decides the scores besides the study's fingerprint, as canonical JSON under dotted keys."""
    settings, usual = study.settings, ScreeningSettings()
    keys: dict[str, Any] = {
        f"screening.{name}.{key}": value
        for name in (*settings.screening, *(factor.name for factor in settings.factors))
        for key, value in vars(settings.screening_of(name)).items()
        if key != "use" and value != getattr(usual, key)
    }
    for model, entry in entries.items():
        keys[model] = entry.resolved_settings() | {
            "name": None,
            "sampling": entry.sampling_override or settings.sampling,
            "learn_on": "cells" if entry.learns_on_cells and settings.has_rasters_under_units else None,
        }
    return canonicalize_settings(to_jsonable_python(keys))


@dataclass(frozen=True)
class Sweep:
    """The finished trials of an experiment, and the tables of their scores.

    A stored sweep has the time when it was `created`, and a `warning` if the study no longer gives these
    results. `run_experiment` lists such sweeps under `earlier`.
    """

    request: ExperimentRequest
    planned_count: int
    finished: list[tuple[Trial, TrialResult]]
    varied_title: str | None = None  # if it is a setting of the models
    created: datetime | None = None
    warning: str = ""
    earlier: Sequence["Sweep"] = ()

    @classmethod
    def from_trials(cls, request: ExperimentRequest, trials: Sequence[PlannedTrial]) -> "Sweep":
        """Read what has finished of a request's planned trials."""
        return cls(request, len(trials), read_trial_results(trials), varied_setting_title(request, trials))

    @property
    def files(self) -> set[Path]:
        """The files of the finished trials, by which two sweeps are compared."""
        return {trial.path for trial, _ in self.finished}

    @property
    def ranking_metric(self) -> str:
        """The metric that ranks the trials: "auc", or "capture" on units, whose size alone would raise the AUC."""
        return "capture" if any(result.units for _, result in self.finished) else "auc"

    @property
    def metric(self) -> str:
        """The metric that the charts and the ranking show, unless another is asked for."""
        return self.request.experiment.metric if self.ranking_metric == "auc" else self.ranking_metric

    @property
    def scored(self) -> list[tuple[Trial, Scores]]:
        """The finished trials that were not refused, with their scores."""
        return [(trial, result.scores) for trial, result in self.finished if result.scores]

    @property
    def refusals(self) -> list[str]:
        """A message for each trial that could not be trained."""
        return [
            f"{trial.model}{trial.label_suffix}: {one.refusal}" for trial, one in self.finished if one.refusal
        ]

    def table(self) -> pd.DataFrame:
        """Tabulate each trial's held-out scores. `low`, `high` and `rank` refer to `ranking_metric`."""
        rows = []
        for trial, result in self.finished:
            if scores := result.scores:
                low, high = getattr(scores.held_out, f"{self.ranking_metric}_interval")
                row = {"model": trial.model, self.request.varied_setting: trial.value}
                row |= {"units": result.units} if result.units else {}
                row |= {
                    self.ranking_metric: getattr(scores.held_out, self.ranking_metric),
                    "low": low,
                    "high": high,
                }
                row |= {name: scores.test[name] for name in METRICS}
                row |= {"train_auc": scores.train["auc"], "seconds": result.seconds}
                rows.append(row | ({"note": result.note} if result.note else {}))
        table = pd.DataFrame(rows)
        if rows and not self.request.experiment.repeats:
            rank = table[self.ranking_metric].rank(ascending=False, method="min").astype(int)
            table.insert(list(table).index("high") + 1, "rank", rank)
        return table

    def ranking(self, metric: str) -> pd.DataFrame:
        """Tabulate the BBO paper's ranking, in which a model's trials get points for training and held-out scores."""
        rows = []
        for trial, scores in self.scored:
            train, test = (
                (scores.fitted.capture, scores.held_out.capture)
                if metric == "capture"
                else (scores.train[metric], scores.test[metric])
            )
            rows.append(
                {"model": trial.model, self.request.varied_setting: trial.value, "train": train, "test": test}
            )
        table, sign = pd.DataFrame(rows), -1 if metric in ERROR_METRICS else 1
        points = [rank_scores(sign * own[["train", "test"]]) for _, own in table.groupby("model")]
        return table.join(pd.concat(points)).rename(
            columns={part: f"{part}_{metric}" for part in ("train", "test")}
        )

    def summary_table(self) -> pd.DataFrame:
        """Tabulate the mean and the standard deviation of each model's scores over its trials."""
        names = list(dict.fromkeys([self.ranking_metric, "auc", "kappa", "accuracy"]))
        scores_table = self.table().assign(is_reference=[trial.value is None for trial, _ in self.scored])
        groups = scores_table.groupby(["model", "is_reference"], sort=False)
        table = groups[names].agg(["mean", "std"])
        table.columns = [name if part == "mean" else f"{name}_deviation" for name, part in table.columns]
        table.insert(0, "trials", groups.size())
        return table.droplevel("is_reference").reset_index()
