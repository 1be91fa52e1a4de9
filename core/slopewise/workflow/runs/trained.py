"""A run's pipelines and held-out predictions, as training leaves them and as they are opened again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.evaluation.validation import CrossValidationResult, predict_held_out
from slopewise.pipelines.pipeline import Pipeline
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays, save_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.reading import Run
from slopewise.workflow.prepare.model_inputs import model_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared


@dataclass(frozen=True)
class TrainedRun:
    """A run's fitted pipelines, with the prepared study that they were trained on.

    `prepared` has exactly the units and factors that the pipelines take, so it is of cells if the run learnt on
    cells. `held_out` and `training_rows` refer to its samples.
    """

    name: str
    prepared: Prepared
    final: Pipeline
    fold_pipelines: tuple[Pipeline, ...]
    held_out: Values  # each row's score from the model that did not see it; NaN if it was never held out
    training_rows: Ids  # the rows that the final pipeline was trained on

    @classmethod
    def from_validation(
        cls, name: str, prepared: Prepared, validated: CrossValidationResult, device: torch.device
    ) -> "TrainedRun":
        """Take the pipelines and the held-out scores from a cross-validation of `prepared.scored_samples`."""
        pipelines, held_out = validated.fold_pipelines, validated.held_out
        if prepared.scored_study is not prepared:
            held_out = predict_held_out(pipelines, prepared.samples, prepared.folds, device)
        return cls(name, prepared, validated.final, pipelines, held_out, validated.training_rows.rows)

    def save(self, folder: Path, scored_held_out: Values) -> None:
        """Write the pipelines and the samples into a run's folder, given the held-out scores of the study's units."""
        self.final.save(folder / reading.MODEL_DIR)
        for number, pipeline in enumerate(self.fold_pipelines, 1):
            pipeline.save(folder / reading.FOLD_MODELS_DIR / str(number))
        scored, rows = self.prepared.scored_study, self.training_rows
        if scored is not self.prepared:
            _save_samples(folder / reading.CELL_HELD_OUT_FILE, self.prepared, self.held_out, rows)
            rows = np.flatnonzero(scored.samples.trainable)
        _save_samples(folder / reading.HELD_OUT_FILE, scored, scored_held_out, rows)


def _save_samples(path: Path, prepared: Prepared, held_out: Values, training_rows: Ids) -> None:
    """Write each sample's held-out score, label, fold and location, and the rows that the final model learnt from."""
    samples, folds = prepared.samples, prepared.folds
    arrays: dict[str, NDArray[Any]] = {
        "score": held_out,
        "landslides": samples.landslides,
        "area_m2": samples.area_m2,
        "fold": folds.fold,
        "block": folds.block,
        "xy": np.empty((0, 2)) if samples.xy is None else samples.xy,
        "final_rows": training_rows,
    }
    save_arrays(path, arrays)


def load_trained_run(study: Study, run: Run, prepared: Prepared) -> TrainedRun:
    """Load a run's pipelines and held-out scores, given the prepared study. A stale run is refused."""
    run.require_not_stale(study)
    folder, prepared = run.folder(study.results), restore_prepared(study, run, prepared)
    numbers = range(1, prepared.folds.count + 1)
    fold_pipelines = tuple(
        Pipeline.load(folder / reading.FOLD_MODELS_DIR / str(number)) for number in numbers
    )
    final = Pipeline.load(folder / reading.MODEL_DIR)
    with open_arrays(folder / run.learning_rows_file) as saved:
        held_out, rows = saved["score"], saved["final_rows"]
    return TrainedRun(run.name, model_inputs(prepared, run), final, fold_pipelines, held_out, rows)
