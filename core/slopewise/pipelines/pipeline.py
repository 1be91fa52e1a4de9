"""An encoder and a model that were fitted together."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter

from slopewise.arrays import Values
from slopewise.models.fitted import FittedModel
from slopewise.models.storage import (
    catch_corrupt_model,
    load_model,
    read_checksummed_json,
    save_model,
    write_checksummed_json,
)
from slopewise.screening.encoding import Encoder

_ENCODER_FILE = "encoder.json"
_CPU_CHUNK_ROWS = 1 << 17  # encoded at once; a model takes them in smaller chunks to stay in cache
_GPU_CHUNK_ROWS = 1 << 20
_CHUNK_VALUES = 1 << 26


@dataclass(frozen=True)
class Pipeline:
    """A fitted encoder and model, which together turn factor values into scores."""

    encoder: Encoder
    model: FittedModel

    def predict(self, values: Values, device: torch.device) -> Values:
        """Return a score from 0 to 1 for each row of factor values."""
        scores = np.empty(len(values), np.float32)
        rows = _CPU_CHUNK_ROWS if device.type == "cpu" else _GPU_CHUNK_ROWS
        rows = min(rows, _CHUNK_VALUES // self.encoder.width)
        for start in range(0, len(values), rows):
            chunk = slice(start, start + rows)
            inputs = self.encoder.encode(self.encoder.apply_constants(values[chunk]))
            scores[chunk] = self.model.predict(inputs, device)
        return scores

    def factor_weights(self) -> dict[str, float]:
        """Return each factor's share of the network's input weights, or nothing for a model that has none."""
        weights = self.model.input_weights()
        return {} if weights is None else self.encoder.weights_by_factor(weights)

    def save(self, folder: Path) -> None:
        """Write the encoder and the model to a new folder."""
        folder.mkdir(parents=True)
        write_checksummed_json(
            folder / _ENCODER_FILE, json.loads(TypeAdapter(Encoder).dump_json(self.encoder))
        )
        save_model(self.model, folder)

    @classmethod
    def load(cls, folder: Path) -> "Pipeline":
        """Read a saved pipeline, and check that its encoder and its model fit together."""
        with catch_corrupt_model(folder):
            encoder = load_encoder(folder)
            pipeline = cls(encoder, load_model(folder))
            # A missing value takes the last column of every table, so a table that is too short fails here.
            missing = np.full((1, len(encoder.factors)), np.nan, np.float32)
            if not np.isfinite(pipeline.predict(missing, torch.device("cpu"))).all():
                raise ValueError("The encoder does not fit the model.")
        return pipeline


def load_encoder(folder: Path) -> Encoder:
    """Read a saved pipeline's encoder, without its model."""
    with catch_corrupt_model(folder):
        return TypeAdapter(Encoder).validate_json(json.dumps(read_checksummed_json(folder / _ENCODER_FILE)))
