"""The result of a scenario on a run's map: its rasters, its tables and its summary in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from slopewise.mapping import what_if
from slopewise.mapping.exposure.counting import count_by_zone
from slopewise.mapping.training_domain import ClassSupport
from slopewise.study.folder import Study
from slopewise.study.scenarios import Reclass, Scenario
from slopewise.text import join_names, pluralize
from slopewise.workflow.maps.exposure import ASSET_NOUNS, read_assets
from slopewise.workflow.maps.zones import ZonedMap

SCENARIO_CAVEAT = "This is a pattern in the data, not a causal forecast."
SCENARIO_NOTE = (
    "The model scores the changed ground like other ground that already has the new values. Every other factor is "
    "held as it is, even one that would change too in reality, as greenness does when a forest is cleared."
)


@dataclass(frozen=True)
class ScenarioStats:
    """The figures that are cached with a scenario's rasters."""

    touched: what_if.ScoreChangeStats
    moves: tuple[tuple[int, ...], ...]  # cells, by zone code before and after
    fold_changes: tuple[float, ...]  # the mean change of score by each fold's model
    beyond: dict[str, tuple[float, float, float]]  # by factor: m² past its training range, and that range
    classes: dict[str, tuple[ClassSupport, ...]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ScenarioResult:
    """A scenario's rasters, tables and summary. Its zones are cut by the same rule as those of `before`."""

    scenario: Scenario
    before: ZonedMap
    folder: Path
    stats: ScenarioStats

    @property
    def scores_path(self) -> Path:
        """The GeoTIFF of the scores after the changes."""
        return self.folder / what_if.SCORES

    @property
    def zones_path(self) -> Path:
        """The GeoTIFF of the zones after the changes, in the codes of `before`."""
        return self.folder / what_if.ZONES

    @property
    def difference_path(self) -> Path:
        """The GeoTIFF of the new scores less the old, which is NaN where nothing was scored again."""
        return self.folder / what_if.DIFFERENCE

    @property
    def states_path(self) -> Path:
        """The GeoTIFF of each cell's state: 0 unchanged, 1 changed, 2 beyond the training range, 3 no answer."""
        return self.folder / what_if.STATES

    @property
    def _moves_km2(self) -> np.ndarray:
        return np.array(self.stats.moves) * self.before.grid.cell_m**2 / 1e6

    @property
    def moved_up_km2(self) -> float:
        return float(np.triu(self._moves_km2).sum())

    @property
    def moved_down_km2(self) -> float:
        return float(np.tril(self._moves_km2).sum())

    @property
    def high_km2(self) -> tuple[float, float]:
        """The area of the high zones, before and after."""
        table = self.zone_table
        high = table[table["zone"].isin([zone.name for zone in self.before.high_zones])]
        return float(high["before_km2"].sum()), float(high["after_km2"].sum())

    @property
    def zone_table(self) -> pd.DataFrame:
        """Each zone's area before and after, and its change, in km²."""
        zones, moves = self.before.legend_zones, self._moves_km2
        codes = [zone.code for zone in zones]
        before = np.take(self.before.zoning.cells, codes) * self.before.grid.cell_m**2 / 1e6
        change = (moves.sum(axis=0) - moves.sum(axis=1))[codes]
        areas = {"before_km2": before, "after_km2": (before + change).clip(0), "change_km2": change}
        return pd.DataFrame({"zone": [zone.name for zone in zones], **areas})

    @property
    def transition_table(self) -> pd.DataFrame:
        """The area that moves between each pair of zones, the largest first."""
        names, moves = {zone.code: zone.name for zone in self.before.zones}, self._moves_km2
        rows = [(names[old], names[new], moves[old, new]) for old, new in np.argwhere(moves)]
        table = pd.DataFrame(rows, columns=["from_zone", "to_zone", "moved_km2"])
        return table.sort_values("moved_km2", ascending=False, ignore_index=True)

    @property
    def is_significant(self) -> bool:
        """Whether the mean change of score differs from zero, at 95% confidence.

        The folds' models share most of their samples, so they agree on flukes too. Their spread is therefore
        widened as in the delete-a-group jackknife.
        """
        folds, mean = self.stats.fold_changes, self.stats.touched.mean_change
        if len(folds) < 2 or self._folds_disagree:
            return False
        return bool(abs(mean) > stdtrit(len(folds) - 1, 0.975) * np.std(folds) * np.sqrt(len(folds) - 1))

    @property
    def _folds_disagree(self) -> bool:
        changes = *self.stats.fold_changes, self.stats.touched.mean_change
        return min(changes) < 0 < max(changes)

    @property
    def headline(self) -> str:
        """A sentence on how the area of the high zones changes."""
        if not self.stats.touched.area_m2:
            return "No score changes, so the map stays exactly as it is."
        before, after = self.high_km2
        moved = f"go from {_km2(before)} to {_km2(after)}"
        if _km2(before) == _km2(after):
            moved = f"stay at about {_km2(before)}"
        caveat = (
            "" if self.is_significant else ", but it is not sure whether they would really grow or shrink"
        )
        return f"The high zones {moved}{caveat}."

    @property
    def summary(self) -> tuple[str, ...]:
        """The headline, followed by the figures and notes behind it."""
        touched, folds = self.stats.touched, self.stats.fold_changes
        if not touched.area_m2:
            return self.headline, *self.stats.notes
        return (
            self.headline,
            f"{_km2(self.moved_up_km2)} moves to a higher zone and {_km2(self.moved_down_km2)} to a lower one.",
            f"The scenario touches {_km2(touched.area_m2 / 1e6)}, where the score changes by "
            f"{touched.mean_change:+.3f} on average. Models trained on parts of the data put that change between "
            f"{min(folds):+.3f} and {max(folds):+.3f}.",
            *(
                f"The model learnt about '{one.name}' from {format_support(one)}."
                for change in self.scenario.changes
                if isinstance(change, Reclass)
                for one in self.stats.classes[change.factor]
                if one.name == change.to
            ),
            *self.stats.notes,
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences on where the answer is weak or withheld."""
        touched, folds, warnings = self.stats.touched, self.stats.fold_changes, []
        if folds and not self.is_significant:
            if self._folds_disagree:
                why = "Models trained on different parts of the data disagree on whether the score rises or falls."
            elif len(folds) > 1:
                why = "The link with landslides is too weak in this data to tell the change from chance."
            else:
                why = "The run was tested on one split of the data, so the change cannot be told from chance."
            warnings.append(f"Do not rely on the direction of this change. {why}")
        if touched.beyond_range_m2:
            factors = join_names(
                f"{name.replace('_', ' ')} on {_km2(area_m2 / 1e6)} (it saw values from {low:,.4g} to {high:,.4g})"
                for name, (area_m2, low, high) in self.stats.beyond.items()
            )
            warnings.append(
                f"On {_km2(touched.beyond_range_m2 / 1e6)}, the new values lie outside those that the model learnt "
                f"from, so its scores there are unreliable: {factors}."
            )
        if touched.no_answer_m2:
            warnings.append(
                f"No answer for {_km2(touched.no_answer_m2 / 1e6)}, because it would fall in a class with too few "
                "training samples. That ground keeps its old score in every map and table."
            )
        return tuple(warnings)


def format_support(support: ClassSupport) -> str:
    """Say how many landslides and other samples a class had in training."""
    return f"{pluralize(support.landslides, 'landslide')} and {pluralize(support.non_landslides, 'other sample')}"


def exposure_change(study: Study, result: ScenarioResult) -> pd.DataFrame | None:
    """Tabulate each asset by zone as `<asset>_before`, `_after` and `_change`. Returns None if there are no assets."""
    if not study.settings.exposure.has_assets:
        return None
    before, zones = result.before, result.before.legend_zones
    assets, codes = read_assets(study, before.grid), [zone.code for zone in zones]
    districts = len(assets.districts.classes) if assets.districts else 0
    table = pd.DataFrame({"zone": [zone.name for zone in zones]})
    for name, asset in assets.by_name.items():
        old, new = (
            count_by_zone(asset, path, before.grid, districts).sum(axis=0)[codes]
            for path in (before.path, result.zones_path)
        )
        table[f"{name}_before"], table[f"{name}_after"], table[f"{name}_change"] = old, new, new - old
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
                if touched.area_m2
                else "No change",
                "rose_km2": result.moved_up_km2,
                "fell_km2": result.moved_down_km2,
                **{f"{asset}_change": new - old for asset, (old, new) in exposed.items()},
                "beyond_range_km2": touched.beyond_range_m2 / 1e6,
                "no_answer_km2": touched.no_answer_m2 / 1e6,
            }
        )
    return pd.DataFrame(rows)


def _km2(area_km2: float) -> str:
    return f"{area_km2:,.1f} km²" if area_km2 >= 10 else f"{area_km2:.2g} km²"
