"""A run's maps: its scores, and its zones under the study's settings."""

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
from slopewise.progress import Reporter
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.records import Record, open_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.migration import settings_for_method_version
from slopewise.study.runs.reading import Run
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared

if TYPE_CHECKING:  # redrawing zones needs no torch
    import torch

    from slopewise.workflow.runs.trained import TrainedRun

_RECORD = "zones.json"


class _Record(Record):
    recipe: str
    scale: int
    zoning: Zoning


@dataclass(frozen=True)
class ZonedMap:
    """The zones GeoTIFF at `path`, cut from the scores at `scores`. `key` changes whenever its content does.

    `largest_scale` is the denominator of the largest scale at which the map may be used. `cautions` are the run's.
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
        """High and, where there is one, very high."""
        return tuple(zone for zone in self.scored_zones if zone.name in ("High", "Very high"))

    @property
    def exposed_zones(self) -> tuple[Zone, ...]:
        """Where debris starts, and what stands is exposed."""
        return *self.high_zones, LANDSLIDE

    @property
    def legend_zones(self) -> list[Zone]:
        """As legends list them: mapped landslides, the scored zones from the top, then plains."""
        listed = *reversed(self.scored_zones), *self.zones[len(self.scored_zones) :]
        return sorted(listed, key=lambda zone: zone != LANDSLIDE)

    @property
    def breaks(self) -> tuple[float, ...]:
        """The lowest scores of zones 2 and up. A run that cannot rank the ground has none; see `warnings`."""
        return self.zoning.breaks

    @property
    def warnings(self) -> tuple[str, ...]:
        """All that speaks against the map, and so goes wherever it does."""
        table = self.table
        unsafe = table[table["zone"].isin(("Low", "Very low")) & (table["ld_held_out"] > 1)]
        return (
            self.zoning.warnings
            + self.run_warnings
            + tuple(
                f"The {name.lower()} zone is not safe: held-out landslides are denser in it than on the average ground."
                for name in unsafe["zone"]
            )
        )

    @property
    def table(self) -> pd.DataFrame:
        """From the top zone down, with shares in percent. The areas are those of the GeoTIFF.

        `pc` is a zone's share of the searched ground and `pl` its share of the landslides, both counting a
        mapped landslide to the zone beneath it; `ld` is `pl` over `pc`. With a test area, `pc` is of that,
        and only the fitted landslides are set against the mapped area.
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
        """What the high zones hold, as they are exported. A map with no zones has no finding."""
        if not self.breaks:
            return ""
        high, zoning = self.table.iloc[: len(self.high_zones)], self.zoning
        ground = "searched area" if zoning.tested_cells == zoning.searched_cells else "test area"
        ground += ", plains and water aside," * zoning.omits_plains
        names = " and ".join(zone.name for zone in self.high_zones).capitalize()
        return (
            f"{self.few_landslides} {names} ground is {high['pc'].sum():.0f}% of "
            f"the {ground} and holds {high['pl_held_out'].sum():.0f}% of the landslides that the model had "
            "not seen."
        ).lstrip()

    @property
    def scale_note(self) -> str:
        return f"Use the map at 1:{self.largest_scale:,} or smaller. It does not replace a survey of a site."

    @property
    def notes(self) -> tuple[str, ...]:
        """The finding, how the zones were drawn, and the scale limit."""
        return *filter(None, [self.headline]), *self.zoning_notes, self.scale_note

    @property
    def zoning_notes(self) -> tuple[str, ...]:
        zoning, notes = self.zoning, []
        if self.breaks and zoning.method != "landslides_captured":
            notes.append(
                "These zones are cut by score alone, so they move with the model and the sample ratio."
            )
        if zoning.unsupported:
            lowest = self.scored_zones[0].name.lower()
            notes.append(
                f"No ground is rated below {lowest}: {sum(zoning.held_out):,.0f} held-out landslides are too few to "
                "vouch for a lower zone."
            )
        if zoning.merges_patches:
            ground, min_m2 = sum(zoning.cells[1:]), zoning.min_cells * self.grid.cell_m**2
            notes.append(
                f"Patches under {min_m2:,.0f} m² were merged or grown: {zoning.raised_cells / ground:.1%} of "
                f"the ground rose, and {zoning.lowered_cells / ground:.1%} fell by one zone."
            )
        return tuple(notes)


def write_maps(
    trained: "TrainedRun", folder: Path, device: "torch.device", report: Reporter, executor: Executor | None
) -> None:
    """Scores and zones, if the study's units have a place on a map."""
    prepared, scores = trained.prepared, folder / reading.SUSCEPTIBILITY_FILE
    if prepared.mapped_units is None:
        return
    tags = map_tags(prepared.study, trained.name)
    write_susceptibility(
        scores, prepared.mapped_units, partial(trained.final.predict, device=device), tags, report, executor
    )
    _write_zones(folder, scores, prepared.study, trained.name, prepared, trained.held_out)


def classify_zones(study: Study, run: Run, prepared: Prepared) -> ZonedMap:
    """The run's zones under the study's `[zones]`, redrawn from its scores if it was made under others.

    A run on other data than the study has now keeps the zones that it was made with.
    """
    if run.grid is None:
        raise InputError(f"The run '{run.name}' is of a table of samples, which is scored but not mapped.")
    study = replace(study, settings=settings_for_method_version(run.method, study.settings))
    own = folder = run.folder(study.results)
    scores, record, recipe = (
        own / reading.SUSCEPTIBILITY_FILE,
        read_zones_record(own),
        _recipe(study, run.name),
    )
    for path in scores, own / reading.ZONES_FILE:
        if not path.is_file():
            raise InputError(f"The run '{run.name}' has lost its {path.name}. Put it back, or train again.")
    if record.recipe != recipe and not run.changes(study):

        def redraw(scratch: Path) -> None:
            scratch.mkdir()
            own_samples = restore_prepared(study, run, prepared)
            _write_zones(scratch, scores, study, run.name, own_samples, read_held_out_scores(study, run))

        folder = study.cache.file("zones", run_cache_key(study, run), recipe, make=redraw, suffix="")
        record = read_zones_record(folder)
    key = digest(run_cache_key(study, run), record.recipe)
    return ZonedMap(
        folder / reading.ZONES_FILE,
        scores,
        run.grid,
        key,
        record.scale,
        record.zoning,
        run.warnings,
        run.small_inventory_note,
    )


def run_cache_key(study: Study, run: Run) -> str:
    """Names what is derived from a run, by its content: an exact copy shares it, and an edited one does not."""
    added_later = "importance.json", "protocol-*.json", "*.aux.xml"  # the last by a GIS that opens a map
    return digest(run.name, reading.folder_digest(run.folder(study.results), *added_later))


def read_held_out_scores(study: Study, run: Run) -> Values:
    with open_arrays(run.folder(study.results) / reading.HELD_OUT_FILE) as saved:
        return saved["score"]


def map_tags(study: Study, run_name: str) -> dict[str, str]:
    settings = study.settings
    about = {"STUDY": settings.name, "RUN": run_name, "TRIGGER": settings.trigger, "CREDIT": settings.credit}
    return {key: text for key, text in about.items() if text}


def zoning_layers_and_scale(
    grid: Grid, layers: AlignedLayers | None, unit_map: UnitMap | None
) -> tuple[ZoningLayers, int]:
    """The ground to zone, and the largest scale at which its map may be used."""
    ground = ZoningLayers(
        grid,
        layers.inventory.footprint if layers else None,
        layers.searched_area if layers else None,
        unit_map.labels if unit_map else None,
        layers.test.searched_area if layers and layers.test else None,
    )
    return ground, largest_scale(grid.cell_m, float(np.median(unit_map.area_m2)) if unit_map else None)


def _recipe(study: Study, run_name: str) -> str:
    """All that the zones GeoTIFF takes from the study's settings."""
    return digest(*study.settings.zones.classification_key, map_tags(study, run_name))


def read_zones_record(folder: Path) -> _Record:
    return _Record.read(folder / _RECORD)


def _write_zones(
    folder: Path, scores: Path, study: Study, run_name: str, prepared: Prepared, held_out: Values
) -> None:
    grid, samples = prepared.grid, prepared.samples
    assert grid is not None and samples.sites.xy is not None
    ground, scale = zoning_layers_and_scale(grid, prepared.layers, prepared.study_units.unit_map)
    ground = replace(ground, plains=prepared.plains)
    capture = np.mean(
        [
            weighted_auc(held_out[rows], samples.landslides[rows], samples.area_m2[rows])
            for rows in prepared.folds.held_out_masks(samples)
        ]
    )
    rows, cells = samples.site_rows, grid.cells_at(samples.sites.xy)
    evidence = ZoningLandslides(cells, samples.sites.weight, held_out[rows], float(capture))
    tags = map_tags(study, run_name) | {"LARGEST_SCALE": f"1:{scale}"}
    zoning = write_zones(
        folder / reading.ZONES_FILE,
        scores,
        ground,
        evidence,
        samples.trainable[rows],
        study.settings.zones,
        tags,
    )
    _Record(recipe=_recipe(study, run_name), scale=scale, zoning=zoning).write(folder / _RECORD)
