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
    """A run's fitted pipelines, with the prepared study that they were trained on.

    `prepared` has exactly the factors that the pipelines take. `held_out` and `training_rows` refer to its
    samples.
    """

    name: str
    prepared: Prepared
    final: Pipeline
    fold_pipelines: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    training_rows: Ids  # the rows that the final pipeline was trained on

    @classmethod
    def from_validation(cls, name: str, prepared: Prepared, validated: CrossValidationResult) -> "TrainedRun":
        """Take the pipelines and the held-out scores from a cross-validation."""
        return cls(
            name,
            prepared,
            validated.final,
            validated.fold_pipelines,
            validated.held_out,
            validated.training_rows.rows,
        )

    def save(self, folder: Path) -> None:
        """Write the pipelines, and each sample's held-out score, label, fold and location, into a run's folder."""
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
    """Load a run's pipelines and held-out scores, given the prepared study. A stale run is refused."""
    run.require_not_stale(study)
    folder, prepared = run.folder(study.results), restore_prepared(study, run, prepared)
    numbers = range(1, prepared.folds.count + 1)
    fold_pipelines = tuple(
        Pipeline.load(folder / reading.FOLD_MODELS_DIR / str(number)) for number in numbers
    )
    final = Pipeline.load(folder / reading.MODEL_DIR)
    with open_arrays(folder / reading.HELD_OUT_FILE) as saved:
        held_out, rows = saved["score"], saved["final_rows"]
    return TrainedRun(
        run.name, with_context_factors(prepared, run.model), final, fold_pipelines, held_out, rows
    )
