"""A model's search space, and settings drawn from it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from slopewise.models.dimensions import SearchSpace, SettingValue
from slopewise.models.registry import MODELS


def search_space(model: str, descent: str | None) -> SearchSpace:
    """Return the settings that a search tunes, and their ranges, when `descent` fits each candidate's weights."""
    spec = MODELS[model]
    return {**spec.space, **spec.optimizer_spaces.get(descent or "", {})}


def settings_at(space: SearchSpace, positions: Iterable[float]) -> dict[str, SettingValue]:
    """Return the settings at one point of the unit cube."""
    return {name: space[name].at(position) for name, position in zip(space, positions, strict=True)}


def random_settings(model: str, count: int, seed: int, optimizer: str | None = None) -> list[dict[str, Any]]:
    """Draw the keys of `count` untuned model entries uniformly from the model's search space.

    A network's keys also name the `optimizer` that fits it. With "sgd", the DBN's ranges are those of its paper.
    """
    descent = optimizer or next(iter(MODELS[model].gradient_optimizers), None)
    space = search_space(model, descent)
    positions = np.random.default_rng(seed).random((count, len(space))).tolist()
    return [
        ({"optimizer": descent} if descent else {}) | settings_at(space, position) for position in positions
    ]
