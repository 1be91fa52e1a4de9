"""A run's zones under the study's settings. The cutting itself is in `slopewise.mapping.zones`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import write_cog
from slopewise.mapping.map_scale import largest_scale
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.choose_breaks import ZoningLandslides
from slopewise.mapping.zones.write_zones import Zoning, ZoningLayers, write_zones
from slopewise.progress import Reporter, silent, sub_reporter
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.runs import reading
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.migration import settings_for_method_version
from slopewise.study.runs.reading import Run
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import unit_scores, unit_strips
from slopewise.workflow.maps.held_out_cells import SCATTERED_SCHEMES
from slopewise.workflow.maps.held_out_samples import HeldOutSamples, held_out_samples
from slopewise.workflow.maps.shown_units import cell_scores_path, describe_units, shown_units
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run, restore_prepared

_RECORD_FILE = "zones.json"
_MANY_UNTESTED_SHARE = 0.25
_MANY_UNTESTED = (
    "Units of this size leave over a quarter of the landslides out of the test, so the held-out score and the zones "
    "are unsure. Choose a smaller Unit size, or choose this size on the Units page and train again."
)


class ZonesRecord(Record):
    """The contents of zones.json: a digest of the zone settings, the largest scale, and the rule with its tallies."""

    recipe: str
    scale: int
    zoning: Zoning
    capture: float | None = None  # of the held-out landslides; None if there are none, and in older runs
    untested_share: float = 0  # of the held-out landslides, which lie in units that have no held-out score


def map_zones(study: Study | Path | str, run: Run | str, *, report: Reporter = silent) -> ZonedMap:
    """Cut a run's scores into zones, on the cells or units that the study's zone settings name.

    The run's own files stay as they are. The first time that it is shown on slope units other than the study's, its
    fold models score every cell, which takes as long as one map for each fold.

    Parameters
    ----------
    study : Study, Path or str
        The study, or its file or folder. Pass ``study.changed(zones={...})`` to try other zones or units.
    run : Run or str
        A run in the study's results folder, or its name.
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    ZonedMap
        The `path` of the zones GeoTIFF, the zone `table`, the `breaks`, the `held_out_capture`, and the
        `warnings` and `notes` that belong with the map.

    Raises
    ------
    InputError
        If the study has no such run, or the run is stale or has no map.

    Examples
    --------
    >>> import slopewise
    >>> study = slopewise.Study.open("valley").changed(zones={"classes": 3})  # doctest: +SKIP
    >>> [zone.name for zone in slopewise.map_zones(study, "logistic").scored_zones]  # doctest: +SKIP
    ['Low', 'Moderate', 'High']
    """
    return classify_zones(
        *open_mapped_run(study, run, sub_reporter(report, 0, 0.3)), sub_reporter(report, 0.3, 1)
    )


def open_mapped_run(
    study: Study | Path | str, run: Run | str, report: Reporter
) -> tuple[Study, Run, Prepared]:
    """Open a study and one of its runs for the Python API, and prepare the study as that run was trained on it.

    The run must have a map, and must not be stale.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    stored = reading.find_run(study, run if isinstance(run, str) else run.name)
    if isinstance(run, Run) and run.finished != stored.finished:
        raise InputError(
            f"The given run is not the '{run.name}' in {study.results}: it was written to another folder, or has "
            "been trained again since. Give the run's name to use the one that is there now."
        )
    _require_grid(stored)
    return study, stored, prepare_for_run(study, stored, report)


def _require_grid(run: Run) -> Grid:
    if run.grid is None:
        raise InputError(f"The run '{run.name}' has no map, because it was trained on a table of samples.")
    return run.grid


def classify_zones(study: Study, run: Run, prepared: Prepared, report: Reporter = silent) -> ZonedMap:
    """Return a run's zones on the units, and by the rule, that the study's zone settings name.

    A stale run keeps the zones that it was made with. The first time that a run is shown on slope units other than the
    study's, its models are loaded to make `held_out_cells`.
    """
    grid = _require_grid(run)
    study = replace(study, settings=settings_for_method_version(run.method, study.settings))
    folder, run_key, is_stale = run.folder(study.results), run_cache_key(study, run), run.changes(study)
    scores, record = folder / reading.SUSCEPTIBILITY_FILE, read_zones_record(folder)
    for path in filter(None, [scores, folder / reading.ZONES_FILE, cell_scores_path(study, run)]):
        if not path.is_file():
            raise InputError(f"The run '{run.name}' has lost its {path.name}. Put it back, or train again.")
    if study.settings.units.has_automatic_scale and not is_stale:
        prepared = restore_prepared(study, run, prepared)  # an earlier version chose other units
    unit_map, recipe = shown_units(study, run, prepared), _zone_settings_digest(study, run.name)
    is_switched = unit_map != prepared.study_units.unit_map
    units_key = [unit_map.labels.path.name if unit_map else "cells"] * is_switched
    if is_switched:
        scores = _switched_scores(study, run, unit_map)
    if is_switched or (record.recipe != recipe and not is_stale):

        def write_new_zones(scratch: Path) -> None:
            scratch.mkdir()
            _cut_zones(scratch, scores, study, run.name, held_out_samples(study, run, prepared, report))

        folder = study.cache.file("zones", run_key, recipe, *units_key, make=write_new_zones, suffix="")
        record = read_zones_record(folder)
    return ZonedMap(
        folder / reading.ZONES_FILE,
        scores,
        grid,
        digest(run_key, record.recipe, *units_key),
        record.scale,
        record.zoning,
        (*run.warnings, *[_MANY_UNTESTED] * (is_switched and record.untested_share >= _MANY_UNTESTED_SHARE)),
        run.small_inventory_note,
        unit_map=None if is_stale else unit_map,
        cell_scores_path=cell_scores_path(study, run),
        held_out_capture=record.capture if is_switched else run.scores.held_out.capture,
        shown_on=_describe_stale(run) if is_stale else describe_units(unit_map),
        is_switched=is_switched,
        test_notes=_test_notes(run, record) if is_switched and unit_map else (),
    )


def _describe_stale(run: Run) -> str:
    return "the units that the study had then" if run.has_unequal_units else describe_units(None)


def _test_notes(run: Run, record: ZonesRecord) -> tuple[str, ...]:
    """Say how the test of a run on other slope units differs from its own validation."""
    notes = []
    if run.scheme in SCATTERED_SCHEMES:
        notes.append(
            "These units are tested region by region, because a random split puts landslides of one unit on both "
            "sides. That is a harder test than the run's own, so the two scores cannot be compared."
        )
    if record.untested_share >= 0.005:
        notes.append(
            f"The held-out score and the zones leave out {record.untested_share:.0%} of the landslides. They lie in "
            "no unit, or in one with landslides in two validation regions, of which every model has seen some."
        )
    return tuple(notes)


def _switched_scores(study: Study, run: Run, unit_map: UnitMap | None) -> Path:
    """Return the GeoTIFF of a run's scores on cells or on these units, painting the units if it is not cached."""
    cells = cell_scores_path(study, run)
    assert cells is not None
    if unit_map is None:
        return cells
    grid, tags = unit_map.labels.grid, map_tags(study, run.name) | {"SHOWN_ON": describe_units(unit_map)}

    def write(path: Path) -> None:
        write_cog(
            path, grid, unit_strips(unit_scores(read_strips(cells, grid), unit_map), unit_map), tags=tags
        )

    return study.cache.file(
        "unit scores", run_cache_key(study, run), unit_map.labels.path.name, tags, make=write
    )


def map_tags(study: Study, run_name: str) -> dict[str, str]:
    """Return the GeoTIFF tags that say which study, run, trigger and data a map comes from."""
    settings = study.settings
    about = {"STUDY": settings.name, "RUN": run_name, "TRIGGER": settings.trigger, "CREDIT": settings.credit}
    return {key: text for key, text in about.items() if text}


def zoning_layers_and_scale(
    grid: Grid, layers: AlignedLayers | None, unit_map: UnitMap | None
) -> tuple[ZoningLayers, int]:
    """Return the layers that zoning needs, and the denominator of the largest scale at which the map may be used."""
    zoning_layers = ZoningLayers(
        grid,
        layers.inventory.footprint if layers else None,
        layers.searched_area if layers else None,
        unit_map.labels if unit_map else None,
        layers.test.searched_area if layers and layers.test else None,
    )
    return zoning_layers, largest_scale(grid.cell_m, float(np.median(unit_map.area_m2)) if unit_map else None)


def _zone_settings_digest(study: Study, run_name: str) -> str:
    """Return a digest of all that the zones GeoTIFF takes from the study's settings."""
    return digest(*study.settings.zones.classification_key, map_tags(study, run_name))


def read_zones_record(folder: Path) -> ZonesRecord:
    """Read the record that lies beside the zones GeoTIFF in a folder."""
    return ZonesRecord.read(folder / _RECORD_FILE)


def write_run_zones(
    folder: Path, scores: Path, study: Study, run_name: str, prepared: Prepared, held_out: Values
) -> None:
    """Write the zones of a run on the study's own units, from each sample's held-out score."""
    tested = HeldOutSamples(prepared, prepared.folds, held_out, prepared.study_units.unit_map)
    _cut_zones(folder, scores, study, run_name, tested)


def _cut_zones(folder: Path, scores: Path, study: Study, run_name: str, held_out: HeldOutSamples) -> None:
    """Choose zones on the held-out scores, and write their GeoTIFF and their record to a folder."""
    prepared, capture = held_out.prepared, held_out.capture
    grid, samples = prepared.grid, prepared.samples
    assert grid is not None and samples.sites.xy is not None
    layers, scale = zoning_layers_and_scale(grid, prepared.layers, held_out.unit_map)
    rows, cells = samples.site_rows, grid.cells_at(samples.sites.xy)
    tags = {"LARGEST_SCALE": f"1:{scale}", "SHOWN_ON": describe_units(held_out.unit_map)}
    zoning = write_zones(
        folder / reading.ZONES_FILE,
        scores,
        replace(layers, plains=prepared.plains),
        ZoningLandslides(cells, samples.sites.weight, held_out.scores[rows], capture),
        samples.trainable[rows],
        study.settings.zones,
        map_tags(study, run_name) | tags,
    )
    ZonesRecord(
        recipe=_zone_settings_digest(study, run_name),
        scale=scale,
        zoning=zoning,
        capture=capture,
        untested_share=held_out.untested_share,
    ).write(folder / _RECORD_FILE)
