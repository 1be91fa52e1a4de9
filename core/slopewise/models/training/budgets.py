"""The Quick, Standard and Thorough budgets, which scale the defaults of the settings that cost time."""

import math
from dataclasses import replace
from typing import Any, Literal

from slopewise.models.dimensions import Categorical, Range

Budget = Literal["quick", "standard", "thorough"]

# For each setting: its factor under Quick and under Thorough, and the minimum to which Quick may lower it.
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
    """Return whether the budget scales the setting of this name."""
    return name in _FACTORS


def apply_budget(name: str, value: Any, budget: Budget) -> Any:
    """Scale a setting's default by the budget. A value of 0, which turns a setting off, stays 0.

    >>> apply_budget("population", 50, "quick"), apply_budget("patience", 0, "quick")
    (30, 0)
    >>> apply_budget("hidden", 8, "thorough")
    8
    """
    if not is_budgeted(name) or budget == "standard" or not value:
        return value
    quick, thorough, minimum = _FACTORS[name]
    return max(minimum, math.ceil(value * (quick if budget == "quick" else thorough)))


def apply_budget_to_dimension(
    name: str, dimension: Range | Categorical, budget: Budget
) -> Range | Categorical:
    """Scale both ends of a searched setting's range by the budget."""
    if isinstance(dimension, Categorical):
        return dimension
    return replace(
        dimension,
        low=apply_budget(name, dimension.low, budget),
        high=apply_budget(name, dimension.high, budget),
    )
