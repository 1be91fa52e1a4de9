"""One run that learnt on cells is shown on cells and on slope units of any size."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rasterio
import torch

import slopewise
from slopewise.mapping.zones.choose_breaks import CAPTURE_TARGETS
from slopewise.pipelines import fitting
from slopewise.study.folder import Study
from slopewise.study.runs.reading import find_run
from slopewise.study.settings.models import ModelEntry
from slopewise.web.maps.popups import describe_run_at
from slopewise.workflow.maps import masks, uncertainty
from slopewise.workflow.maps.exposure import compare_cells_and_units, count_exposure, rank_units_by_exposure
from slopewise.workflow.maps.held_out_cells import has_held_out_cells
from slopewise.workflow.maps.held_out_samples import held_out_samples
from slopewise.workflow.maps.lookup import Explainer, score_at
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.trained import load_trained_run
from slopewise.workflow.settings_edits import with_shown_units
from slopewise.workflow.training.run import run_study

CPU = torch.device("cpu")


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def on_units(study, threshold_m2=60_000):
    return with_shown_units(study, shown_on="slope_units", unit_threshold_m2=threshold_m2)


def mean_odds(scores, numbers):
    """Each unit's score by its number, worked out with pandas."""
    capped = pd.Series(scores.ravel(), dtype=float).clip(upper=0.999)
    odds = (capped / (1 - capped)).groupby(numbers.ravel()).mean().drop(0, errors="ignore")
    return odds / (1 + odds)


def scores_by(pipeline, trained):
    """The whole map by one model."""
    strips = trained.prepared.mapped_units.rasterize(lambda values: pipeline.predict(values, CPU))
    return np.vstack([strip for _, strip in strips])


def train(valley, folder, model="logistic", **settings):
    study = Study.open(shutil.copytree(valley, folder / "valley")).changed(**settings)
    return study, run_study(study, models=[model])[0], prepare(study)


@pytest.fixture(scope="module")
def on_cells(trained_valley):
    study = Study.open(trained_valley)
    return study, find_run(study, "logistic"), prepare(study)


@pytest.fixture(scope="module")
def unit_study(valley, tmp_path_factory):
    entry, units = ModelEntry(model="logistic", learn_on="cells"), {"kind": "slope_units", "count": 900}
    return train(valley, tmp_path_factory.mktemp("units"), entry, units=units)


@pytest.mark.parametrize(
    "threshold_m2", np.random.default_rng(0).uniform(20_000, 300_000, 3).round().tolist()
)
def test_units_have_their_cells_mean_odds_and_zones_that_hold_their_shares(on_cells, threshold_m2):
    study, run, prepared = on_cells
    zones = classify_zones(on_units(study, threshold_m2), run, prepared)
    numbers, scores = zones.unit_map.numbers(), read(zones.scores_path)
    expected = mean_odds(read(zones.cell_scores_path), numbers)
    assert scores[numbers > 0] == pytest.approx(
        expected[numbers[numbers > 0]].to_numpy(), abs=1e-6, nan_ok=True
    )
    held = zones.table["pl_held_out"].dropna().cumsum().to_numpy()[: len(zones.breaks)]
    assert len(held) > 1 and (held >= 100 * np.array(CAPTURE_TARGETS[5][: len(held)])).all()
    cells = classify_zones(study, run, prepared)
    assert 0.55 < zones.held_out_capture != cells.held_out_capture == run.scores.held_out.capture
    assert zones.largest_scale >= cells.largest_scale and zones.key != cells.key
    assert f"{zones.unit_map.count:,} slope units" in " ".join(zones.notes)
    assert not run.changes(on_units(study, threshold_m2))


@pytest.mark.parametrize("case", ["on_cells", "unit_study"])
def test_a_units_held_out_score_is_from_a_model_that_saw_none_of_its_landslides(case, request):
    study, run, prepared = request.getfixturevalue(case)
    held_out, trained = (
        held_out_samples(on_units(study, 150_000), run, prepared),
        load_trained_run(study, run, prepared),
    )
    numbers, fold = held_out.unit_map.numbers(), trained.prepared.folds.fold
    unit = numbers.flat[run.grid.cells_at(trained.prepared.samples.xy)]
    assert 0 < held_out.untested_share < 0.5
    for index, pipeline in enumerate(trained.fold_pipelines):
        seen = np.isin(unit, unit[trained.prepared.samples.label & (fold != index)])
        assert np.isnan(held_out.scores[(fold == index) & seen]).all()
        rows = (fold == index) & ~seen
        expected = mean_odds(scores_by(pipeline, trained), numbers)[unit[rows]].to_numpy()
        assert rows.any() and held_out.scores[rows] == pytest.approx(expected, abs=1e-5)


def test_after_a_random_split_units_are_tested_by_models_of_regions(valley, tmp_path, monkeypatch):
    study, run, prepared = train(valley, tmp_path, validation={"scheme": "random"})
    assert not has_held_out_cells(study, run)
    fit, splits = fitting.fit_pipelines, []
    monkeypatch.setattr(
        fitting, "fit_pipelines", lambda *given, **more: splits.extend(given[2]) or fit(*given, **more)
    )
    held_out = held_out_samples(on_units(study), run, prepared)
    unit = held_out.unit_map.numbers().flat[run.grid.cells_at(prepared.samples.xy)]
    assert len(splits) == held_out.folds.count == 5
    for index, trained_on in enumerate(splits):
        tested = unit[(held_out.folds.fold == index) & np.isfinite(held_out.scores)]
        assert len(tested) and not np.isin(unit[trained_on & prepared.samples.label], tested).any()
    assert "tested region by region" in classify_zones(on_units(study, 90_000), run, prepared).zoning_notes[0]
    assert len(splits) == 5


def test_later_landslides_test_every_unit(valley, tmp_path):
    dates = np.sort(prepare(Study.open(valley)).samples.sites.dates)
    date = str(dates[len(dates) // 2].astype("datetime64[D]"))
    study, run, prepared = train(valley, tmp_path, validation={"scheme": "temporal", "date": date})
    held_out = held_out_samples(on_units(study), run, prepared)
    assert np.isnan(held_out.scores[prepared.samples.trainable]).all()
    assert held_out.untested_share == 0 and held_out.capture > 0.55


def test_a_run_on_units_is_shown_on_its_cells_without_its_models(unit_study, tmp_path, monkeypatch):
    study, run, prepared = unit_study
    monkeypatch.setattr("slopewise.workflow.maps.held_out_samples.held_out_cells", None)
    own = classify_zones(study, run, prepared)
    cells = classify_zones(with_shown_units(study, shown_on="cells"), run, prepared)
    assert classify_zones(on_units(study, own.unit_map.threshold_m2), run, prepared) == own
    assert (cells.unit_map, cells.scores_path) == (
        None,
        own.cell_scores_path,
    ) and cells.held_out_capture > 0.55
    there, here = (count_exposure(study, one).exposed_totals["buildings"] for one in (cells, own))
    sentence = compare_cells_and_units(study, run, prepared, own)
    assert "On cells" in sentence and f"{there:,.0f} buildings (here {here:,.0f})" in sentence


def test_a_run_that_learnt_on_units_or_is_stale_stays_on_its_own(unit_study, on_cells, tmp_path):
    study, _, prepared = unit_study
    study = replace(study, results_override=tmp_path)
    [run] = run_study(study, models=["logistic"])
    zones = classify_zones(with_shown_units(study, shown_on="cells"), run, prepared)
    assert zones == classify_zones(study, run, prepared) and zones.cell_scores_path is None
    study, run, prepared = on_cells
    assert classify_zones(on_units(study).changed(seed=5), run, prepared).shown_on == "cells"


def test_clicks_masks_uncertainty_and_exposure_are_of_the_units_shown(on_cells):
    study, run, prepared = on_cells
    study, explainer = on_units(study), Explainer.open(*on_cells)
    zones, trained = slopewise.map_zones(study, "logistic"), explainer.trained
    numbers, score_range = zones.unit_map.numbers(), slopewise.map_uncertainty(study, run).read()
    by_model = [
        mean_odds(scores_by(one, trained), numbers) for one in (trained.final, *trained.fold_pipelines)
    ]
    unfamiliar = np.isfinite(uncertainty.outside_applicability_mask(study, run, prepared).layer.read())
    assert pd.Series(unfamiliar.ravel()).groupby(numbers.ravel()).nunique().max() == 1
    ranked = rank_units_by_exposure(study, zones).head(3)
    for number, x, y in zip(ranked["unit"], ranked["x"], ranked["y"], strict=True):
        why, (score, _) = explainer.explain(x, y, zones.unit_map), score_at(zones, x, y)
        assert why.base_value + sum(one.contribution for one in why.attributions) == pytest.approx(
            score, abs=1e-5
        )
        expected = pytest.approx(np.ptp([one[number] for one in by_model]), abs=1e-5)
        assert why.max_score - why.min_score == expected and score_range[numbers == number].max() == expected
        popup = dict(describe_run_at(run, zones, prepared, x, y))
        slope = np.nanmean(prepared.layers.factors["slope"].read()[numbers == number])
        assert popup["Unit"].startswith(f"No. {number},")
        assert float(popup["Slope"].rstrip("°")) == pytest.approx(slope, rel=0.05)
    hits, _ = masks.hit_and_miss_masks(study, run, zones, prepared)
    assert hits.description.startswith(
        f"{sum(zones.zoning.held_out[one.code] for one in zones.high_zones):,.0f} "
    )
