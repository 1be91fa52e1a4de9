from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from slopewise.errors import InputError
from slopewise.study.results import read_runs
from slopewise.workflow.preparation import prepare
from slopewise.workflow.splits import both_splits, compare_splits, saved_split_scores
from slopewise.workflow.training import run_study
from tests.simulated import copy_of


def test_both_scores_are_those_of_runs_under_each_scheme_whichever_the_study_has(trained_valley, tmp_path):
    study = copy_of(trained_valley, tmp_path)
    [honest] = (run for run in read_runs(study.results) if run.name == "logistic")
    mixed = study.changed(validation={"scheme": "random", "folds": 5})
    [flattered] = run_study(mixed, tmp_path / "mixed", ["logistic"])
    expected = pytest.approx((honest.scores.test["auc"], flattered.scores.test["auc"]), abs=1e-6)
    for chosen in study, mixed, study.changed(validation={"scheme": "holdout"}):
        found = compare_splits(replace(chosen, read_only=True), ["logistic"])["logistic"]
        assert (found.regions, found.random) == expected


def test_a_score_is_not_shown_for_other_settings_or_another_seed(valley, tmp_path):
    study = copy_of(valley, tmp_path)
    found = compare_splits(study, ["frequency_ratio"])
    assert saved_split_scores(study, ["frequency_ratio", "boosting"]) == found
    for other in study.changed(seed=7), study.changed(sampling={"method": "kmeans"}):
        assert saved_split_scores(other, ["frequency_ratio"]) == {}


def test_a_random_split_leaves_training_landslides_far_nearer(valley, tmp_path):
    prepared = prepare(copy_of(valley, tmp_path))
    samples, splits = prepared.samples, both_splits(prepared)
    apart_m = cdist(*[samples.xy[samples.label]] * 2)
    for split in splits:
        fold = split.folds.fold[samples.label]
        nearest_m = np.where(fold[:, None] == fold, np.inf, apart_m).min(axis=1)
        assert split.neighbour_m == pytest.approx(np.median(nearest_m))
    assert splits[0].neighbour_m > 3 * splits[1].neighbour_m
    with pytest.raises(InputError, match="no coordinates"):
        both_splits(replace(prepared, samples=replace(samples, xy=None)))
