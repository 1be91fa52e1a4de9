"""Quick, Standard and Thorough: how much more or less than its default each kind of effort gets."""

import math
from dataclasses import replace
from typing import Any, Literal

from slopewise.models.dimensions import Categorical, Range

Budget = Literal["quick", "standard", "thorough"]

# For each setting: its factor under Quick and under Thorough, and the least to which Quick may cut it.
_FACTORS = {
    "population": (0.6, 2, 4),
    "iterations": (0.5, 2, 2),
    "patience": (0.5, 2, 2),
    "fitness_samples": (0.5, 2, 100),
    "epochs": (0.5, 2, 1),
    "patience_steps": (0.5, 2, 1),
    "trees": (0.4, 3, 1),
    "rounds": (0.5, 2, 1),
    "networks": (0.5, 2, 1),
}


def is_budgeted(name: str) -> bool:
    return name in _FACTORS


def apply_budget(name: str, value: Any, budget: Budget) -> Any:
    """A setting's default under a budget.

    >>> apply_budget("population", 50, "quick"), apply_budget("patience", 0, "quick"), apply_budget("hidden", 8, "thorough")
    (30, 0, 8)
    """
    if not is_budgeted(name) or budget == "standard" or not value:
        return value
    quick, thorough, least = _FACTORS[name]
    return max(least, math.ceil(value * (quick if budget == "quick" else thorough)))


def apply_budget_to_dimension(
    name: str, dimension: Range | Categorical, budget: Budget
) -> Range | Categorical:
    """A searched setting's range under a budget."""
    if isinstance(dimension, Categorical):
        return dimension
    return replace(
        dimension,
        low=apply_budget(name, dimension.low, budget),
        high=apply_budget(name, dimension.high, budget),
    )
