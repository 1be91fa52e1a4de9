"""A run's pipelines and held-out predictions, as training leaves them and as they are opened again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.evaluation.validation import Validated
from slopewise.pipelines.pipeline import Pipeline
from slopewise.study import results
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays, save_arrays
from slopewise.study.results import Run
from slopewise.units.base import Ids, Values
from slopewise.workflow.context import inputs_for
from slopewise.workflow.earlier_runs import as_trained
from slopewise.workflow.preparation import Prepared


@dataclass(frozen=True)
class Trained:
    """`prepared` has the very factors that the pipelines take. `held_out` and `rows` refer to its samples."""

    name: str
    prepared: Prepared
    final: Pipeline
    of_folds: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    rows: Ids  # that the final pipeline learnt from

    @classmethod
    def of(cls, name: str, prepared: Prepared, validated: Validated) -> "Trained":
        return cls(
            name, prepared, validated.final, validated.of_folds, validated.held_out, validated.draw.rows
        )

    def save(self, folder: Path) -> None:
        self.final.save(folder / results.MODEL)
        for number, pipeline in enumerate(self.of_folds, 1):
            pipeline.save(folder / results.FOLD_MODELS / str(number))
        samples, folds = self.prepared.samples, self.prepared.folds
        arrays: dict[str, NDArray[Any]] = {
            "score": self.held_out,
            "landslides": samples.landslides,
            "area_m2": samples.area_m2,
            "fold": folds.fold,
            "block": folds.block,
            "xy": np.empty((0, 2)) if samples.xy is None else samples.xy,
            "final_rows": self.rows,
        }
        save_arrays(folder / results.HELD_OUT, arrays)


def open_run(study: Study, run: Run, prepared: Prepared) -> Trained:
    """`prepared` is the study's own. A run on other data than that cannot be opened against it."""
    run.require_not_stale(study)
    folder, prepared = run.folder(study.results), as_trained(study, run, prepared)
    numbers = range(1, prepared.folds.count + 1)
    of_folds = tuple(Pipeline.load(folder / results.FOLD_MODELS / str(number)) for number in numbers)
    final = Pipeline.load(folder / results.MODEL)
    with open_arrays(folder / results.HELD_OUT) as saved:
        held_out, rows = saved["score"], saved["final_rows"]
    return Trained(run.name, inputs_for(prepared, run.model), final, of_folds, held_out, rows)
