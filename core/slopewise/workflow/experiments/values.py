"""The settings that an experiment can vary, and the suggesting, parsing and formatting of their values."""

import math
from collections.abc import Sequence
from dataclasses import Field
from typing import Any, Literal, get_args, get_origin

from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.number_lists import format_numbers, parse_numbers
from slopewise.study.folder import Study
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.variations import TrainingShareVariation, Variation

_RATIOS = (0.25, 0.5, 1, 2)  # of a setting's present value


def settings_to_vary(study: Study, request: ExperimentRequest) -> dict[str, str]:
    """Return the titles of the settings that all of the request's models have, by name."""
    first, *others = (entry.setting_fields() for entry in request.entries(study).values())
    return {
        name: field.metadata["title"]
        for name, field in first.items()
        if all(name in other for other in others)
    }


def resolve_values(study: Study, request: ExperimentRequest, variation: Variation) -> Sequence[Any]:
    """Return the request's values, or else the experiment's, or else some that suit another setting."""
    if request.values:
        return request.values
    if request.varied_setting == request.experiment.setting:
        return variation.default_values(request.experiment.values)
    entries = list(request.entries(study).values())
    if (field := variation.setting_field(entries[0])) is None:
        raise InputError(f"Give the values of {request.varied_setting} to try.")
    return [
        value
        for value in _suggested_values(entries[0], field)
        if _is_valid_for_all(variation, entries, value)
    ]


def _suggested_values(entry: ModelEntry, field: Field[Any]) -> Sequence[Any]:
    """Suggest every choice of a setting, or numbers around the one that the entry trains with."""
    if field.name == "descent":
        return MODELS[entry.model].gradient_optimizers
    if get_origin(field.type) is Literal or field.type is bool:
        return get_args(field.type) or (False, True)
    present = next(vars(part)[field.name] for part in entry.plan().all_settings if field.name in vars(part))
    low, high = field.metadata.get("ge", 0), field.metadata.get("le", math.inf)
    around = [present * ratio for ratio in _RATIOS] if present else [0, *_above_zero(field)]
    values = (min(max(value, low), high) for value in around)
    return list(dict.fromkeys(round(value, None if field.type is int else 12) for value in values))


def _above_zero(field: Field[Any]) -> tuple[float, ...]:
    """Suggest values for a setting that is 0 at present, and so cannot be scaled."""
    return (2, 4, 8) if field.type is int else (0.1, 0.2, 0.4)


def _is_valid_for_all(variation: Variation, entries: Sequence[ModelEntry], value: Any) -> bool:
    try:
        for entry in entries:
            variation.validate_value(entry, value)
    except InputError:
        return False
    return True


def parse_values(text: str, study: Study, request: ExperimentRequest) -> tuple[Any, ...]:
    """Read typed values of the setting that the request varies: numbers, or the names of its choices."""
    variation, entries = request.variation(study), list(request.entries(study).values())
    field = variation.setting_field(entries[0])
    if field is None or field.type not in (int, float):
        typed: Sequence[Any] = text.lower().replace(",", " ").replace(";", " ").split()
    else:
        is_share = min(field.metadata.get(limit, math.inf) for limit in ("le", "lt")) <= 1
        typed = parse_numbers(
            text,
            allow_percent=is_share,
            is_valid=lambda number: _is_valid_for_all(variation, entries, number),
        )
        if isinstance(variation, TrainingShareVariation) and all(1 < number <= 100 for number in typed):
            typed = [number / 100 for number in typed]  # as the paper gives them, in percent
    return tuple(variation.validate_value(entries[0], value) for value in typed)


def format_values(values: Sequence[Any]) -> str:
    """Write values as `parse_values` reads them.

    >>> format_values([20000.0, 0.5, 3, True, "best"])
    '20000; 0.5; 3; True; best'
    """
    return "; ".join(format_numbers([value]) if isinstance(value, float) else str(value) for value in values)
