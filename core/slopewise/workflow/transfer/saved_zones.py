"""Zoning another area by a saved run's breaks. Breaks chosen on the new scores would rate part of any area high."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.arrays import Ids, Values
from slopewise.geodata.writing import write_table
from slopewise.mapping.zones.choose_breaks import ZoningLandslides, fit_zone_rule, zone_rule_from_scores
from slopewise.mapping.zones.cut_scores import (
    ZoneRule,
    apply_zone_rule,
    count_cells_by_zone,
    write_zone_raster,
    zone_codes,
)
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.mapping.zones.write_zones import ZoningLayers
from slopewise.study.records import open_arrays
from slopewise.study.runs import reading
from slopewise.study.runs.migration import zones_for_method_version
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.zones import read_zones_record

SCORES_TABLE = "scores.csv"


@dataclass(frozen=True)
class ZoneTransfer:
    """The zoning of another area by the run in `folder`.

    The run was zoned by `run_settings`, and the target study has `target_settings`.
    """

    folder: Path
    run: Run
    run_settings: ZoneSettings
    target_settings: ZoneSettings

    @property
    def settings(self) -> ZoneSettings:
        """The target study's zone settings, or the run's if the study leaves them at their defaults."""
        if self.target_settings.classification_key == ZoneSettings().classification_key:
            return self.run_settings
        return zones_for_method_version(self.run.method, self.target_settings)

    def write_map(
        self, out: Path, layers: ZoningLayers, tags: dict[str, str]
    ) -> tuple[pd.DataFrame, ZoneRule]:
        """Write the zones of the scores in `out` beside them. Return each zone's area, and the rule."""
        grid, rule = layers.grid, self._rule(layers.min_cells(self.settings))
        codes = apply_zone_rule(rule, out / reading.SUSCEPTIBILITY_FILE, grid, layers.mask_strips())
        cells = count_cells_by_zone(codes)
        zones = rule.zones_present(cells)
        write_zone_raster(out / reading.ZONES_FILE, grid, codes, zones, tags)
        area_km2 = cells[[zone.code for zone in zones]] * grid.cell_m**2 / 1e6
        table = pd.DataFrame({"zone": [zone.name for zone in zones], "area_km2": area_km2})
        return table.assign(area_share=100 * area_km2 / area_km2.sum()), rule

    def write_table(self, out: Path, rows: Ids, scores: Values) -> tuple[pd.DataFrame, ZoneRule]:
        """Write each sample's score and zone. Return the number of samples in each zone, and the rule.

        Samples are listed by their row in the user's table, since some rows may have been dropped.
        """
        rule = self._rule(min_cells=1)
        names = {zone.code: zone.name for zone in rule.scored_zones}
        zones = pd.Series(zone_codes(scores, rule.breaks), name="zone").map(names)
        table = pd.DataFrame({"row": rows + 1, "score": scores, "zone": zones})
        write_table(out / SCORES_TABLE, table)
        return zones.value_counts().reindex(names.values(), fill_value=0).reset_index(name="samples"), rule

    def _rule(self, min_cells: int) -> ZoneRule:
        """Return the run's stored rule if it fits the settings, or else choose one on the run's own area."""
        grid, settings = self.run.grid, self.settings
        if grid and settings.classification_key == self.run_settings.classification_key:
            stored = read_zones_record(self.folder).zoning
            if stored.min_cells == min_cells:
                return stored
        with open_arrays(self.folder / reading.HELD_OUT_FILE) as saved:
            scores, landslides, xy = saved["score"], saved["landslides"], saved["xy"]
        is_landslide = landslides > 0
        cells = grid.cells_at(xy[is_landslide]) if grid else np.full(is_landslide.sum(), -1)
        samples = ZoningLandslides(
            cells, landslides[is_landslide], scores[is_landslide], self.run.scores.held_out.capture
        )
        if grid:
            return fit_zone_rule(
                self.folder / reading.SUSCEPTIBILITY_FILE, grid, samples, settings, min_cells
            )[0]
        return replace(
            zone_rule_from_scores(scores[np.isfinite(scores)], samples, settings), min_cells=min_cells
        )
