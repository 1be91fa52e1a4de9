"""Edits of a study's settings that take more than storing one value. Each returns the edited study, unsaved."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.selection import merge_selection
from slopewise.terrain.registry import TERRAIN_FACTORS
from slopewise.workflow.prepare.prepared import Prepared


def with_terrain_factors(study: Study, shown: Sequence[str], selected: Sequence[str]) -> Study:
    """Return the study with the terrain factors that the user added to `shown`, and without those taken away."""
    wanted = merge_selection(study.settings.terrain_factors, shown, selected)
    return study.changed(terrain=[name for name in TERRAIN_FACTORS if name in wanted])


def with_factors_enabled(study: Study, prepared: Prepared, names: Sequence[str], enabled: bool) -> Study:
    """Return the study with some factors switched on or off. A factor that it no longer has is refused."""
    available = {factor.name for factor in prepared.study_units.available_factors}
    if removed := [name for name in names if name not in available]:
        raise InputError(f"Not saved: the factor {removed[0]} has meanwhile been removed.")
    return study.with_screening(names, use=enabled)


def with_zone_setting(study: Study, shown_breaks: Sequence[float], name: str, value: Any) -> Study:
    """Return the study with one key of `[zones]` changed.

    Typed breaks start from `shown_breaks`, those on the map, and are dropped when another method is chosen.
    """
    changes = {name: value}
    if name == "method":
        start = sorted({float(f"{score:.3g}") for score in shown_breaks} - {0, 1})
        changes["breaks"] = () if value != "typed" else tuple(start) if len(start) > 1 else (0.3, 0.6)
    try:
        return study.changed(zones=vars(replace(study.settings.zones, **changes)))
    except ValueError as error:
        raise InputError(f"Not saved: {error}.") from None


def with_shown_units(study: Study, **choice: Any) -> Study:
    """Return the study with another `shown_on` or `unit_threshold_m2` under `[zones]`, and its other keys kept."""
    return study.changed(zones=vars(replace(study.settings.zones, **choice))) if choice else study
