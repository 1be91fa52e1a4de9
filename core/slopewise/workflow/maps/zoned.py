"""A run's maps: its scores, and its zones under the study's settings."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slopewise.errors import InputError
from slopewise.evaluation.curves import area_under
from slopewise.executor import Executor
from slopewise.geodata.cache import digest
from slopewise.geodata.grid import Grid
from slopewise.mapping.maps import write_susceptibility
from slopewise.mapping.scale import largest_scale
from slopewise.mapping.zones import LANDSLIDE, Zone
from slopewise.mapping.zoning import Evidence, Ground, Zoning, write_zones
from slopewise.progress import Reporter
from slopewise.study import results
from slopewise.study.folder import Study
from slopewise.study.migration import with_defaults_of
from slopewise.study.records import Record, open_arrays
from slopewise.study.results import Run
from slopewise.units.base import Values
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.earlier_runs import as_trained
from slopewise.workflow.layers import Layers
from slopewise.workflow.preparation import Prepared

if TYPE_CHECKING:  # redrawing zones needs no torch
    import torch

    from slopewise.workflow.trained import Trained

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
    scores: Path
    grid: Grid
    key: str
    largest_scale: int
    zoning: Zoning
    cautions: tuple[str, ...]
    few_landslides: str = ""

    @property
    def zones(self) -> tuple[Zone, ...]:
        """The scored zones, lowest first, then mapped landslides and plains if the map has any."""
        return self.zoning.zones

    @property
    def scored(self) -> tuple[Zone, ...]:
        return self.zoning.scored

    @property
    def high(self) -> tuple[Zone, ...]:
        """High and, where there is one, very high."""
        return tuple(zone for zone in self.scored if zone.name in ("High", "Very high"))

    @property
    def worst(self) -> tuple[Zone, ...]:
        """Where debris starts, and what stands is exposed."""
        return *self.high, LANDSLIDE

    @property
    def top_down(self) -> list[Zone]:
        """As legends list them: mapped landslides, the scored zones from the top, then plains."""
        listed = *reversed(self.scored), *self.zones[len(self.scored) :]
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
            + self.cautions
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
        zoning, scored = self.zoning, [zone.code for zone in self.scored]
        zones = [*reversed(self.scored), *self.zones[len(scored) :]]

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
    def finding(self) -> str:
        """What the high zones hold, as they are exported. A map with no zones has no finding."""
        if not self.breaks:
            return ""
        high, zoning = self.table.iloc[: len(self.high)], self.zoning
        ground = "searched area" if zoning.tested_cells == zoning.searched_cells else "test area"
        ground += ", plains and water aside," * zoning.omits_plains
        names = " and ".join(zone.name for zone in self.high).capitalize()
        return (
            f"{self.few_landslides} {names} ground is {high['pc'].sum():.0f}% of "
            f"the {ground} and holds {high['pl_held_out'].sum():.0f}% of the landslides that the model had "
            "not seen."
        ).lstrip()

    @property
    def scale_limit(self) -> str:
        return f"Use the map at 1:{self.largest_scale:,} or smaller. It does not replace a survey of a site."

    @property
    def notes(self) -> tuple[str, ...]:
        """The finding, how the zones were drawn, and the scale limit."""
        return *filter(None, [self.finding]), *self.drawing_notes, self.scale_limit

    @property
    def drawing_notes(self) -> tuple[str, ...]:
        zoning, notes = self.zoning, []
        if self.breaks and zoning.method != "landslides_captured":
            notes.append(
                "These zones are cut by score alone, so they move with the model and the sample ratio."
            )
        if zoning.unsupported:
            lowest = self.scored[0].name.lower()
            notes.append(
                f"No ground is rated below {lowest}: {sum(zoning.held_out):,.0f} held-out landslides are too few to "
                "vouch for a lower zone."
            )
        if zoning.merges:
            ground, min_m2 = sum(zoning.cells[1:]), zoning.min_cells * self.grid.cell_m**2
            notes.append(
                f"Patches under {min_m2:,.0f} m² were merged or grown: {zoning.raised_cells / ground:.1%} of "
                f"the ground rose, and {zoning.lowered_cells / ground:.1%} fell by one zone."
            )
        return tuple(notes)


def write_maps(
    trained: "Trained", folder: Path, device: "torch.device", report: Reporter, executor: Executor | None
) -> None:
    """Scores and zones, if the study's units have a place on a map."""
    prepared, scores = trained.prepared, folder / results.SUSCEPTIBILITY
    if prepared.mapped is None:
        return
    tags = map_tags(prepared.study, trained.name)
    write_susceptibility(
        scores, prepared.mapped, partial(trained.final.predict, device=device), tags, report, executor
    )
    _write_zones(folder, scores, prepared.study, trained.name, prepared, trained.held_out)


def zoned(study: Study, run: Run, prepared: Prepared) -> ZonedMap:
    """The run's zones under the study's `[zones]`, redrawn from its scores if it was made under others.

    A run on other data than the study has now keeps the zones that it was made with.
    """
    if run.grid is None:
        raise InputError(f"The run '{run.name}' is of a table of samples, which is scored but not mapped.")
    study = replace(study, settings=with_defaults_of(run.method, study.settings))
    own = folder = run.folder(study.results)
    scores, record, recipe = own / results.SUSCEPTIBILITY, read_record(own), _recipe(study, run.name)
    for path in scores, own / results.ZONES:
        if not path.is_file():
            raise InputError(f"The run '{run.name}' has lost its {path.name}. Put it back, or train again.")
    if record.recipe != recipe and not run.changes(study):

        def redraw(scratch: Path) -> None:
            scratch.mkdir()
            own_samples = as_trained(study, run, prepared)
            _write_zones(scratch, scores, study, run.name, own_samples, held_out_scores(study, run))

        folder = study.cache.file("zones", run_key(study, run), recipe, make=redraw, suffix="")
        record = read_record(folder)
    key = digest(run_key(study, run), record.recipe)
    return ZonedMap(
        folder / results.ZONES,
        scores,
        run.grid,
        key,
        record.scale,
        record.zoning,
        run.warnings,
        run.few_landslides,
    )


def run_key(study: Study, run: Run) -> str:
    """Names what is derived from a run, by its content: an exact copy shares it, and an edited one does not."""
    added_later = "importance.json", "protocol-*.json", "*.aux.xml"  # the last by a GIS that opens a map
    return digest(run.name, results.content_key(run.folder(study.results), *added_later))


def held_out_scores(study: Study, run: Run) -> Values:
    with open_arrays(run.folder(study.results) / results.HELD_OUT) as saved:
        return saved["score"]


def map_tags(study: Study, run_name: str) -> dict[str, str]:
    settings = study.settings
    about = {"STUDY": settings.name, "RUN": run_name, "TRIGGER": settings.trigger, "CREDIT": settings.credit}
    return {key: text for key, text in about.items() if text}


def ground_of(grid: Grid, layers: Layers | None, unit_map: UnitMap | None) -> tuple[Ground, int]:
    """The ground to zone, and the largest scale at which its map may be used."""
    ground = Ground(
        grid,
        layers.inventory.footprint if layers else None,
        layers.area if layers else None,
        unit_map.labels if unit_map else None,
        layers.test.area if layers and layers.test else None,
    )
    return ground, largest_scale(grid.cell_m, float(np.median(unit_map.area_m2)) if unit_map else None)


def _recipe(study: Study, run_name: str) -> str:
    """All that the zones GeoTIFF takes from the study's settings."""
    return digest(*study.settings.zones.cut, map_tags(study, run_name))


def read_record(folder: Path) -> _Record:
    return _Record.read(folder / _RECORD)


def _write_zones(
    folder: Path, scores: Path, study: Study, run_name: str, prepared: Prepared, held_out: Values
) -> None:
    grid, samples = prepared.grid, prepared.samples
    assert grid is not None and samples.sites.xy is not None
    ground, scale = ground_of(grid, prepared.layers, prepared.built.unit_map)
    ground = replace(ground, plains=prepared.plains)
    capture = np.mean(
        [
            area_under(held_out[rows], samples.landslides[rows], samples.area_m2[rows])
            for rows in prepared.folds.held_out_rows(samples)
        ]
    )
    rows, cells = samples.site_rows, grid.cells_at(samples.sites.xy)
    evidence = Evidence(cells, samples.sites.weight, held_out[rows], float(capture))
    tags = map_tags(study, run_name) | {"LARGEST_SCALE": f"1:{scale}"}
    zoning = write_zones(
        folder / results.ZONES, scores, ground, evidence, samples.trainable[rows], study.settings.zones, tags
    )
    _Record(recipe=_recipe(study, run_name), scale=scale, zoning=zoning).write(folder / _RECORD)
