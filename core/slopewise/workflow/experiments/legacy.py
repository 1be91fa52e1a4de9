"""Finding the trials of release 0.1.0, which named them by a Python repr and stored nothing of their origin.

Its table of an experiment, NAME.csv, is the only record of which model and value a trial's file belongs to.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from slopewise.models.registry import MODELS
from slopewise.workflow.experiments.requests import ExperimentRequest

_SCORES = ["mse", "train_auc", "seconds"]  # the columns that identify a row's trial


@dataclass(frozen=True)
class LegacySweepTable:
    """An experiment's table from 0.1.0. Each of `rows` has a model, a value and the file of that trial's result."""

    name: str
    setting: str
    rows: list[tuple[str, Any, Path]]

    @classmethod
    def read(cls, path: Path, trials: Path) -> "LegacySweepTable | None":
        """Read a table, and match each row to the file in `trials` that has its scores. Return None if one has none."""
        try:
            table = pd.read_csv(path, converters={"model": str} | dict.fromkeys(_SCORES, float))
            files = dict(_files_by_scores(trials))
            paths = [files[scores] for scores in table[_SCORES].itertuples(index=False)]
            setting = str(table.columns[1])
            values = [None if pd.isna(value) else value for value in table[setting].convert_dtypes().tolist()]
            return cls(path.stem, setting, list(zip(table["model"], values, paths, strict=True)))
        except (OSError, ValueError, KeyError):
            return None

    @property
    def request(self) -> ExperimentRequest:
        """The request that the table shows. It states no budget."""
        varied = [(_as_typed(model), value) for model, value, _ in self.rows if value is not None]
        models, values = (tuple(dict.fromkeys(row[part] for row in varied)) for part in (0, 1))
        return ExperimentRequest(name=self.name, models=models, setting=self.setting, values=values)


def _files_by_scores(folder: Path) -> Iterator[tuple[tuple[float, float, float], Path]]:
    """Yield the `_SCORES` of each trial's file in a folder, with its path."""
    for path in sorted(folder.glob(f"{'[0-9a-f]' * 24}.json")):
        with suppress(ValueError, KeyError, TypeError):  # a refused or damaged trial is in no table
            result = json.loads(path.read_bytes())
            scores = result["scores"]
            yield (scores["test"]["mse"], scores["train"]["auc"], result["seconds"]), path


def _as_typed(label: str) -> str:
    """Turn a table's label into the model as a request names it. The name of a preset stays as it is.

    >>> _as_typed("mlp-bbo"), _as_typed("bbo-mlp")
    ('mlp:bbo', 'bbo-mlp')
    """
    model, _, optimizer = label.partition("-")
    return f"{model}:{optimizer}" if model in MODELS and optimizer in MODELS[model].optimizers else label
