"""Finding the trials of release 0.1.0, which named them by a Python repr and stored nothing of their origin.

Its table of an experiment, NAME.csv, is the only record of which model and value a trial's file belongs to.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from slopewise import versions
from slopewise.errors import InputError
from slopewise.models import MODELS
from slopewise.models.budgets import Budget
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.migration import RELEASED_METHOD, released_bases, released_digest
from slopewise.workflow.experiments.requests import Request
from slopewise.workflow.preparation import prepare

_SCORES = ["mse", "train_auc", "seconds"]  # the columns by which a table's row is known


@dataclass(frozen=True)
class ReleasedTrials:
    """The trials that 0.1.0 left in a folder, as far as today's method would give the same outcomes."""

    folder: Path
    _bases: dict[str, list[str]] = field(default_factory=dict)  # by the study's settings

    def find(self, study: Study, entry: ModelEntry) -> Path | None:
        if versions.METHOD_VERSION != RELEASED_METHOD or not self.folder.is_dir():
            return None
        settings = study.settings
        if (written := settings.model_dump_json()) not in self._bases:
            self._bases[written] = released_bases(study)
        learning = settings.model_dump_json(include={"sampling", "screening"})
        encodings, resolved = [factor.encoding for factor in settings.factors], entry.resolved()
        for basis in self._bases[written]:
            path = self.folder / f"{released_digest(basis, learning, encodings, resolved)}.json"
            if path.exists():
                return None if _kept_unused_spreads(study) else path
        return None


def _kept_unused_spreads(study: Study) -> bool:
    """Whether 0.1.0 trained this study's units on the spread of a factor that is switched off."""
    unused = {name for name, table in study.settings.screening.items() if not table.use}
    spreads = {f"{name}_spread" for name in unused} - unused
    if spreads and study.settings.units.kind != "cells":
        with suppress(InputError):  # such units had no scores then, either
            return any(factor.name in spreads for factor in prepare(study).built.offered)
    return False


@dataclass(frozen=True)
class ReleasedTable:
    """An experiment's table. Each of `rows` has a model, a value and the file of that trial's outcome."""

    name: str
    setting: str
    rows: list[tuple[str, Any, Path]]

    @classmethod
    def read(cls, path: Path, trials: Path) -> "ReleasedTable | None":
        """Match each row to the file in `trials` that has its scores. None if the table is not of those trials."""
        try:
            table = pd.read_csv(path, converters={"model": str} | dict.fromkeys(_SCORES, float))
            files = dict(_files_by_scores(trials))
            paths = [files[scores] for scores in table[_SCORES].itertuples(index=False)]
            setting = str(table.columns[1])
            values = [None if pd.isna(value) else value for value in table[setting].convert_dtypes().tolist()]
            return cls(path.stem, setting, list(zip(table["model"], values, paths, strict=True)))
        except (OSError, ValueError, KeyError):
            return None

    def possible_requests(self, study: Study) -> Iterator[Request]:
        """Yield the requests that may have made the table, which states neither budget nor every optimizer."""
        drawn = [(_as_typed(model), value) for model, value, _ in self.rows if value is not None]
        models = tuple(dict.fromkeys(model for model, _ in drawn))
        values = tuple(dict.fromkeys(value for _, value in drawn))
        trained = tuple(_as_trained(study, model) for model in models)
        for one, budget in product(dict.fromkeys([models, trained]), get_args(Budget)):
            yield Request(name=self.name, models=one, setting=self.setting, values=values, budget=budget)


def _files_by_scores(folder: Path) -> Iterator[tuple[tuple[float, float, float], Path]]:
    for path in sorted(folder.glob(f"{'[0-9a-f]' * 24}.json")):
        with suppress(ValueError, KeyError, TypeError):  # a refused or damaged trial is in no table
            outcome = json.loads(path.read_bytes())
            scores = outcome["scores"]
            yield (scores["test"]["mse"], scores["train"]["auc"], outcome["seconds"]), path


def _as_typed(label: str) -> str:
    """
    >>> _as_typed("mlp-bbo"), _as_typed("bbo-mlp")
    ('mlp:bbo', 'bbo-mlp')
    """
    model, _, optimizer = label.partition("-")
    return f"{model}:{optimizer}" if model in MODELS and optimizer in MODELS[model].optimizers else label


def _as_trained(study: Study, model: str) -> str:
    """Return a model with the optimizer that 0.1.0 took from any `[[models]]` entry of that model."""
    optimizer = study.settings.entries_for([model])[0].used_optimizer if model in MODELS else None
    return f"{model}:{optimizer}" if optimizer and optimizer != MODELS[model].default_optimizer else model
