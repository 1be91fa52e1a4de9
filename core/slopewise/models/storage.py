"""Saving and loading a model as JSON and safetensors, so that opening one runs no code."""

import hashlib
import json
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from slopewise.errors import InputError
from slopewise.models.fitted import FittedModel
from slopewise.models.registry import MODELS
from slopewise.versions import FORMAT_VERSION, require_supported_format

DESCRIPTION_FILE = "model.json"
ARRAYS_FILE = "model.safetensors"
MAX_INPUTS = 50_000
MAX_WORKING_BYTES = 4_000_000_000  # the most memory that the scoring tables of a stored model may take


def save_model(model: FittedModel, folder: Path) -> None:
    """Write a model that `fit_models` or `load_model` gave into `folder`."""
    name = next(name for name, spec in MODELS.items() if spec.settings is type(model.settings))
    arrays = save(model.arrays)
    description = {
        "model": name,
        "inputs": model.inputs,
        "settings": asdict(model.settings),
        "arrays_sha256": hashlib.sha256(arrays).hexdigest(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ARRAYS_FILE).write_bytes(arrays)
    write_checksummed_json(folder / DESCRIPTION_FILE, description)


def load_model(folder: Path) -> FittedModel:
    """Read and check the model saved in `folder`. Its class comes from the registry, never from the file."""
    with catch_corrupt_model(folder):
        description, content = (
            read_checksummed_json(folder / DESCRIPTION_FILE),
            (folder / ARRAYS_FILE).read_bytes(),
        )
        if description["model"] not in MODELS:
            raise InputError(
                f"{_short_path(folder)}: another version of Slopewise saved this model. Train it again."
            )
        _require(description["arrays_sha256"] == hashlib.sha256(content).hexdigest())
        spec, inputs, arrays = MODELS[description["model"]], description["inputs"], load(content)
        settings = spec.settings(**description["settings"])
        _require(isinstance(inputs, int) and 0 < inputs <= MAX_INPUTS)
        _require_within_limits(settings)
        if "children" in arrays:
            _require_valid_trees(arrays, inputs)
        model = resolve_name(spec.implementation)(settings, inputs, arrays)
        # Arrays that do not fit the description fail here, not halfway through a map.
        _require(np.isfinite(model.predict(np.zeros((1, inputs), np.float32), torch.device("cpu"))).all())
    return model


def write_checksummed_json(path: Path, content: dict[str, Any]) -> None:
    """Write JSON with a format version and a checksum. One changed digit would still parse, and give another map."""
    path.write_text(
        json.dumps({"format": FORMAT_VERSION, "sha256": _checksum(content), **content}, indent=1), "utf-8"
    )


def read_checksummed_json(path: Path) -> dict[str, Any]:
    """Read what `write_checksummed_json` wrote, and verify it. Call this inside `catch_corrupt_model`."""
    content = dict(json.loads(path.read_bytes()))
    require_supported_format(content.pop("format"), _short_path(path))
    _require(content.pop("sha256") == _checksum(content))
    return content


@contextmanager
def catch_corrupt_model(folder: Path) -> Iterator[None]:
    """Turn any error from reading the model in `folder` into an `InputError` that says to train it again."""
    try:
        yield
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        ArithmeticError,
        RuntimeError,
        SafetensorError,
    ) as error:
        raise InputError(
            f"{_short_path(folder)}: the saved model is missing or damaged. Train it again."
        ) from error


def _short_path(path: Path) -> str:
    return "/".join(path.parts[-3:])


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("The saved model is inconsistent.")


def _require_within_limits(settings: Any) -> None:
    """Check stored settings against their declared limits, since they decide how much memory a network takes."""
    for field in fields(settings):
        for limit in field.metadata.keys() & {"ge", "gt", "le", "lt"}:
            value = getattr(settings, field.name)
            _require(value is None or getattr(operator, limit)(value, field.metadata[limit]))


def _require_valid_trees(nodes: dict[str, NDArray[Any]], inputs: int) -> None:
    """Check that stored nodes form trees that are small enough to score.

    Every node but a root must have one parent, before it in the same tree, and every split must name an input.
    """
    roots, children, count = nodes["roots"], nodes["children"], len(nodes["value"])
    _require(children.shape == (count, 2) and nodes["column"].shape == nodes["threshold"].shape == (count,))
    _require(roots[0] == 0 and (np.diff(roots, append=count) > 0).all() and np.isfinite(nodes["value"]).all())
    splits = np.flatnonzero(children[:, 0])
    tree = np.searchsorted(roots, splits, side="right") - 1
    below = children[splits] + roots[tree, None]
    _require(((splits[:, None] < below) & (below < np.append(roots, count)[tree + 1, None])).all())
    _require(np.array_equal(np.sort(np.append(below, roots)), np.arange(count)))
    columns, thresholds = nodes["column"][splits], nodes["threshold"][splits]
    _require(((columns >= 0) & (columns < inputs)).all() and not np.isnan(thresholds).any())
    # Scoring keeps two bounds for each node and input, and a bit for each leaf and distinct split.
    rows, words = len(np.unique(columns + 1j * thresholds)) + inputs, count // 64 + len(roots)
    _require(8 * (count * inputs + rows * words) <= MAX_WORKING_BYTES)
