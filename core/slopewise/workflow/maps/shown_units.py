"""The cells or units that a run is shown on. A run that learnt on cells can be shown on any."""

import json
from collections.abc import Iterable
from pathlib import Path

from slopewise.geodata.layer import Layer
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.units.scale import at_threshold, suggested_thresholds
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.prepare.prepared import Prepared

_SLIDER_STEPS = 10


def cell_scores_path(study: Study, run: Run) -> Path | None:
    """Return the GeoTIFF of a run's scores of cells, or None if it learnt on slope units or polygons."""
    return run.folder(study.results) / run.cell_scores_file if run.cell_scores_file else None


def can_switch_units(study: Study, run: Run) -> bool:
    """Return whether a run can be shown on other units than its own: it learnt on cells, and is not stale."""
    return run.learnt_on_cells and not run.changes(study)


def slope_unit_dem(prepared: Prepared) -> Layer | None:
    """Return the DEM that slope units are cut from, or None if the study has none."""
    return prepared.layers.dem if prepared.layers else None


def shown_units(study: Study, run: Run, prepared: Prepared) -> UnitMap | None:
    """Return the units that the study's zone settings show a run on, or None for cells.

    These are the study's own if the run cannot be switched, or if slope units are asked for and there is no DEM.
    """
    settings, own, dem = study.settings.zones, prepared.study_units.unit_map, slope_unit_dem(prepared)
    if settings.shown_on == "study_units" or not can_switch_units(study, run):
        return own
    if settings.shown_on == "cells":
        return None
    threshold_m2, cutting = settings.unit_threshold_m2, study.settings.units.slope_unit_settings()
    if dem is None or (own and own.threshold_m2 and threshold_m2 in (None, own.threshold_m2)):
        return own
    if threshold_m2:
        cutting = at_threshold(cutting, threshold_m2, dem)
    return cut_slope_units(dem, cutting, study.cache)


def shows_other_units(study: Study, run: Run, prepared: Prepared) -> bool:
    """Return whether a run is shown on slope units that are not the study's own, and so were not validated."""
    return shown_units(study, run, prepared) not in (None, prepared.study_units.unit_map)


def offered_thresholds(study: Study, prepared: Prepared, also: Iterable[float | None] = ()) -> list[float]:
    """Return round thresholds in m² for a slider, smallest first, with those of `also` in the place of near ones."""
    dem = slope_unit_dem(prepared)
    assert dem is not None

    def write(path: Path) -> None:
        path.write_text(json.dumps(suggested_thresholds(dem, study.cache, _SLIDER_STEPS)))

    path = study.cache.file("thresholds", dem.path.name, _SLIDER_STEPS, make=write, suffix=".json")
    kept = {float(one) for one in also if one}
    usual = (one for one in json.loads(path.read_text()) if all(abs(one / near - 1) > 0.1 for near in kept))
    return sorted({*kept, *usual})


def describe_units(unit_map: UnitMap | None) -> str:
    """Name what a map is drawn on, such as "cells" or "1,457 slope units"."""
    if unit_map is None:
        return "cells"
    return f"{unit_map.count:,} {'slope units' if unit_map.threshold_m2 else 'polygons'}"
