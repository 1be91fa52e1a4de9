"""What a study and a run say about one place."""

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

_USUAL_PLACES = 200


def display_value(factor: Factor, value: float) -> float | str | None:
    """A class by its name, and a missing value as None."""
    return None if np.isnan(value) else factor.classes[int(value)] if factor.classes else float(value)


def factor_values_at(prepared: Prepared, x: float, y: float) -> dict[Factor, float | str | None]:
    """The factor values of the unit at a point; none where there is no unit."""
    units = prepared.mapped_units
    assert units is not None
    values = _values_at(units, x, y).ravel().tolist()
    return {
        factor: display_value(factor, value) for factor, value in zip(units.factors, values, strict=False)
    }


def landslides_at(prepared: Prepared, x: float, y: float) -> int:
    """How many landslides the slope unit or polygon at a point holds."""
    unit_map = prepared.study_units.unit_map
    assert unit_map is not None
    [number] = unit_map.labels.at(unit_map.labels.grid.cells_at([[x, y]]))
    return int(prepared.landslides_by_unit[int(number) - 1]) if number > 0 else 0


def score_at(zoned: ZonedMap, x: float, y: float) -> tuple[float | None, Zone | None]:
    """The score and the zone, read from the two exported files so that they cannot disagree with them."""
    with rasterio.open(zoned.scores_path) as scores, rasterio.open(zoned.path) as zones:
        score, code = (next(raster.sample([(x, y)]))[0] for raster in (scores, zones))
    return None if np.isnan(score) else float(score), {zone.code: zone for zone in zoned.zones}.get(code)


@dataclass(frozen=True)
class FactorAttribution:
    """How far a family of factors moves a place's score from that of the usual ground.

    `factor` and `value` are those of the family's first member. `rank` is the share of the ground on which a
    continuous factor is lower.
    """

    family: str
    contribution: float
    factor: Factor
    value: float | str | None
    quantile: float | None


@dataclass(frozen=True)
class PointExplanation:
    """`reasons`, strongest first, add up to the score less `usual`. `low` and `high` are over the folds."""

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
        from slopewise.device import choose_device
        from slopewise.workflow.runs.trained import load_trained_run

        return cls(load_trained_run(study, run, prepared), choose_device(device))

    @property
    def units(self) -> MappedUnits:
        units = self.trained.prepared.mapped_units
        assert units is not None
        return units

    def explain(self, x: float, y: float) -> PointExplanation | None:
        """None where there is no unit. The same place always gets the same answer."""
        values, factors = _values_at(self.units, x, y), self.units.factors
        if not len(values):
            return None
        names, group = group_by_family(factors)
        pushes = shapley_values(self._predict, values[0], self._usual, group, self._rng())
        reasons = []
        for number in np.argsort(-np.abs(pushes)):
            first = int(np.argmax(group == number))
            factor, value, usual = factors[first], values[0, first], self._usual[:, first]
            ranked = factor.scale == "continuous" and np.isfinite(value)
            rank = float(np.mean(usual < value) + np.mean(usual == value) / 2) if ranked else None
            reasons.append(
                FactorAttribution(
                    names[number], float(pushes[number]), factor, display_value(factor, value), rank
                )
            )
        scores = self.predict_all_models(values)[:, 0].tolist()
        usual_score, unfamiliar = (
            scores[0] - float(pushes.sum()),
            bool(self.is_outside_applicability(values)[0]),
        )
        return PointExplanation(usual_score, min(scores), max(scores), unfamiliar, tuple(reasons))

    def predict_all_models(self, values: Values) -> Values:
        """One row for the final model, then one for each fold's."""
        pipelines = self.trained.final, *self.trained.fold_pipelines
        return np.array([pipeline.predict(values, self.device) for pipeline in pipelines])

    def is_outside_applicability(self, values: Values) -> NDArray[np.bool_]:
        """Outside the area of applicability, in a factor's gap, or in a class too rare in training to judge."""
        unfamiliar = self._applicability.is_outside(values)
        pooled = self.trained.final.encoder.pooled_classes()
        terrain = self.trained.prepared.study.settings.terrain_factors
        for factor, column in zip(self.units.factors, values.T, strict=True):
            if factor.scale != "circular" and (factor.family or factor.name) not in terrain:
                unfamiliar |= np.isnan(column)
            if factor.name in pooled:
                unfamiliar |= np.isin(column, [factor.classes.index(name) for name in pooled[factor.name]])
        return unfamiliar

    def _predict(self, values: Values) -> Values:
        return self.trained.final.predict(values, self.device)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.trained.prepared.study.settings.seed)

    @cached_property
    def _usual(self) -> Values:
        """Places drawn evenly over the searched ground."""
        samples = self.trained.prepared.samples
        ground = samples.area_m2 * samples.scorable
        return samples.values[self._rng().choice(len(samples), _USUAL_PLACES, p=ground / ground.sum())]

    @cached_property
    def _applicability(self) -> "AreaOfApplicability":
        from slopewise.mapping.applicability import AreaOfApplicability

        prepared, rows = self.trained.prepared, self.trained.training_rows
        samples, fold = prepared.samples, prepared.folds.fold
        return AreaOfApplicability.fit(
            samples.factors, samples.values[rows], fold[rows], self._predict, self._rng()
        )


def _values_at(units: MappedUnits, x: float, y: float) -> Values:
    """One row, or none where there is no unit."""
    ids = units.locate(units.grid.cells_at([[x, y]]))
    return units.values(ids[ids >= 0])
