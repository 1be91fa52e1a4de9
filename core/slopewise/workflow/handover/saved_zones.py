"""Zoning new scores as a saved run zoned its own."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.geodata.grid import Grid
from slopewise.mapping.scale import largest_scale
from slopewise.mapping.settings import ZoneSettings
from slopewise.mapping.zones import choose_breaks, scored_zones, zone_codes
from slopewise.mapping.zoning import MIN_CAPTURE, Evidence, Ground, write_zones
from slopewise.study import results
from slopewise.study.results import Run
from slopewise.units.base import Values
from slopewise.workflow.handover.other_ground import OtherGround
from slopewise.workflow.maps.zoned import read_record

SCORES_TABLE = "scores.csv"


@dataclass(frozen=True)
class SavedZones:
    """The run's own breaks and rules. Breaks found on the new scores would put some of any ground in "high"."""

    folder: Path
    run: Run
    settings: ZoneSettings

    def breaks(self) -> tuple[float, ...]:
        """A run on a table drew no map, so its breaks come from its held-out scores now."""
        if self.run.grid:
            return read_record(self.folder).zoning.breaks
        if self.run.scores.held_out.capture < MIN_CAPTURE:
            return ()
        with np.load(self.folder / results.HELD_OUT) as saved:
            tested = np.isfinite(saved["score"])
            scores = saved["score"][tested]
            return choose_breaks(self.settings, scores, scores, saved["landslides"][tested])

    def write_map(
        self, out: Path, ground: OtherGround, grid: Grid, tags: dict[str, str]
    ) -> tuple[pd.DataFrame, tuple[str, ...]]:
        breaks, layers, unit_map = self.breaks(), ground.layers, ground.built.unit_map
        scale = largest_scale(grid.cell_m, float(np.median(unit_map.area_m2)) if unit_map else None)
        zoning = write_zones(
            out / results.ZONES,
            out / results.SUSCEPTIBILITY,
            Ground(
                grid,
                layers.inventory.footprint if layers else None,
                None,
                unit_map.labels if unit_map else None,
            ),
            self._evidence(grid, ranks=bool(breaks)),
            replace(self.settings, method="typed", breaks=_rising(breaks)) if breaks else self.settings,
            tags | {"LARGEST_SCALE": f"1:{scale}"},
        )
        area_km2 = {zone.name: zoning.cells[zone.code] * grid.cell_m**2 / 1e6 for zone in zoning.zones}
        table = pd.DataFrame({"zone": list(area_km2), "area_km2": list(area_km2.values())})
        return table.assign(area_share=100 * table["area_km2"] / table["area_km2"].sum()), zoning.warnings

    def write_table(self, out: Path, scores: Values) -> pd.DataFrame:
        breaks = self.breaks()
        names = {zone.code: zone.name for zone in scored_zones(breaks)}
        table = pd.DataFrame({"sample": range(1, len(scores) + 1), "score": scores})
        table["zone"] = pd.Series(zone_codes(scores, breaks)).map(names)
        results.write_table(out / SCORES_TABLE, table)
        return table["zone"].value_counts().reindex(names.values(), fill_value=0).reset_index(name="samples")

    def _evidence(self, grid: Grid, ranks: bool) -> Evidence:
        """Those of the run's held-out landslides that lie here guard the merging of patches, as they did there."""
        with np.load(self.folder / results.HELD_OUT) as saved:
            slides = saved["landslides"] > 0
            is_near = self.run.grid is not None and self.run.grid.crs == grid.crs
            cells = grid.cells_at(saved["xy"][slides]) if is_near else np.full(slides.sum(), -1)
            capture = self.run.scores.held_out.capture
            return Evidence(
                cells,
                saved["landslides"][slides],
                saved["score"][slides],
                cells >= 0,
                max(capture, MIN_CAPTURE) if ranks else min(capture, np.nextafter(MIN_CAPTURE, 0)),
            )


def _rising(breaks: tuple[float, ...]) -> tuple[float, ...]:
    """Tied breaks parted by less than single precision, in which they are applied, can tell.

    >>> rising = _rising((0.0, 0.5, 0.5))
    >>> 0 < rising[0] and rising[1] < rising[2], np.float32(rising).tolist()
    (True, [0.0, 0.5, 0.5])
    """
    return tuple((np.clip(breaks, 1e-60, 1 - 1e-10) * (1 + 1e-12 * np.arange(len(breaks)))).tolist())
