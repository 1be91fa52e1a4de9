"""A run's zones under the study's settings. The cutting itself is in `slopewise.mapping.zones`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import write_cog
from slopewise.mapping.map_scale import largest_scale
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.choose_breaks import ZoningLandslides
from slopewise.mapping.zones.definitions import LANDSLIDE, Zone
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


@dataclass(frozen=True)
class ZonedMap:
    """A run's zones: the GeoTIFF at `path`, cut from the scores at `scores_path`, with its table and notes.

    `key` changes whenever the content does. `largest_scale` is the denominator of the largest scale at which the
    map may be used. `few_landslides` is the run's note on a small inventory, if it has one.

    Both rasters are of what is shown: the units of `unit_map`, or cells if that is None. `shown_on` says so in
    words, and `is_switched` that these are not the study's own. `cell_scores_path` has the cells' scores, and is None
    for a run that learnt on units. `held_out_capture` is the area under the shown map's curve of held-out landslides
    against ground, and `test_notes` say where that test differs from the run's own.
    """

    path: Path
    scores_path: Path
    grid: Grid
    key: str
    largest_scale: int
    zoning: Zoning
    run_warnings: tuple[str, ...]
    few_landslides: str = ""
    unit_map: UnitMap | None = None
    cell_scores_path: Path | None = None
    held_out_capture: float | None = None
    shown_on: str = "cells"
    is_switched: bool = False
    test_notes: tuple[str, ...] = ()

    @property
    def score_note(self) -> str:
        """A sentence on what the map is drawn on, and on how well that finds held-out landslides."""
        if self.held_out_capture is None:
            return f"The map is on {self.shown_on}, and has no held-out score."
        return (
            f"The map is on {self.shown_on}, where its held-out score (capture) is {self.held_out_capture:.3f}. "
            "Guessing scores 0.5."
        )

    @property
    def zones(self) -> tuple[Zone, ...]:
        """The scored zones, lowest first, then mapped landslides and plains if the map has any."""
        return self.zoning.zones

    @property
    def scored_zones(self) -> tuple[Zone, ...]:
        return self.zoning.scored_zones

    @property
    def high_zones(self) -> tuple[Zone, ...]:
        """The high zone and, where there is one, the very high zone."""
        return tuple(zone for zone in self.scored_zones if zone.name in ("High", "Very high"))

    @property
    def exposed_zones(self) -> tuple[Zone, ...]:
        """The high zones and the mapped landslides: where debris starts, and where assets count as exposed."""
        return *self.high_zones, LANDSLIDE

    @property
    def legend_zones(self) -> list[Zone]:
        """The zones in a legend's order: mapped landslides, the scored zones from the top, then plains."""
        listed = *reversed(self.scored_zones), *self.zones[len(self.scored_zones) :]
        return sorted(listed, key=lambda zone: zone != LANDSLIDE)

    @property
    def breaks(self) -> tuple[float, ...]:
        """The lowest scores of zones 2 and up. A run that cannot rank the ground has none; see `warnings`."""
        return self.zoning.breaks

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings about the run and its zones, which must be shown wherever the map is."""
        table = self.table
        unsafe = table[table["zone"].isin(("Low", "Very low")) & (table["ld_held_out"] > 1)]
        return (
            self.zoning.warnings
            + self.run_warnings
            + tuple(
                f"The {name.lower()} zone is not safe: landslides that the model had not seen are denser in it "
                "than on average ground."
                for name in unsafe["zone"]
            )
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row for each zone from the top down, with shares in percent. The areas are those of the GeoTIFF.

        `pc` is a zone's share of the searched ground and `pl` its share of the landslides, both counting a mapped
        landslide to the zone beneath it; `ld` is `pl` over `pc`. With a test area, `pc` is of that, and only the
        fitted landslides are set against the mapped area.
        """
        zoning, scored = self.zoning, [zone.code for zone in self.scored_zones]
        zones = [*reversed(self.scored_zones), *self.zones[len(scored) :]]

        def percent(tally: tuple[float, ...]) -> pd.Series:
            kept = pd.Series(tally)[scored]
            return 100 * kept / kept.sum()

        cells = pd.Series(zoning.cells)[[zone.code for zone in zones]]
        table = pd.DataFrame({"zone": [zone.name for zone in zones]}, cells.index)
        table["lowest_score"] = pd.Series((0.0, *self.breaks), scored)
        table["area_km2"] = cells * self.grid.cell_m**2 / 1e6
        table["area_share"] = 100 * cells / cells.sum()
        table["pc"] = percent(zoning.tested_cells)
        for part, tally, ground in (
            ("held_out", zoning.held_out, zoning.tested_cells),
            ("fitted", zoning.fitted, zoning.searched_cells),
        ):
            table[f"pl_{part}"] = percent(tally)
            table[f"ld_{part}"] = table[f"pl_{part}"] / percent(ground).replace(0, np.nan)
        return table.reset_index(drop=True)

    @property
    def headline(self) -> str:
        """A sentence on how much of the ground and of the landslides the high zones hold. Empty without zones."""
        if not self.breaks:
            return ""
        high, zoning = self.table.iloc[: len(self.high_zones)], self.zoning
        ground = "searched area" if zoning.tested_cells == zoning.searched_cells else "test area"
        ground += ", not counting plains and water," * zoning.omits_plains
        names = " and ".join(zone.name for zone in self.high_zones).capitalize()
        return (
            f"{self.few_landslides} {names} ground is {high['pc'].sum():.0f}% of "
            f"the {ground} and holds {high['pl_held_out'].sum():.0f}% of the landslides that the model had "
            "not seen."
        ).lstrip()

    @property
    def scale_note(self) -> str:
        """A sentence on the largest scale at which the map may be used."""
        return (
            f"Do not enlarge the map beyond a scale of 1:{self.largest_scale:,}. It does not replace a site "
            "investigation."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """The headline, what the map is on, the notes on how the zones were cut, and the scale limit."""
        return *filter(None, [self.headline]), self.score_note, *self.zoning_notes, self.scale_note

    @property
    def zoning_notes(self) -> tuple[str, ...]:
        """Sentences on the test, the method, zones that were left out, and what merging small patches changed."""
        zoning, notes = self.zoning, list(self.test_notes)
        if self.breaks and zoning.method != "landslides_captured":
            notes.append(
                "These zones are cut by score alone, not by the landslides that they hold, so they change with the "
                "model and with the ratio of non-landslides to landslides in training."
            )
        if zoning.unsupported:
            lowest = self.scored_zones[0].name.lower()
            notes.append(
                f"No ground is rated below {lowest}: {sum(zoning.held_out):,.0f} held-out landslides are too few to "
                "show that any ground is safer than that."
            )
        if zoning.merges_patches:
            ground, min_m2 = sum(zoning.cells[1:]), zoning.min_cells * self.grid.cell_m**2
            notes.append(
                f"Patches under {min_m2:,.0f} m² were merged with their neighbours or enlarged. This put "
                f"{zoning.raised_cells / ground:.1%} of the ground in a higher zone than its score gives, and "
                f"{zoning.lowered_cells / ground:.1%} one zone lower."
            )
        return tuple(notes)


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
