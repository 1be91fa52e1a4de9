"""A run's zones under the study's settings. The cutting itself is in `slopewise.mapping.zones`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.evaluation.curves import weighted_auc
from slopewise.executor import Executor
from slopewise.geodata.grid import Grid
from slopewise.mapping.map_scale import largest_scale
from slopewise.mapping.susceptibility import write_susceptibility
from slopewise.mapping.zones.choose_breaks import ZoningLandslides
from slopewise.mapping.zones.definitions import LANDSLIDE, Zone
from slopewise.mapping.zones.write_zones import Zoning, ZoningLayers, write_zones
from slopewise.progress import Reporter, silent
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.records import Record, open_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.migration import settings_for_method_version
from slopewise.study.runs.reading import Run
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import prepare_for_run, restore_prepared

if TYPE_CHECKING:  # cutting the zones again needs no torch
    import torch

    from slopewise.workflow.runs.trained import TrainedRun

_RECORD_FILE = "zones.json"


class ZonesRecord(Record):
    """The contents of zones.json: a digest of the zone settings, the largest scale, and the rule with its tallies."""

    recipe: str
    scale: int
    zoning: Zoning


@dataclass(frozen=True)
class ZonedMap:
    """A run's zones: the GeoTIFF at `path`, cut from the scores at `scores_path`, with its table and notes.

    `key` changes whenever the content does. `largest_scale` is the denominator of the largest scale at which the
    map may be used. `few_landslides` is the run's note on a small inventory, if it has one.
    """

    path: Path
    scores_path: Path
    grid: Grid
    key: str
    largest_scale: int
    zoning: Zoning
    run_warnings: tuple[str, ...]
    few_landslides: str = ""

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
        """The headline, the notes on how the zones were cut, and the scale limit."""
        return *filter(None, [self.headline]), *self.zoning_notes, self.scale_note

    @property
    def zoning_notes(self) -> tuple[str, ...]:
        """Sentences on the method, on zones that were left out, and on what merging small patches changed."""
        zoning, notes = self.zoning, []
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
    """Cut a run's scores into zones, by the study's zone settings.

    Nothing is predicted or trained again, and the run's own files stay as they are.

    Parameters
    ----------
    study : Study, Path or str
        The study, or its file or folder. Pass ``study.changed(zones={...})`` to try other zones.
    run : Run or str
        A run in the study's results folder, or its name.
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    ZonedMap
        The `path` of the zones GeoTIFF, the zone `table`, the `breaks`, and the `warnings` and `notes` that
        belong with the map.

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
    return classify_zones(*open_mapped_run(study, run, report))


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


def write_maps(
    trained: "TrainedRun", folder: Path, device: "torch.device", report: Reporter, executor: Executor | None
) -> None:
    """Write a trained run's scores and zones to its folder, unless its samples are a table with no map."""
    prepared, scores = trained.prepared, folder / reading.SUSCEPTIBILITY_FILE
    if prepared.mapped_units is None:
        return
    tags = map_tags(prepared.study, trained.name)
    write_susceptibility(
        scores, prepared.mapped_units, partial(trained.final.predict, device=device), tags, report, executor
    )
    _write_zones(folder, scores, prepared.study, trained.name, prepared, trained.held_out)


def classify_zones(study: Study, run: Run, prepared: Prepared) -> ZonedMap:
    """Return a run's zones under the study's zone settings, cutting its scores again if it was made under others.

    A stale run keeps the zones that it was made with.
    """
    grid = _require_grid(run)
    study = replace(study, settings=settings_for_method_version(run.method, study.settings))
    run_folder = folder = run.folder(study.results)
    scores, record, recipe = (
        run_folder / reading.SUSCEPTIBILITY_FILE,
        read_zones_record(run_folder),
        _zone_settings_digest(study, run.name),
    )
    for path in scores, run_folder / reading.ZONES_FILE:
        if not path.is_file():
            raise InputError(f"The run '{run.name}' has lost its {path.name}. Put it back, or train again.")
    if record.recipe != recipe and not run.changes(study):

        def write_new_zones(scratch: Path) -> None:
            scratch.mkdir()
            run_prepared = restore_prepared(study, run, prepared)
            _write_zones(scratch, scores, study, run.name, run_prepared, read_held_out_scores(study, run))

        folder = study.cache.file("zones", run_cache_key(study, run), recipe, make=write_new_zones, suffix="")
        record = read_zones_record(folder)
    key = digest(run_cache_key(study, run), record.recipe)
    return ZonedMap(
        folder / reading.ZONES_FILE,
        scores,
        grid,
        key,
        record.scale,
        record.zoning,
        run.warnings,
        run.small_inventory_note,
    )


def run_cache_key(study: Study, run: Run) -> str:
    """Return a cache key for what is derived from a run. An exact copy shares the key, and an edited one does not."""
    added_later = "importance.json", "protocol-*.json", "*.aux.xml"  # the last by a GIS that opens a map
    return digest(run.name, reading.folder_digest(run.folder(study.results), *added_later))


def read_held_out_scores(study: Study, run: Run) -> Values:
    """Read each sample's score from the model that was not trained on it; NaN if it was never held out."""
    with open_arrays(run.folder(study.results) / reading.HELD_OUT_FILE) as saved:
        return saved["score"]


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


def _write_zones(
    folder: Path, scores: Path, study: Study, run_name: str, prepared: Prepared, held_out: Values
) -> None:
    """Choose zones on the held-out scores, and write their GeoTIFF and their record to a folder."""
    grid, samples = prepared.grid, prepared.samples
    assert grid is not None and samples.sites.xy is not None
    layers, scale = zoning_layers_and_scale(grid, prepared.layers, prepared.study_units.unit_map)
    layers = replace(layers, plains=prepared.plains)
    capture = np.mean(
        [
            weighted_auc(held_out[rows], samples.landslides[rows], samples.area_m2[rows])
            for rows in prepared.folds.held_out_masks(samples)
        ]
    )
    rows, cells = samples.site_rows, grid.cells_at(samples.sites.xy)
    landslides = ZoningLandslides(cells, samples.sites.weight, held_out[rows], float(capture))
    tags = map_tags(study, run_name) | {"LARGEST_SCALE": f"1:{scale}"}
    zoning = write_zones(
        folder / reading.ZONES_FILE,
        scores,
        layers,
        landslides,
        samples.trainable[rows],
        study.settings.zones,
        tags,
    )
    ZonesRecord(recipe=_zone_settings_digest(study, run_name), scale=scale, zoning=zoning).write(
        folder / _RECORD_FILE
    )
