"""Looking up one place on the map: its factor values, its score and zone, and what explains that score."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import rasterio
from numpy.typing import NDArray

from slopewise.arrays import Values
from slopewise.geodata.factor import Factor
from slopewise.mapping.attribution import group_by_family, shapley_values
from slopewise.mapping.zones.definitions import Zone
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.units.base import MappedUnits
from slopewise.workflow.maps.zones import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared

if TYPE_CHECKING:  # torch and scikit-learn load when a run's models are first opened
    import torch

    from slopewise.mapping.applicability import AreaOfApplicability
    from slopewise.workflow.runs.trained import TrainedRun

_BACKGROUND_PLACES = 200


def display_value(factor: Factor, value: float) -> float | str | None:
    """Return a factor's value for display: a class by its name, and a missing value as None."""
    return None if np.isnan(value) else factor.classes[int(value)] if factor.classes else float(value)


def factor_values_at(prepared: Prepared, x: float, y: float) -> dict[Factor, float | str | None]:
    """Return the factor values of the unit at a point. The result is empty where there is no unit."""
    units = prepared.mapped_units
    assert units is not None
    values = _values_at(units, x, y).ravel().tolist()
    return {
        factor: display_value(factor, value) for factor, value in zip(units.factors, values, strict=False)
    }


def landslides_at(prepared: Prepared, x: float, y: float) -> int:
    """Count the landslides in the slope unit or polygon at a point."""
    unit_map = prepared.study_units.unit_map
    assert unit_map is not None
    [number] = unit_map.labels.at(unit_map.labels.grid.cells_at([[x, y]]))
    return int(prepared.landslides_by_unit[int(number) - 1]) if number > 0 else 0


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

    def explain(self, x: float, y: float) -> PointExplanation | None:
        """Explain the score at a point, or return None where there is no unit. A place always gets the same answer."""
        values, factors = _values_at(self.units, x, y), self.units.factors
        if not len(values):
            return None
        names, group = group_by_family(factors)
        contributions = shapley_values(self._predict, values[0], self._background, group, self._rng())
        attributions = []
        for number in np.argsort(-np.abs(contributions)):
            first = int(np.argmax(group == number))
            factor, value, background = factors[first], values[0, first], self._background[:, first]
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
        scores = self.predict_all_models(values)[:, 0].tolist()
        base_value, outside = (
            scores[0] - float(contributions.sum()),
            bool(self.is_outside_applicability(values)[0]),
        )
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


def _values_at(units: MappedUnits, x: float, y: float) -> Values:
    """Return the factor values at a point as one row, or as no row where there is no unit."""
    ids = units.locate(units.grid.cells_at([[x, y]]))
    return units.values(ids[ids >= 0])
