"""Changing how a factor is cut into classes and encoded."""

from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.screening.classes import classify_factor
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.folder import Study
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.screening import class_frequencies


def with_screening(study: Study, prepared: Prepared, name: str, **changes: Any) -> Study:
    """Return the study with a factor's `[screening]` changed. Settings that give it no classes are refused.

    Typed breaks start from those in use. Emptying them, or picking the default method, returns to that method.
    """
    factor = next((one for one in prepared.samples.factors if one.name == name), None)
    if factor is None:
        raise InputError(f"Not saved: the factor {name} has meanwhile been removed or switched off.")
    before = study.settings.screening.get(name, ScreeningSettings())
    if changes.get("breaks") == () or changes.get("method", "") is None:
        changes |= {"method": None, "breaks": ()}
    elif changes.get("method") == "typed" and not before.breaks:
        changes = {"breaks": _starting_breaks(prepared, name, before)} | changes
    classify_factor(factor, np.empty(0, np.float32), replace(before, **changes))
    return study.with_screening([name], **changes)


def _starting_breaks(prepared: Prepared, name: str, settings: ScreeningSettings) -> tuple[float, ...]:
    """Return the breaks of a factor's classes as their names round them, or natural ones for a compass."""
    method = "natural_breaks" if settings.method in (None, "compass", "typed") else settings.method
    classes, _ = class_frequencies(prepared, name, replace(settings, method=method))
    return tuple(dict.fromkeys(float(f"{value:.4g}") for value in classes.breaks or (0,)))
