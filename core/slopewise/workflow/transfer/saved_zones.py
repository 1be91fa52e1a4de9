"""Zoning new scores by a saved run's breaks. Breaks found on them would put some of any ground in "high"."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.arrays import Ids, Values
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
    """The run in `folder` was zoned by `made_with`. A study that sets zones of its own has them in `asked`."""

    folder: Path
    run: Run
    run_settings: ZoneSettings
    target_settings: ZoneSettings

    @property
    def settings(self) -> ZoneSettings:
        if self.target_settings.classification_key == ZoneSettings().classification_key:
            return self.run_settings
        return zones_for_method_version(self.run.method, self.target_settings)

    def write_map(
        self, out: Path, ground: ZoningLayers, tags: dict[str, str]
    ) -> tuple[pd.DataFrame, ZoneRule]:
        grid, rule = ground.grid, self._rule(ground.min_cells(self.settings))
        codes = apply_zone_rule(rule, out / reading.SUSCEPTIBILITY_FILE, grid, ground.mask_strips())
        cells = count_cells_by_zone(codes)
        zones = rule.zones_present(cells)
        write_zone_raster(out / reading.ZONES_FILE, grid, codes, zones, tags)
        area_km2 = cells[[zone.code for zone in zones]] * grid.cell_m**2 / 1e6
        table = pd.DataFrame({"zone": [zone.name for zone in zones], "area_km2": area_km2})
        return table.assign(area_share=100 * area_km2 / area_km2.sum()), rule

    def write_table(self, out: Path, rows: Ids, scores: Values) -> tuple[pd.DataFrame, ZoneRule]:
        """Scores go by their row in the user's table, as some rows may have been dropped."""
        rule = self._rule(min_cells=1)
        names = {zone.code: zone.name for zone in rule.scored_zones}
        zones = pd.Series(zone_codes(scores, rule.breaks), name="zone").map(names)
        table = pd.DataFrame({"row": rows + 1, "score": scores, "zone": zones})
        reading.write_table(out / SCORES_TABLE, table)
        return zones.value_counts().reindex(names.values(), fill_value=0).reset_index(name="samples"), rule

    def _rule(self, min_cells: int) -> ZoneRule:
        """The stored one if it fits, or else chosen anew on the run's own ground, as the Map page would."""
        grid, settings = self.run.grid, self.settings
        if grid and settings.classification_key == self.run_settings.classification_key:
            stored = read_zones_record(self.folder).zoning
            if stored.min_cells == min_cells:
                return stored
        with open_arrays(self.folder / reading.HELD_OUT_FILE) as saved:
            scores, landslides, xy = saved["score"], saved["landslides"], saved["xy"]
        slides = landslides > 0
        cells = grid.cells_at(xy[slides]) if grid else np.full(slides.sum(), -1)
        evidence = ZoningLandslides(
            cells, landslides[slides], scores[slides], self.run.scores.held_out.capture
        )
        if grid:
            return fit_zone_rule(
                self.folder / reading.SUSCEPTIBILITY_FILE, grid, evidence, settings, min_cells
            )[0]
        return replace(
            zone_rule_from_scores(scores[np.isfinite(scores)], evidence, settings), min_cells=min_cells
        )
