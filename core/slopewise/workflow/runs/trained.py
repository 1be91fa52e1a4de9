"""A run's pipelines and held-out predictions, as training leaves them and as they are opened again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.evaluation.validation import CrossValidationResult
from slopewise.pipelines.pipeline import Pipeline
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays, save_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.reading import Run
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared


@dataclass(frozen=True)
class TrainedRun:
    """`prepared` has the very factors that the pipelines take. `held_out` and `rows` refer to its samples."""

    name: str
    prepared: Prepared
    final: Pipeline
    fold_pipelines: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    training_rows: Ids  # that the final pipeline learnt from

    @classmethod
    def of(cls, name: str, prepared: Prepared, validated: CrossValidationResult) -> "TrainedRun":
        return cls(
            name,
            prepared,
            validated.final,
            validated.fold_pipelines,
            validated.held_out,
            validated.training_rows.rows,
        )

    def save(self, folder: Path) -> None:
        self.final.save(folder / reading.MODEL_DIR)
        for number, pipeline in enumerate(self.fold_pipelines, 1):
            pipeline.save(folder / reading.FOLD_MODELS_DIR / str(number))
        samples, folds = self.prepared.samples, self.prepared.folds
        arrays: dict[str, NDArray[Any]] = {
            "score": self.held_out,
            "landslides": samples.landslides,
            "area_m2": samples.area_m2,
            "fold": folds.fold,
            "block": folds.block,
            "xy": np.empty((0, 2)) if samples.xy is None else samples.xy,
            "final_rows": self.training_rows,
        }
        save_arrays(folder / reading.HELD_OUT_FILE, arrays)


def load_trained_run(study: Study, run: Run, prepared: Prepared) -> TrainedRun:
    """`prepared` is the study's own. A run on other data than that cannot be opened against it."""
    run.require_not_stale(study)
    folder, prepared = run.folder(study.results), restore_prepared(study, run, prepared)
    numbers = range(1, prepared.folds.count + 1)
    of_folds = tuple(Pipeline.load(folder / reading.FOLD_MODELS_DIR / str(number)) for number in numbers)
    final = Pipeline.load(folder / reading.MODEL_DIR)
    with open_arrays(folder / reading.HELD_OUT_FILE) as saved:
        held_out, rows = saved["score"], saved["final_rows"]
    return TrainedRun(run.name, with_context_factors(prepared, run.model), final, of_folds, held_out, rows)
