"""Looking up one place on the map: its factor values, its score and zone, and what explains that score."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import rasterio
from numpy.typing import NDArray

from slopewise.arrays import Ids, Values
from slopewise.geodata.factor import Factor
from slopewise.mapping.attribution import group_by_family, shapley_values
from slopewise.mapping.zones.definitions import Zone
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.units.base import MappedUnits
from slopewise.units.cells import CellUnits
from slopewise.units.polygons import count_points_per_unit
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import odds, score_from_odds
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared

if TYPE_CHECKING:  # torch and scikit-learn load when a run's models are first opened
    import torch

    from slopewise.mapping.applicability import AreaOfApplicability
    from slopewise.workflow.runs.trained import TrainedRun

UNFAMILIAR_SHARE = 0.5  # of a unit's cells, from which the unit is unlike the training ground

_BACKGROUND_PLACES = 200
_EXPLAINED_CELLS = 12  # that stand for a unit, from its lowest scores to its highest


def display_value(factor: Factor, value: float) -> float | str | None:
    """Return a factor's value for display: a class by its name, and a missing value as None."""
    return None if np.isnan(value) else factor.classes[int(value)] if factor.classes else float(value)


def typical_value(factor: Factor, values: Values) -> float:
    """Return the mean of a factor's values in some cells, their mean bearing, or their commonest class.

    >>> round(typical_value(Factor("aspect", "circular"), np.array([350, 30, np.nan])))
    10
    """
    known = values[np.isfinite(values)]
    if len(known) < 2:
        return float(known[0]) if len(known) else np.nan
    if factor.scale == "circular":
        return float(np.angle(np.exp(1j * np.radians(known)).sum(), deg=True) % 360)
    return float(np.bincount(known.astype(np.intp)).argmax() if factor.classes else known.mean())


def factor_values_at(
    prepared: Prepared, zoned: ZonedMap, x: float, y: float
) -> dict[Factor, float | str | None]:
    """Return the factor values of the cell or unit that is shown at a point. They are empty where there is none."""
    units = prepared.mapped_units
    assert units is not None
    if not zoned.is_switched:
        values = _values_at(units, x, y).ravel().tolist()
        return {
            factor: display_value(factor, value) for factor, value in zip(units.factors, values, strict=False)
        }
    assert prepared.layers is not None
    layers, cells = prepared.layers.factors, _cells_at(units, zoned.unit_map, x, y)
    return {
        factor: display_value(factor, typical_value(factor, layers[factor.name].at(cells)))
        for factor in units.factors
        if factor.name in layers and len(cells)
    }


def landslides_at(prepared: Prepared, unit_map: UnitMap, x: float, y: float) -> int:
    """Count the landslides in the slope unit or polygon at a point."""
    [number] = unit_map.labels.at(unit_map.labels.grid.cells_at([[x, y]]))
    return int(count_landslides_by_unit(prepared, unit_map)[int(number) - 1]) if number > 0 else 0


def count_landslides_by_unit(prepared: Prepared, unit_map: UnitMap) -> NDArray[np.int64]:
    """Count the study's landslides in each unit, be they the study's own units or others."""
    if unit_map == prepared.study_units.unit_map:
        return prepared.landslides_by_unit
    layers = prepared.layers
    assert layers is not None
    tested_apart = (
        [layers.test.xy] if layers.test and prepared.study.settings.scheme == "test_inventory" else []
    )
    return count_points_per_unit(unit_map, np.vstack([layers.inventory.xy, *tested_apart]))


def score_at(zoned: ZonedMap, x: float, y: float) -> tuple[float | None, Zone | None]:
    """Read the score and the zone at a point from the two exported files, so that they always agree with them."""
    with rasterio.open(zoned.scores_path) as scores, rasterio.open(zoned.path) as zones:
        score, code = (next(raster.sample([(x, y)]))[0] for raster in (scores, zones))
    return None if np.isnan(score) else float(score), {zone.code: zone for zone in zoned.zones}.get(code)


@dataclass(frozen=True)
class FactorAttribution:
    """How far a family of factors moves a place's score from the mean score of the searched ground.

    `factor` and `value` are those of the family's first member. `quantile` is the share of the ground on which a
    continuous factor is lower.
    """

    family: str
    contribution: float
    factor: Factor
    value: float | str | None
    quantile: float | None


@dataclass(frozen=True)
class PointExplanation:
    """Why a place has its score, and how sure that score is.

    `attributions`, strongest first, add up to the score less `base_value`. `min_score` and `max_score` are over the
    fold models and the final one.
    """

    base_value: float
    min_score: float
    max_score: float
    outside_applicability: bool
    attributions: tuple[FactorAttribution, ...]


@dataclass(frozen=True)
class Explainer:
    """A run's models, opened to say why a place has its score and how sure that is."""

    trained: "TrainedRun"
    device: "torch.device"

    @classmethod
    def open(cls, study: Study, run: Run, prepared: Prepared, device: str = "cpu") -> "Explainer":
        """Load a run's models onto a device."""
        from slopewise.device import choose_device
        from slopewise.workflow.runs.trained import load_trained_run

        return cls(load_trained_run(study, run, prepared), choose_device(device))

    @property
    def units(self) -> MappedUnits:
        units = self.trained.prepared.mapped_units
        assert units is not None
        return units

    @property
    def scores_cells(self) -> bool:
        """Whether the models score cells, and not whole slope units or polygons."""
        return isinstance(self.units, CellUnits)

    def explain(self, x: float, y: float, unit_map: UnitMap | None = None) -> PointExplanation | None:
        """Explain the score at a point, or return None where there is none. A place always gets the same answer.

        If the run learnt on cells and is shown on the units of `unit_map`, the whole unit's score is explained.
        """
        ids = self.units.locate(_cells_at(self.units, unit_map if self.scores_cells else None, x, y))
        values, factors = self.units.values(ids[ids >= 0]), self.units.factors
        if not len(values):
            return None
        by_cell = self.predict_all_models(values)
        scores = (by_cell[:, 0] if len(values) == 1 else score_from_odds(odds(by_cell).mean(axis=1))).tolist()
        names, group = group_by_family(factors)
        count = min(len(values), _EXPLAINED_CELLS)
        chosen = np.argsort(by_cell[0])[((np.arange(count) + 0.5) * len(values) / count).astype(np.intp)]
        contributions = shapley_values(self._predict, values[chosen], self._background, group, self._rng())
        # The chosen cells' score is not quite the unit's, and the factors share the difference by their weight.
        base_value, sizes = float(self._predict(self._background).mean()), np.abs(contributions)
        contributions += (scores[0] - base_value - contributions.sum()) * sizes / (sizes.sum() or 1)
        attributions = []
        for number in np.argsort(-np.abs(contributions)):
            first = int(np.argmax(group == number))
            factor, background = factors[first], self._background[:, first]
            value = typical_value(factor, values[:, first])
            ranked = factor.scale == "continuous" and np.isfinite(value)
            quantile = (
                float(np.mean(background < value) + np.mean(background == value) / 2) if ranked else None
            )
            attributions.append(
                FactorAttribution(
                    names[number],
                    float(contributions[number]),
                    factor,
                    display_value(factor, value),
                    quantile,
                )
            )
        outside = bool(self.is_outside_applicability(values).mean() >= UNFAMILIAR_SHARE)
        return PointExplanation(base_value, min(scores), max(scores), outside, tuple(attributions))

    def predict_all_models(self, values: Values) -> Values:
        """Return the scores of every model: one row for the final model, then one for each fold's."""
        pipelines = self.trained.final, *self.trained.fold_pipelines
        return np.array([pipeline.predict(values, self.device) for pipeline in pipelines])

    def is_outside_applicability(self, values: Values) -> NDArray[np.bool_]:
        """Return whether each row is outside the area of applicability, in a factor's gap, or in too rare a class."""
        outside = self._applicability.is_outside(values)
        pooled = self.trained.final.encoder.pooled_classes()
        terrain = self.trained.prepared.study.settings.terrain_factors
        for factor, column in zip(self.units.factors, values.T, strict=True):
            if factor.scale != "circular" and (factor.family or factor.name) not in terrain:
                outside |= np.isnan(column)
            if factor.name in pooled:
                outside |= np.isin(column, [factor.classes.index(name) for name in pooled[factor.name]])
        return outside

    def _predict(self, values: Values) -> Values:
        return self.trained.final.predict(values, self.device)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.trained.prepared.study.settings.seed)

    @cached_property
    def _background(self) -> Values:
        """The factor values of places drawn evenly over the searched ground, against which a place is explained."""
        samples = self.trained.prepared.samples
        ground = samples.area_m2 * samples.scorable
        return samples.values[self._rng().choice(len(samples), _BACKGROUND_PLACES, p=ground / ground.sum())]

    @cached_property
    def _applicability(self) -> "AreaOfApplicability":
        from slopewise.mapping.applicability import AreaOfApplicability

        prepared, rows = self.trained.prepared, self.trained.training_rows
        samples, fold = prepared.samples, prepared.folds.fold
        return AreaOfApplicability.fit(
            samples.factors, samples.values[rows], fold[rows], self._predict, self._rng()
        )


def _cells_at(units: MappedUnits, unit_map: UnitMap | None, x: float, y: float) -> Ids:
    """Return the cell at a point or, given a `unit_map`, all cells of the unit there. There may be none."""
    cell = units.grid.cells_at([[x, y]])
    if unit_map is None:
        return cell[cell >= 0]
    [number], width = unit_map.labels.at(cell), units.grid.width
    if not number > 0:
        return cell[:0]
    return np.concatenate(
        [rows.start * width + np.flatnonzero(labels == number) for rows, labels in unit_map.labels.strips()]
    )


def _values_at(units: MappedUnits, x: float, y: float) -> Values:
    """Return the factor values at a point as one row, or as no row where there is no unit."""
    ids = units.locate(units.grid.cells_at([[x, y]]))
    return units.values(ids[ids >= 0])
