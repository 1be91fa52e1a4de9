"""A run's zones as they are shown, with their table, warnings and notes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.geodata.grid import Grid
from slopewise.mapping.zones.definitions import LANDSLIDE, Zone
from slopewise.mapping.zones.write_zones import Zoning
from slopewise.units.unit_map import UnitMap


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
