"""A sampler, an encoder and a model, fitted together on a training part and on nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter

from slopewise.models import MODELS
from slopewise.models.base import Model, TrainingSet
from slopewise.models.storage import load_model, save_model
from slopewise.models.training import fit_models
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent
from slopewise.sampling.draw import balanced, draw_training_rows
from slopewise.sampling.samples import Samples
from slopewise.screening.encoding import Encoder, fit_encoder
from slopewise.units.base import Ids, Values

_CHUNK_ROWS = 1 << 15  # encoded inputs of this many rows stay in cache


@dataclass(frozen=True)
class Pipeline:
    encoder: Encoder
    model: Model

    def predict(self, values: Values, device: torch.device) -> Values:
        """A score from 0 to 1 for each row of factor values."""
        scores = np.empty(len(values), np.float32)
        for start in range(0, len(values), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            scores[chunk] = self.model.predict(self.encoder.encode(values[chunk]), device)
        return scores

    def factor_weights(self) -> dict[str, float]:
        """Each factor's share of the network's weights; empty for models that have none."""
        weights = self.model.input_weights()
        return {} if weights is None else self.encoder.by_factor(weights)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        (folder / "encoder.json").write_bytes(TypeAdapter(Encoder).dump_json(self.encoder, indent=1))
        save_model(self.model, folder)

    @classmethod
    def load(cls, folder: Path) -> "Pipeline":
        return cls(
            TypeAdapter(Encoder).validate_json((folder / "encoder.json").read_bytes()), load_model(folder)
        )


def fit_pipelines(
    recipe: Recipe,
    samples: Samples,
    parts: Sequence[NDArray[np.bool_]],
    *,
    seed: int,
    device: torch.device,
    report: Reporter = silent,
) -> list[tuple[Pipeline, Ids]]:
    """One pipeline per part, with the rows that it learnt from. The models train together, as one batch."""
    drawn = [draw_training_rows(samples, part, recipe.sampling, seed) for part in parts]
    encoders, sets = zip(*(_training_set(recipe, samples, rows) for rows in drawn), strict=True)
    models = fit_models(
        recipe.model,
        recipe.settings,
        recipe.optimizer,
        recipe.optimizer_settings,
        sets,
        seed=seed,
        device=device,
        report=report,
    )
    return [
        (Pipeline(encoder, model), rows) for encoder, model, rows in zip(encoders, models, drawn, strict=True)
    ]


def _training_set(recipe: Recipe, samples: Samples, rows: Ids) -> tuple[Encoder, TrainingSet]:
    values, label = samples.values[rows], samples.label[rows]
    landslides, ground = samples.landslides[rows], samples.area_m2[rows]
    encoder = fit_encoder(
        samples.factors, values, landslides, ground, MODELS[recipe.model].encoding, recipe.screening
    )
    # Landslides are weighed against ground, so that a unit does not score high merely by being large.
    weight = balanced(label, np.where(label, landslides, ground))
    return encoder, TrainingSet(encoder.encode(values), label.astype(np.float32), weight.astype(np.float32))
