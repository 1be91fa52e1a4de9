"""A run's predictions on disk, from which any score or chart can be made again."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from slopewise.evaluation.predictions import Predictions
from slopewise.study.records import open_arrays, save_arrays

PREDICTIONS_FILE = "predictions.npz"
_STORED_NAMES = {"threshold": "cut"}  # fields whose arrays keep their released names in the file


def save_predictions(folder: Path, parts: Mapping[str, Predictions]) -> None:
    """Store a run's predictions. The keys of `parts` are "train", "test" and the name of each baseline."""
    arrays = {
        f"{part}.{_STORED_NAMES.get(name, name)}": column
        for part, one in parts.items()
        for name, column in vars(one).items()
    }
    save_arrays(folder / PREDICTIONS_FILE, arrays)


def load_predictions(folder: Path, part: str) -> Predictions:
    """Read the predictions of "train", "test" or a baseline from a run's folder."""
    with open_arrays(folder / PREDICTIONS_FILE) as saved:
        return Predictions(
            **{
                field.name: saved[f"{part}.{_STORED_NAMES.get(field.name, field.name)}"]
                for field in fields(Predictions)
            }
        )
