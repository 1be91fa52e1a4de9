from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pytest
import torch
from scipy.special import expit

from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.mapping import cell_sample
from slopewise.mapping.rescoring import CellRescorer, UnitRescorer
from slopewise.mapping.training_domain import ClassSupport, TrainingDomain
from slopewise.mapping.what_if import CellMask, LayerEdit, TodayMap, reclassify_values
from slopewise.models.registry import MODELS
from slopewise.pipelines.fitting import fit_pipelines
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.settings.models import ModelEntry
from slopewise.units.cells import CellUnits
from slopewise.units.regions import RegionUnits
from tests.simulated import simulated_samples

SIDE, UNITS = 8, 36  # square units of 8 by 8 cells, six to a row
GRID = Grid(None, 0, 480, 10, 48, 48)
NUMBERS = np.kron(np.arange(1, UNITS + 1, dtype=np.int32).reshape(6, 6), np.ones((SIDE, SIDE), np.int32))
CPU = torch.device("cpu")


@dataclass
class ArrayLayer:
    values: np.ndarray

    def read(self, rows):
        return self.values[rows]


def by_unit(values):
    """The cells of each unit, as a row."""
    return values.reshape(6, SIDE, 6, SIDE).swapaxes(1, 2).reshape(UNITS, -1)


def simulated_layers():
    rng = np.random.default_rng(0)
    rain = rng.normal(size=UNITS + 1)[NUMBERS] + rng.normal(0, 0.4, GRID.shape)
    others = rng.normal(size=GRID.shape), rng.uniform(0, 360, GRID.shape), rng.integers(4, size=GRID.shape)
    return dict(zip(("rain", "other", "aspect", "cover"), np.float32([rain, *others]), strict=True))


def mean_odds(scores):
    capped = np.minimum(scores.astype(np.float64), 0.999)
    odds = by_unit(capped / (1 - capped)).mean(axis=1)
    return odds / (1 + odds)


def score_cells(score, layers):
    return score(np.column_stack([values.ravel() for values in layers.values()])).reshape(GRID.shape)


def unit_table(layers):
    rain, commonest = (
        by_unit(layers["rain"]),
        [np.bincount(row).argmax() for row in by_unit(layers["cover"]).astype(int)],
    )
    return np.float32([rain.mean(axis=1), rain.std(axis=1), by_unit(layers["aspect"])[:, 0], commonest]).T


def make_rescorer(score, learnt_on, layers):
    """Any function of four columns serves as a model of cells, or of units whose second column is a spread."""
    second = Factor("other") if learnt_on == "cells" else Factor("rain_spread", family="rain")
    factors = (
        Factor("rain"),
        second,
        Factor("aspect", "circular"),
        Factor("cover", "categorical", tuple("abcd")),
    )
    support = {"cover": tuple(ClassSupport(name, 99, 99, 99) for name in "abcd")}
    domain = TrainingDomain(factors, np.float32([-9, -9, 0, 0]), np.float32([9, 9, 360, 3]), support)
    stored = {name: ArrayLayer(values) for name, values in layers.items()}
    cell_scores = score_cells(score, layers) if learnt_on == "cells" else None
    scores = score(unit_table(layers)) if cell_scores is None else np.float32(mean_odds(cell_scores))
    today = TodayMap(GRID, scores[NUMBERS - 1], np.ones(GRID.shape, np.uint8), cell_scores, NUMBERS, UNITS)
    if learnt_on == "cells":
        return CellRescorer(today, domain, score, CellUnits(stored, None))
    units = RegionUnits(factors, unit_table(layers), None, None, None, None, None)
    return UnitRescorer(today, domain, score, units, stored)


def unit_changes(rescorer, edits, inside=None):
    area = None if inside is None else CellMask.trimmed(inside)
    scores = rescorer.rescore([replace(edit, area=area) for edit in edits]).scores
    return np.nan_to_num(scores - rescorer.today.unit_scores)[1:]


WETTER = LayerEdit("rain", lambda rows, values: values + np.float32(0.7))
CLEARED = LayerEdit("cover", lambda rows, values: reclassify_values(values, [0, 2], 1))


@cache
def fitted(model):
    samples, optimizer = simulated_samples(300), next(iter(MODELS[model].gradient_optimizers), None)
    recipe = ModelEntry(model=model, optimizer=optimizer, budget="quick").recipe(SamplingSettings(), {})
    _, ((pipeline,),) = fit_pipelines([recipe], samples, [np.ones(len(samples), bool)], seed=0, device=CPU)
    return partial(pipeline.predict, device=CPU)


@pytest.mark.parametrize("learnt_on", ["cells", "units"])
@pytest.mark.parametrize("model", MODELS)
def test_a_partly_changed_unit_moves_part_of_the_way_that_the_whole_would(model, learnt_on):
    rescorer, rng = make_rescorer(fitted(model), learnt_on, simulated_layers()), np.random.default_rng(1)
    for edits in [WETTER], [CLEARED], [WETTER, CLEARED]:
        whole, sizes = unit_changes(rescorer, edits), []
        for share in 0.03, 0.3, 0.9:
            part = unit_changes(rescorer, edits, rng.random(GRID.shape) < share)
            assert (part >= np.minimum(whole, 0) - 1e-6).all() and (part <= np.maximum(whole, 0) + 1e-6).all()
            sizes.append(np.abs(part).sum() / np.abs(whole).sum())
        assert 0 < sizes[0] < 0.2 and sizes[0] < sizes[1] < sizes[2]


def test_a_step_at_the_outline_does_not_inflate_a_units_spread():
    def score(values):
        return np.float32(expit(0.5 * values[:, 0] - 5 * values[:, 1] + 2))  # an uneven unit is safer

    layers, west = simulated_layers(), np.indices(GRID.shape)[1] % SIDE < 2
    rescorer, wetter = (
        make_rescorer(score, "units", layers),
        layers | {"rain": layers["rain"] + np.float32(0.7)},
    )
    whole = score(unit_table(wetter)) - score(unit_table(layers))
    stepped = np.where(west, wetter["rain"], layers["rain"])
    assert (score(unit_table(layers | {"rain": stepped})) < score(unit_table(layers))).any()
    np.testing.assert_allclose(unit_changes(rescorer, [WETTER], west), whole / 4, atol=1e-5)
    from_file = LayerEdit("rain", lambda rows, values: stepped[rows], origin="file")
    np.testing.assert_allclose(unit_changes(rescorer, [from_file]), whole / 4, atol=1e-5)


def test_a_units_new_odds_are_the_mean_of_its_cells_new_odds():
    layers, score, inside = simulated_layers(), fitted("logistic"), np.tri(48, dtype=bool)
    wetter = layers | {"rain": np.where(inside, layers["rain"] + np.float32(0.7), layers["rain"])}
    expected = mean_odds(score_cells(score, wetter)) - mean_odds(score_cells(score, layers))
    changes = unit_changes(make_rescorer(score, "cells", layers), [WETTER], inside)
    np.testing.assert_allclose(changes, expected, atol=1e-6)


@pytest.mark.parametrize(("model", "tolerance"), [("logistic", 0.002), ("ensemble", 0.15)])
def test_a_large_change_is_estimated_from_a_sample_of_each_unit(model, tolerance, monkeypatch):
    rescorer = make_rescorer(fitted(model), "cells", simulated_layers())
    exact = unit_changes(rescorer, [WETTER])
    assert rescorer.rescore([WETTER]).sampled_cells is None
    monkeypatch.setattr(cell_sample, "MAX_SCORED_CELLS", 8 * UNITS + 5)
    assert rescorer.rescore([WETTER]).sampled_cells == 8
    assert np.abs(unit_changes(rescorer, [WETTER]) - exact).mean() < tolerance * np.abs(exact).mean()
