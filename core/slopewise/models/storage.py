"""Saving a model as JSON and safetensors, so that opening one runs no code."""

import json
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from slopewise.errors import InputError
from slopewise.models import MODELS
from slopewise.models.base import Model
from slopewise.models.fitted import FittedModel

FORMAT = 1
DESCRIPTION_FILE = "model.json"
ARRAYS_FILE = "model.safetensors"


def save_model(model: Model, folder: Path) -> None:
    """Write a model that `fit_models` or `load_model` gave into `folder`."""
    if not isinstance(model, FittedModel):
        raise TypeError(f"Only registered models can be saved, not {type(model).__name__}.")
    name = next(name for name, spec in MODELS.items() if spec.settings is type(model.settings))
    description = {
        "format": FORMAT,
        "model": name,
        "inputs": model.inputs,
        "settings": asdict(model.settings),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ARRAYS_FILE).write_bytes(save(model.arrays))
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description, indent=2), encoding="utf-8")


def load_model(folder: Path) -> Model:
    """The model saved in `folder`."""
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if description["format"] != FORMAT or description["model"] not in MODELS:
            raise InputError(f"{folder}: another version of Slopewise saved this model. Train it again.")
        spec = MODELS[description["model"]]
        settings = spec.settings(**description["settings"])
        arrays = load((folder / ARRAYS_FILE).read_bytes())
        model = resolve_name(spec.implementation)(settings, description["inputs"], arrays)
        # Arrays that do not fit the description fail here, not halfway through a map.
        model.predict(np.zeros((1, model.inputs), np.float32), torch.device("cpu"))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{folder}: the saved model is missing or damaged. Train it again.") from error
    return model
