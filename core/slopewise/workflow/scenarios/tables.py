"""The tables of scenarios' effect on exposure, and of several scenarios side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from slopewise.mapping.zones.definitions import ZONE_CODE_COUNT
from slopewise.study.folder import Study
from slopewise.workflow.maps.exposure import ASSET_NOUNS, read_assets
from slopewise.workflow.scenarios.result import ScenarioResult


def exposure_change(study: Study, result: ScenarioResult) -> pd.DataFrame | None:
    """Tabulate each asset by zone as `<asset>_before`, `_after` and `_change`. Returns None if there are no assets."""
    if not study.settings.exposure.has_assets:
        return None
    outcome, zones = result.outcome, result.before.legend_zones
    codes, table = [zone.code for zone in zones], pd.DataFrame({"zone": [zone.name for zone in zones]})
    for name, asset in read_assets(study, result.before.grid).by_name.items():
        old = np.bincount(outcome.today.zones.take(asset.cells), asset.amounts, ZONE_CODE_COUNT)[codes]
        moved = outcome.moved_amounts(asset)
        change = (moved.sum(axis=0) - moved.sum(axis=1))[codes]
        table[f"{name}_before"], table[f"{name}_after"] = old, (old + change).clip(0)
        table[f"{name}_change"] = change
    return table


def exposed_before_and_after(
    result: ScenarioResult, change: pd.DataFrame | None
) -> dict[str, tuple[float, float]]:
    """Return each asset's amount in the high zones and on mapped landslides, before and after."""
    if change is None:
        return {}
    exposed = change[change["zone"].isin([zone.name for zone in result.before.exposed_zones])]
    return {
        asset: (exposed[f"{asset}_before"].sum(), exposed[f"{asset}_after"].sum())
        for asset in ASSET_NOUNS
        if f"{asset}_before" in exposed
    }


def compare_scenarios(study: Study, results: Sequence[ScenarioResult]) -> pd.DataFrame:
    """Tabulate the scenarios, one in each row. `<asset>_change` is the change in the exposed amount."""
    rows: list[Mapping[str, object]] = []
    for result in results:
        touched, (before, after) = result.stats.touched, result.high_km2
        exposed = exposed_before_and_after(result, exposure_change(study, result))
        rows.append(
            {
                "scenario": result.scenario.name,
                "high_km2": after,
                "change_km2": after - before,
                "direction": ("Firm" if result.is_significant else "Not sure")
                if touched.largest_change
                else "No change",
                "rose_km2": result.moved_up_km2,
                "fell_km2": result.moved_down_km2,
                **{f"{asset}_change": new - old for asset, (old, new) in exposed.items()},
                "beyond_range_km2": touched.beyond_range_m2 / 1e6,
                "no_answer_km2": touched.no_answer_m2 / 1e6,
            }
        )
    return pd.DataFrame(rows)
