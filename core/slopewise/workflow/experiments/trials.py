"""An experiment as a list of trials. Each finished trial is kept, so a stopped sweep resumes where it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from slopewise.errors import InputError
from slopewise.evaluation.diagnostics import rank_scores
from slopewise.evaluation.metrics import ERRORS, METRICS
from slopewise.evaluation.scores import Scores
from slopewise.geodata.cache import digest
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.workflow.experiments import EXPERIMENTS, Experiment
from slopewise.workflow.experiments.variations import with_keys

MAX_TRIALS = 500


class Request(BaseModel):
    """Which experiment to run. What is left empty is the experiment's own."""

    name: str
    models: tuple[str, ...] = ()
    setting: str | None = None
    values: tuple[Any, ...] = ()
    budget: str = "quick"

    @property
    def experiment(self) -> Experiment:
        if self.name not in EXPERIMENTS:
            raise InputError(f"There is no experiment '{self.name}'. Choose from {', '.join(EXPERIMENTS)}.")
        return EXPERIMENTS[self.name]

    @property
    def varied(self) -> str:
        return self.setting or self.experiment.setting


class Outcome(Record):
    """A trial's scores, or why it has none. `fitness` has a swarm's "best" and "mean", by iteration."""

    scores: Scores | None = None
    refusal: str | None = None
    note: str | None = None
    units: int | None = None
    seconds: float = 0
    fitness: dict[str, dict[int, float]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """`value` is None for the experiment's reference."""

    model: str
    value: Any
    study: Study
    entry: ModelEntry
    path: Path

    def outcome(self) -> Outcome | None:
        return Outcome.read(self.path, "Remove it, and run again.") if self.path.exists() else None


def plan_trials(study: Study, request: Request, folder: Path) -> list[Trial]:
    """A trial's file is named by all that decides its outcome, so changed data or settings never reuse one."""
    experiment, basis = request.experiment, study.basis()
    values = request.values or (
        experiment.values(study) if callable(experiment.values) else experiment.values
    )
    models = request.models or experiment.models
    if len(values) * len(models) > MAX_TRIALS:
        raise InputError(f"An experiment can have {MAX_TRIALS} trials at most. Give fewer values or models.")

    def trial(model: str, value: Any) -> Trial:
        varied, entry = study, study.settings.entries_for([model])[0]
        entry = with_keys(entry, {**experiment.preferred, **entry.given, "budget": request.budget})
        if value is not None:
            varied, entry = experiment.vary(study, entry, request.varied, value)
        learning = varied.settings.model_dump_json(include={"sampling", "screening"})
        encodings = [factor.encoding for factor in varied.settings.factors]
        key = digest(basis if varied is study else varied.basis(), learning, encodings, entry.resolved())
        return Trial(model.replace(":", "-"), value, varied, entry, folder / "trials" / f"{key}.json")

    trials = [trial(model, value) for model in models for value in dict.fromkeys(values)]
    return trials + ([trial(experiment.reference, None)] if experiment.reference else [])


@dataclass(frozen=True)
class Sweep:
    """What has finished of an experiment."""

    request: Request
    planned: int
    finished: list[tuple[Trial, Outcome]]

    @classmethod
    def of(cls, request: Request, trials: Sequence[Trial]) -> "Sweep":
        return cls(
            request, len(trials), [(trial, outcome) for trial in trials if (outcome := trial.outcome())]
        )

    @property
    def measure(self) -> str:
        """Larger units hold more landslides by size alone, so units are ranked by capture."""
        return "capture" if any(outcome.units for _, outcome in self.finished) else "auc"

    @property
    def metric(self) -> str:
        """What its charts and its ranking show, unless another is asked for."""
        return self.request.experiment.metric if self.measure == "auc" else self.measure

    @property
    def scored(self) -> list[tuple[Trial, Scores]]:
        return [(trial, outcome.scores) for trial, outcome in self.finished if outcome.scores]

    @property
    def refusals(self) -> list[str]:
        return [
            f"{trial.model} at {trial.value}: {one.refusal}" for trial, one in self.finished if one.refusal
        ]

    def table(self) -> pd.DataFrame:
        """Each trial's held-out scores. `low`, `high` and `rank` are of the measure."""
        rows = []
        for trial, outcome in self.finished:
            if scores := outcome.scores:
                low, high = getattr(scores.held_out, f"{self.measure}_interval")
                row = {"model": trial.model, self.request.varied: trial.value}
                row |= {"units": outcome.units} if outcome.units else {}
                row |= {self.measure: getattr(scores.held_out, self.measure), "low": low, "high": high}
                row |= {name: scores.test[name] for name in METRICS}
                row |= {"train_auc": scores.train["auc"], "seconds": outcome.seconds}
                rows.append(row | ({"note": outcome.note} if outcome.note else {}))
        table = pd.DataFrame(rows)
        if rows and not self.request.experiment.repeats:
            rank = table[self.measure].rank(ascending=False, method="min").astype(int)
            table.insert(list(table).index("high") + 1, "rank", rank)
        return table

    def ranking(self, metric: str) -> pd.DataFrame:
        """The BBO paper's tables: each model's trials get points by their training and their held-out score."""
        rows = []
        for trial, scores in self.scored:
            train, test = (
                (scores.fitted.capture, scores.held_out.capture)
                if metric == "capture"
                else (scores.train[metric], scores.test[metric])
            )
            rows.append(
                {"model": trial.model, self.request.varied: trial.value, "train": train, "test": test}
            )
        table, sign = pd.DataFrame(rows), -1 if metric in ERRORS else 1
        points = [rank_scores(sign * own[["train", "test"]]) for _, own in table.groupby("model")]
        return table.join(pd.concat(points)).rename(
            columns={part: f"{part}_{metric}" for part in ("train", "test")}
        )

    def spread(self) -> pd.DataFrame:
        """Each model's mean and standard deviation over its trials."""
        names = list(dict.fromkeys([self.measure, "auc", "kappa", "accuracy"]))
        drawn = self.table().assign(is_reference=[trial.value is None for trial, _ in self.scored])
        groups = drawn.groupby(["model", "is_reference"], sort=False)
        table = groups[names].agg(["mean", "std"])
        table.columns = [name if part == "mean" else f"{name}_deviation" for name, part in table.columns]
        table.insert(0, "trials", groups.size())
        return table.droplevel("is_reference").reset_index()
