from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from slopewise.errors import InputError
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.training.run import run_study
from slopewise.workflow.training.split_comparison import (
    compare_splits,
    read_split_scores,
    spatial_and_random_folds,
)
from tests.simulated import copy_study_to


def test_both_scores_are_those_of_runs_under_each_scheme_whichever_the_study_has(trained_valley, tmp_path):
    study = copy_study_to(trained_valley, tmp_path)
    [honest] = (run for run in read_runs(study.results) if run.name == "logistic")
    mixed = study.changed(validation={"scheme": "random", "folds": 5})
    [flattered] = run_study(mixed, tmp_path / "mixed", ["logistic"])
    expected = pytest.approx((honest.scores.test["auc"], flattered.scores.test["auc"]), abs=1e-6)
    for chosen in study, mixed, study.changed(validation={"scheme": "holdout"}):
        found = compare_splits(replace(chosen, read_only=True), ["logistic"])["logistic"]
        assert (found.regions, found.random) == expected


def test_a_score_is_not_shown_for_other_settings_or_another_seed(valley, tmp_path):
    study = copy_study_to(valley, tmp_path)
    found = compare_splits(study, ["frequency_ratio"])
    assert read_split_scores(study, ["frequency_ratio", "boosting"]) == found
    for other in study.changed(seed=7), study.changed(sampling={"method": "kmeans"}):
        assert read_split_scores(other, ["frequency_ratio"]) == {}


def test_a_random_split_leaves_training_landslides_far_nearer(valley, tmp_path):
    prepared = prepare(copy_study_to(valley, tmp_path))
    samples, splits = prepared.samples, spatial_and_random_folds(prepared)
    apart_m = cdist(*[samples.xy[samples.label]] * 2)
    for split in splits:
        fold = split.folds.fold[samples.label]
        nearest_m = np.where(fold[:, None] == fold, np.inf, apart_m).min(axis=1)
        assert split.median_distance_m == pytest.approx(np.median(nearest_m))
    assert splits[0].median_distance_m > 3 * splits[1].median_distance_m
    with pytest.raises(InputError, match="no coordinates"):
        spatial_and_random_folds(replace(prepared, samples=replace(samples, xy=None)))
