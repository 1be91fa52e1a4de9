"""The result of a scenario on a run's map: its rasters, its tables and its summary in words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window
from scipy.special import stdtrit

from slopewise.geodata.crs import WGS84, transform_points
from slopewise.geodata.layer import write_layer
from slopewise.mapping.exposure.counting import Asset
from slopewise.mapping.training_domain import ClassSupport
from slopewise.mapping.what_if import (
    MOVED_DOWN,
    MOVED_UP,
    NO_ANSWER,
    OUT_OF_RANGE,
    Bounds,
    CellMask,
    replace_values,
    spanning_rows,
)
from slopewise.mapping.zones.cut_scores import Codes
from slopewise.mapping.zones.definitions import ZONE_CODE_COUNT, hex_to_rgba
from slopewise.study.folder import Study
from slopewise.study.scenarios import AddRoad, DesignDem, Reclass, Scenario
from slopewise.text import join_names, pluralize
from slopewise.workflow.maps.exposure import read_assets
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.scenarios.headline import Ground, Move, format_km2, write_headline
from slopewise.workflow.scenarios.outcome import SCORE_ROUNDING, Outcome, ScoreChangeStats

SCENARIO_CAVEAT = "This is a pattern in the data, not a causal forecast."
SCENARIO_NOTE = (
    "The model scores the changed ground like other ground that already has the new values. Every other factor is "
    "held as it is, even one that would change too in reality, as greenness does when a forest is cleared."
)
STATE_WARNINGS = {OUT_OF_RANGE: "Values unlike those in training", NO_ANSWER: "No answer"}

_HEADLINE_ASSETS = "buildings", "people", "roads_km"  # the first that the study has
_NAMED_FACTORS = 3  # of those that leave their training range, the largest areas first


@dataclass(frozen=True)
class ScenarioStats:
    """A scenario's figures."""

    touched: ScoreChangeStats
    moves: tuple[tuple[int, ...], ...]  # cells, by zone code before and after
    beyond: dict[str, tuple[float, float, float]]  # by factor: m² past its training range, and that range
    classes: dict[str, tuple[ClassSupport, ...]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ScenarioResult:
    """A scenario's rasters, tables and summary. Its zones are cut by the same rule as those of `before`.

    Each raster is written, and each table counted, when it is first asked for. `key` changes whenever the rasters do.
    """

    study: Study
    scenario: Scenario
    before: ZonedMap
    key: str
    outcome: Outcome

    @property
    def scores_path(self) -> Path:
        """The GeoTIFF of the scores after the changes."""
        today = self.outcome.today.scores
        return self._write_scores("scores", lambda rows, new: replace_values(today[rows], new))

    @property
    def difference_path(self) -> Path:
        """The GeoTIFF of the new scores less the old, which is NaN where nothing was scored again."""
        return self._write_scores("difference", lambda rows, new: new - self.outcome.today.scores[rows])

    @property
    def zones_path(self) -> Path:
        """The GeoTIFF of the zones after the changes, in the codes of `before`."""

        def describe(dataset: Any) -> None:
            with rasterio.open(self.before.path) as today:
                dataset.update_tags(**today.tags(), SCENARIO="A what-if, not the ground as it is")
            dataset.write_colormap(1, {zone.code: hex_to_rgba(zone.colour) for zone in self.before.zones})

        return self._write_codes("zones", self.outcome.zones, self.outcome.today.zones, describe)

    @property
    def moves_path(self) -> Path:
        """The GeoTIFF of how each cell's zone moves: 0 not at all, 1 up, 2 down."""

        def moves(rows: slice) -> Codes:
            before, after = self.outcome.today.zones[rows], self.outcome.zones(rows)
            return (after > before) * np.uint8(MOVED_UP) + (after < before) * np.uint8(MOVED_DOWN)

        return self._write_codes("moves", moves)

    @property
    def states_path(self) -> Path:
        """The GeoTIFF of each cell's state: 0 unchanged, 1 changed, 2 beyond the training range, 3 no answer."""
        return self._write_codes(
            "states", lambda rows: self.outcome.rescoring.paint_states(self.outcome.today, rows)
        )

    def _write_scores(self, name: str, paint: Callable[[slice, NDArray[Any]], NDArray[Any]]) -> Path:
        grid = self.before.grid
        strips = ((rows, paint(rows, self.outcome.new_scores(rows))) for rows in grid.strips())
        return self.study.cache.file(
            "scenario", name, self.key, make=lambda path: write_layer(path, grid, strips)
        )

    def _write_codes(
        self,
        name: str,
        paint: Callable[[slice], Codes],
        elsewhere: Codes | None = None,
        describe: Callable[[Any], None] | None = None,
    ) -> Path:
        """Write a raster of codes, uncompressed, since compressing it would take longer than the scenario."""
        grid, rows = self.before.grid, self.outcome.rows

        def write(path: Path) -> None:
            codes = np.zeros(grid.shape, np.uint8) if elsewhere is None else elsewhere.copy()
            codes[rows] = paint(rows)
            with rasterio.open(
                path, "w", "GTiff", count=1, dtype="uint8", nodata=0, **grid.profile
            ) as dataset:
                if describe:
                    describe(dataset)
                dataset.write(codes[None], window=Window(0, 0, grid.width, grid.height))

        return self.study.cache.file("scenario", name, self.key, make=write)

    @cached_property
    def stats(self) -> ScenarioStats:
        """The figures behind the summary."""
        outcome, domain, cell_m2 = self.outcome, self.outcome.domain, self.before.grid.cell_m**2
        beyond = {
            factor.name: (np.count_nonzero(cells.inside) * cell_m2, float(low), float(high))
            for factor, low, high in zip(domain.factors, domain.lowest, domain.highest, strict=True)
            if (cells := outcome.rescoring.beyond.get(factor.name))
        }
        return ScenarioStats(
            outcome.touched,
            tuple(map(tuple, outcome.moved_cells.tolist())),
            dict(sorted(beyond.items(), key=lambda item: -item[1][0])),
            domain.class_support,
            outcome.notes,
        )

    @property
    def outline(self) -> shapely.Geometry | None:
        """The outlines of the scenario's areas and earthworks, and its new roads, in the grid's CRS."""
        return shapely.GeometryCollection(list(self.outcome.shapes)) if self.outcome.shapes else None

    @cached_property
    def changed_bounds(self) -> Bounds | None:
        """The extent of the cells whose score or state may differ from today's, or None if there are none."""
        outcome, rows = self.outcome, self.outcome.rows
        if rows.start == rows.stop:
            return None
        cells = np.isfinite(outcome.new_scores(rows)) | outcome.rescoring.withheld.read(rows)
        return CellMask(rows, cells).bounds(self.before.grid)

    @property
    def bounds(self) -> Bounds:
        """The extent of the ground that the scenario is about: its outline and the units that it cuts, or the map."""
        grid, outline, scope = self.before.grid, self.outline, self._scope
        if scope == "map" or outline is None:
            return grid.bounds
        boxes = np.array([outline.bounds, *filter(None, [self.changed_bounds] * (scope == "chosen"))])
        west, south = boxes[:, :2].min(axis=0).clip(grid.bounds[:2], grid.bounds[2:]).tolist()
        east, north = boxes[:, 2:].max(axis=0).clip(grid.bounds[:2], grid.bounds[2:]).tolist()
        return west, south, east, north

    def describe_place(self, x: float, y: float) -> list[tuple[str, str]]:
        """Return the zone and the score at a place before and after, and any warning, as labelled lines."""
        outcome, today = self.outcome, self.outcome.today
        (cell,) = today.grid.cells_at([[x, y]]).tolist()
        if cell < 0:
            return [("Before", "Not mapped"), ("After", "Not mapped")]
        row, column = divmod(cell, today.grid.width)
        rows, names, lines = slice(row, row + 1), {zone.code: zone.name for zone in self.before.zones}, []
        for when, zones, scores in (
            ("Before", today.zones[rows], today.scores[rows]),
            ("After", outcome.zones(rows), replace_values(today.scores[rows], outcome.new_scores(rows))),
        ):
            zone, score = names.get(int(zones[0, column]), "Not mapped"), scores[0, column]
            lines.append((when, zone if np.isnan(score) else f"{zone}, {score:.3f}"))
        warning = STATE_WARNINGS.get(int(outcome.rescoring.paint_states(today, rows)[0, column]))
        return [*lines, ("Warning", warning)] if warning else lines

    @property
    def _moves_km2(self) -> np.ndarray:
        return self.outcome.moved_cells * self.before.grid.cell_m**2 / 1e6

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

    @cached_property
    def changed_units(self) -> pd.DataFrame:
        """A row for each unit whose score changes, with a point inside it. It is empty on a map of cells.

        Those that move up come first, then those that move down, each by the size of their change. `changed_share`
        is the percentage of the unit that the scenario changes, and an asset's column is all that the unit holds.
        """
        outcome, today, unit_map = self.outcome, self.outcome.today, self.before.unit_map
        if unit_map is None:
            return pd.DataFrame(columns=["unit", "zone_before", "zone_after", "score_before", "score_after"])
        before, after = (codes.astype(int) for codes in outcome.unit_zones)
        change = np.abs(outcome.rescoring.scores - today.unit_scores)
        units = np.flatnonzero(change > SCORE_ROUNDING)
        units = units[np.lexsort((-change[units], (before == after)[units], (after <= before)[units]))]
        names = np.full(ZONE_CODE_COUNT, "", object)
        names[[zone.code for zone in self.before.zones]] = [zone.name for zone in self.before.zones]
        changed_cells = today.count_by_unit(outcome.rescoring.changed)
        table = pd.DataFrame(
            {
                "unit": units,
                "zone_before": names[before[units]],
                "zone_after": names[after[units]],
                "score_before": today.unit_scores[units],
                "score_after": outcome.rescoring.scores[units],
                "changed_share": 100 * changed_cells[units] / today.unit_cells[units],
            }
        )
        for name, asset in self._assets.items():
            part = asset.row_slice(outcome.rows, today.grid)
            numbers = today.unit_numbers().take(asset.cells[part])
            amounts = np.bincount(numbers, asset.amounts[part], len(change))[units]
            table[name] = amounts.astype(np.int64 if name == "buildings" else np.float64)
        xy = unit_map.centres[units - 1]
        table["x"], table["y"] = xy.T
        if today.grid.crs:
            table["latitude"], table["longitude"] = transform_points(xy, today.grid.crs, WGS84).T[::-1]
        return table

    @cached_property
    def _assets(self) -> dict[str, Asset]:
        has_assets = self.study.settings.exposure.has_assets
        return read_assets(self.study, self.before.grid).by_name if has_assets else {}

    @property
    def is_significant(self) -> bool:
        """Whether the mean change of score differs from zero, at 95% confidence.

        The folds' models share most of their samples, so they agree on flukes too. Their spread is therefore
        widened as in the delete-a-group jackknife.
        """
        folds, mean = self.outcome.fold_changes, self.stats.touched.mean_change
        if len(folds) < 2 or self._folds_disagree:
            return False
        return bool(abs(mean) > stdtrit(len(folds) - 1, 0.975) * np.std(folds) * np.sqrt(len(folds) - 1))

    @property
    def _folds_disagree(self) -> bool:
        changes = *self.outcome.fold_changes, self.stats.touched.mean_change
        return min(changes) < 0 < max(changes)

    @cached_property
    def headline(self) -> str:
        """A sentence on how much of the chosen ground changes zone, and what stands on it."""
        outcome = self.outcome
        if not outcome.touched.largest_change:
            return "No score changes, so the map stays exactly as it is."
        steps = np.subtract.outer(range(ZONE_CODE_COUNT), range(ZONE_CODE_COUNT)).T  # after less before
        moved, direction = self._moves_km2, outcome.touched.mean_change
        if self.before.unit_map:
            moved = np.zeros_like(moved)
            np.add.at(moved, outcome.unit_zones, 1)
            direction = float(np.nansum(outcome.rescoring.scores - outcome.today.unit_scores))
        asset = next((name for name in _HEADLINE_ASSETS if name in self._assets), None)
        amounts = outcome.moved_amounts(self._assets[asset]) if asset else np.zeros_like(moved)
        up, down = (
            Move(moved[way].sum(), int(np.abs(steps[way & (moved > 0)]).max(initial=1)), amounts[way].sum())
            for way in (steps > 0, steps < 0)
        )
        headline = write_headline(self._ground, up, down, asset, direction)
        return f"About {headline}" if outcome.rescoring.sampled_cells and headline[0].isdigit() else headline

    @property
    def _scope(self) -> str:
        """Whether the scenario is about the whole "map", a "chosen" area, or the "reach" of a road or earthworks."""
        scenario = self.scenario
        others = [change for change in scenario.changes if not isinstance(change, AddRoad | DesignDem)]
        if not all(map(scenario.area_of, others)):
            return "map"
        return "chosen" if len(others) == len(scenario.changes) else "reach"

    @property
    def _ground(self) -> Ground:
        """The ground that the headline is about. A unit counts as chosen if any of it is."""
        outcome, today, scope = self.outcome, self.outcome.today, self._scope
        cells = outcome.rescoring.changed
        if scope == "chosen":
            rows = spanning_rows(area.rows for area in outcome.areas)
            cells = CellMask(
                rows, np.any([area.read(rows) for area in outcome.areas], axis=0) & today.scored[rows]
            )
        if unit_map := self.before.unit_map:
            count = np.count_nonzero(today.unit_cells if scope == "map" else today.count_by_unit(cells))
            return Ground(int(count), "slope" if unit_map.threshold_m2 else "polygon", scope)
        count = np.count_nonzero(today.scored if scope == "map" else cells.inside)
        return Ground(count * today.grid.cell_m**2 / 1e6, None, scope)

    @property
    def summary(self) -> tuple[str, ...]:
        """The headline, followed by the figures and notes behind it."""
        touched, folds = self.stats.touched, self.outcome.fold_changes
        if not touched.largest_change:
            return self.headline, *self.stats.notes
        before, after = map(format_km2, self.high_km2)
        high = f"stay at about {before}" if before == after else f"go from {before} to {after}"
        return (
            self.headline,
            f"{format_km2(self.moved_up_km2)} moves to a higher zone and {format_km2(self.moved_down_km2)} to a "
            f"lower one. On the whole map, the high zones {high}.",
            f"The scenario changes {format_km2(touched.area_m2 / 1e6)}, where the score changes by "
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
        touched, folds, warnings = self.stats.touched, self.outcome.fold_changes, []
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
                (
                    f"{name.replace('_', ' ')} on {format_km2(area_m2 / 1e6)} "
                    f"(it saw values from {low:,.4g} to {high:,.4g})"
                    for name, (area_m2, low, high) in self.stats.beyond.items()
                ),
                _NAMED_FACTORS,
            )
            warnings.append(
                f"On {format_km2(touched.beyond_range_m2 / 1e6)}, the new values lie outside those that the "
                f"model learnt from, so its scores there are unreliable: {factors}."
            )
        if touched.no_answer_m2:
            warnings.append(
                f"No answer for {format_km2(touched.no_answer_m2 / 1e6)}, because it would fall in a class with "
                "too few training samples. That ground keeps its old score in every map and table."
            )
        return tuple(warnings)


def format_support(support: ClassSupport) -> str:
    """Say how many landslides and other samples a class had in training."""
    return f"{pluralize(support.landslides, 'landslide')} and {pluralize(support.non_landslides, 'other sample')}"
