"""A model's search space, and settings drawn from it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from slopewise.models.dimensions import SearchSpace, SettingValue
from slopewise.models.registry import MODELS


def search_space(model: str, descent: str | None) -> SearchSpace:
    """The settings that a search tunes, when `descent` fits each candidate's weights."""
    spec = MODELS[model]
    return {**spec.space, **spec.optimizer_spaces.get(descent or "", {})}


def settings_at(space: SearchSpace, places: Iterable[float]) -> dict[str, SettingValue]:
    """The settings at one point of the unit cube."""
    return {name: space[name].at(place) for name, place in zip(space, places, strict=True)}


def random_settings(model: str, count: int, seed: int, optimizer: str | None = None) -> list[dict[str, Any]]:
    """Keys for `count` untuned entries, drawn evenly from the model's space.

    A network's name the `optimizer` that fits it. With "sgd", the DBN's ranges are those of its paper.
    """
    descent = optimizer or next(iter(MODELS[model].gradient_optimizers), None)
    space = search_space(model, descent)
    places = np.random.default_rng(seed).random((count, len(space))).tolist()
    return [({"optimizer": descent} if descent else {}) | settings_at(space, place) for place in places]
