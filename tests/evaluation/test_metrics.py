import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.utils.class_weight import compute_sample_weight

from slopewise.evaluation import diagnostics
from slopewise.evaluation.curves import best_threshold
from slopewise.evaluation.metrics import bootstrap_metrics
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.verdict import PairedComparison


def predictions(seed, count=600, folds=3, signal=1.0, share=0.2, noise_seed=0):
    """Scores are rounded, so that they have ties."""
    rng = np.random.default_rng(seed)
    label = rng.permutation(count) < share * count
    score = 1 / (
        1
        + np.exp(-signal * (2 * label - 1) - np.random.default_rng([seed, noise_seed, 1]).normal(size=count))
    )
    fold = np.arange(count) % folds
    return Predictions(
        score.round(2),
        np.full(count, 0.45),
        label * 1.0,
        np.ones(count),
        fold,
        np.arange(count) % (20 * folds),
    )


def by_scikit_learn(fold):
    truth, called = fold.label, fold.score >= fold.threshold
    even = {"sample_weight": compute_sample_weight("balanced", truth)}
    return {
        "auc": sk.roc_auc_score(truth, fold.score),
        "accuracy": sk.accuracy_score(truth, called, **even),
        "kappa": sk.cohen_kappa_score(truth, called, **even),
        "f1": sk.f1_score(truth, called, **even),
        "mcc": sk.matthews_corrcoef(truth, called, **even),
        "mse": sk.mean_squared_error(truth, fold.score, **even),
        "mae": sk.mean_absolute_error(truth, fold.score, **even),
        "rmse": sk.root_mean_squared_error(truth, fold.score, **even),
    }


@given(st.integers(0, 10_000), st.floats(-1, 2))
def test_every_metric_is_scikit_learns_averaged_over_folds(seed, signal):
    made = predictions(seed, signal=signal)
    expected, estimates = pd.DataFrame(map(by_scikit_learn, made.folds())).mean(), bootstrap_metrics(made)
    assert {name: estimates[name].value for name in expected.index} == pytest.approx(expected.to_dict())


def test_calling_everything_a_landslide_scores_no_agreement():
    made = predictions(0)
    estimates = bootstrap_metrics(Predictions(**vars(made) | {"threshold": np.zeros(600)}))
    assert [estimates[name].value for name in ("kappa", "mcc", "accuracy")] == pytest.approx([0, 0, 0.5])


def test_the_size_of_a_unit_wins_auc_but_not_capture():
    rng = np.random.default_rng(0)
    area = rng.lognormal(0, 1, 6000)
    counts, zeros = rng.poisson(0.3 * area) * 1.0, np.zeros(6000, int)
    estimates = bootstrap_metrics(Predictions(area, zeros, counts, area, zeros, np.arange(6000) % 50))
    assert estimates["auc"].value > 0.7 and estimates["capture"].value == pytest.approx(0.5, abs=0.02)


def test_the_interval_holds_the_true_auc_about_nineteen_times_in_twenty():
    true_auc = 0.9214  # two unit normals, two apart
    intervals = [bootstrap_metrics(predictions(seed))["auc"].interval for seed in range(100)]
    assert 87 <= sum(low <= true_auc <= high for low, high in intervals) <= 99


def test_copies_of_samples_within_their_blocks_do_not_narrow_the_interval():
    made = predictions(0)
    assert bootstrap_metrics(made.take(np.tile(np.arange(600), 5)))["auc"].interval == pytest.approx(
        bootstrap_metrics(made)["auc"].interval
    )


def test_the_threshold_has_the_best_balanced_kappa():
    made = predictions(3, folds=1)

    def kappa(cut):
        return sk.balanced_accuracy_score(made.label, made.score >= cut, adjusted=True)

    assert kappa(best_threshold(made.score, made.label, made.weight)) == pytest.approx(
        max(map(kappa, np.unique(made.score)))
    )


def test_confusion_precision_and_calibration_are_scikit_learns():
    made = predictions(1, 4000, folds=1, share=0.5)
    expected = sk.confusion_matrix(made.label, made.score >= 0.7, labels=[True, False], normalize="all")
    np.testing.assert_allclose(diagnostics.confusion_matrix(made, 0.7), expected)
    average = sk.average_precision_score(made.label, made.score)
    assert diagnostics.precision_recall_curve(made)["precision"].mean() == pytest.approx(average, abs=0.005)
    observed, _ = calibration_curve(made.label, np.minimum(made.score + 1e-6, 1), n_bins=10)
    np.testing.assert_allclose(diagnostics.calibration_curve(made)["observed"], observed, atol=1e-9)


def test_the_verdict_tells_a_real_lead_from_noise():
    def auc(signal, noise_seed):
        return bootstrap_metrics(predictions(5, 3000, signal=signal, noise_seed=noise_seed))["auc"]

    runs = {"good": auc(1, 1), "twin": auc(1, 2), "poor": auc(0.3, 3)}
    verdict = PairedComparison.from_estimates("auc", runs, {"Slope alone": auc(2, 4)})
    other = "twin" if verdict.best == "good" else "good"
    assert verdict.sentences()[1:] == [
        f"It cannot be told apart from {other}.",
        "It is worse than slope alone.",
        "It is clearly better than poor.",
    ]


# Tables 3 and 4 of the BBO and BSA paper: training AUC, testing AUC and total score for populations 50 to 500.
@pytest.mark.parametrize(
    ("train", "test", "total", "winner"),
    [
        (
            [0.906, 0.899, 0.914, 0.896, 0.905, 0.903, 0.883, 0.909, 0.896, 0.906],
            [0.773, 0.788, 0.842, 0.804, 0.801, 0.834, 0.743, 0.792, 0.798, 0.809],
            [10, 7, 20, 9, 12, 14, 2, 13, 8, 15],
            2,
        ),
        (
            [0.789, 0.789, 0.795, 0.799, 0.813, 0.803, 0.794, 0.805, 0.804, 0.799],
            [0.702, 0.694, 0.710, 0.727, 0.756, 0.689, 0.706, 0.771, 0.758, 0.715],
            [4, 4, 9, 12, 18, 8, 7, 19, 17, 12],
            7,
        ),
    ],
)
def test_rank_scores_are_the_papers_up_to_ties_in_its_rounding(train, test, total, winner):
    ranked, tied = (
        diagnostics.rank_scores(pd.DataFrame({"train": train, "test": test})),
        pd.Series(train).duplicated(False),
    )
    assert ((ranked["rank_score"] - total).abs() == 0.5 * tied).all()
    assert ranked["rank"].idxmin() == winner


def test_errors_and_outputs_weigh_the_two_classes_alike():
    score, label = np.array([0.25, 0.25, 0.25, 0.85, 0.55]), np.array([0.0, 0, 0, 0, 1])
    five = Predictions(score, np.full(5, 0.5), label, np.ones(5), np.zeros(5, int), np.arange(5))
    counts = diagnostics.residual_histogram(five).query("share > 0")
    assert counts.to_numpy() == pytest.approx(np.array([[-0.85, 1 / 8], [-0.25, 3 / 8], [0.45, 1 / 2]]))
    outputs = diagnostics.score_quantiles_by_class(five)
    assert outputs["output"].tolist() == [0.25] * 75 + [0.85] * 25 + [0.55] * 100
    assert outputs["target"].tolist() == [0] * 100 + [1] * 100


@given(st.integers(0, 50))
def test_the_error_histogram_holds_the_mean_absolute_error_to_half_a_bin(seed):
    scored = predictions(seed)
    counts = diagnostics.residual_histogram(scored)
    assert counts["share"].sum() == pytest.approx(1)
    assert counts["error"].abs() @ counts["share"] == pytest.approx(
        bootstrap_metrics(scored)["mae"].value, abs=0.05
    )
