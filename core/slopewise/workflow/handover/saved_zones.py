"""Zoning new scores by a saved run's breaks. Breaks found on them would put some of any ground in "high"."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.mapping.cutting import Rule, apply_rule, count_codes, write_codes
from slopewise.mapping.settings import ZoneSettings
from slopewise.mapping.zones import zone_codes
from slopewise.mapping.zoning import Evidence, Ground, choose_rule, rule_by_score
from slopewise.study import results
from slopewise.study.migration import zones_of
from slopewise.study.records import open_arrays
from slopewise.study.results import Run
from slopewise.units.base import Ids, Values
from slopewise.workflow.maps.zoned import read_record

SCORES_TABLE = "scores.csv"


@dataclass(frozen=True)
class SavedZones:
    """The run in `folder` was zoned by `made_with`. A study that sets zones of its own has them in `asked`."""

    folder: Path
    run: Run
    made_with: ZoneSettings
    asked: ZoneSettings

    @property
    def settings(self) -> ZoneSettings:
        if self.asked.cut == ZoneSettings().cut:
            return self.made_with
        return zones_of(self.run.method, self.asked)

    def write_map(self, out: Path, ground: Ground, tags: dict[str, str]) -> tuple[pd.DataFrame, Rule]:
        grid, rule = ground.grid, self._rule(ground.min_cells(self.settings))
        codes = apply_rule(rule, out / results.SUSCEPTIBILITY, grid, ground.marks())
        cells = count_codes(codes)
        zones = rule.zones_in(cells)
        write_codes(out / results.ZONES, grid, codes, zones, tags)
        area_km2 = cells[[zone.code for zone in zones]] * grid.cell_m**2 / 1e6
        table = pd.DataFrame({"zone": [zone.name for zone in zones], "area_km2": area_km2})
        return table.assign(area_share=100 * area_km2 / area_km2.sum()), rule

    def write_table(self, out: Path, rows: Ids, scores: Values) -> tuple[pd.DataFrame, Rule]:
        """Scores go by their row in the user's table, as some rows may have been dropped."""
        rule = self._rule(min_cells=1)
        names = {zone.code: zone.name for zone in rule.scored}
        zones = pd.Series(zone_codes(scores, rule.breaks), name="zone").map(names)
        table = pd.DataFrame({"row": rows + 1, "score": scores, "zone": zones})
        results.write_table(out / SCORES_TABLE, table)
        return zones.value_counts().reindex(names.values(), fill_value=0).reset_index(name="samples"), rule

    def _rule(self, min_cells: int) -> Rule:
        """The stored one if it fits, or else chosen anew on the run's own ground, as the Map page would."""
        grid, settings = self.run.grid, self.settings
        if grid and settings.cut == self.made_with.cut:
            stored = read_record(self.folder).zoning
            if stored.min_cells == min_cells:
                return stored
        with open_arrays(self.folder / results.HELD_OUT) as saved:
            scores, landslides, xy = saved["score"], saved["landslides"], saved["xy"]
        slides = landslides > 0
        cells = grid.cells_at(xy[slides]) if grid else np.full(slides.sum(), -1)
        evidence = Evidence(cells, landslides[slides], scores[slides], self.run.scores.held_out.capture)
        if grid:
            return choose_rule(self.folder / results.SUSCEPTIBILITY, grid, evidence, settings, min_cells)[0]
        return replace(rule_by_score(scores[np.isfinite(scores)], evidence, settings), min_cells=min_cells)
