import numpy as np
import pytest
from matplotlib.cbook import boxplot_stats
from scipy.spatial.distance import cdist

from slopewise.geodata.factor import Factor
from slopewise.mapping.applicability import AreaOfApplicability

FACTORS = (
    Factor("slope"),
    Factor("ignored"),
    Factor("aspect", "circular"),
    Factor("rock", "categorical", ("shale", "granite", "tuff")),
)


def places(count, seed):
    rng = np.random.default_rng(seed)
    columns = (
        rng.normal(25, 5, count),
        rng.normal(size=count),
        rng.uniform(0, 20, count),
        rng.integers(2, size=count),
    )
    return np.column_stack(columns).astype(np.float32)


@pytest.fixture(scope="module")
def fitted():
    def predict(rows):
        return rows[:, 0] / 10 + np.sin(np.radians(rows[:, 2])) + (rows[:, 3] == 1)

    return AreaOfApplicability.fit(
        FACTORS, places(900, 0), np.arange(900) % 5, predict, np.random.default_rng(0)
    )


def test_the_threshold_is_the_upper_whisker_of_distances_between_folds(fitted):
    points, fold = fitted.space.transform(places(900, 0)), np.arange(900) % 5
    nearest = np.where(fold[:, None] != fold, cdist(points, points), np.inf).min(axis=1)
    assert fitted.threshold == pytest.approx(boxplot_stats(nearest)[0]["whishi"], rel=0.01)


def test_the_early_exit_gives_the_mask_of_a_full_search(fitted):
    ground = places(6000, 1)
    nearest = cdist(fitted.space.transform(ground), fitted.points).min(axis=1)
    clear = np.abs(nearest / fitted.threshold - 1) > 0.01
    assert 0.01 < np.mean(nearest > fitted.threshold) < 0.2
    assert (fitted.is_outside(ground) == (nearest > fitted.threshold))[clear].all()


@pytest.mark.parametrize(
    ("place", "unfamiliar"),
    [
        ([25, 0, 10, 0], False),
        ([25, 1000, 10, 0], False),
        ([25, 0, 370, 0], False),
        ([60, 0, 10, 0], True),
        ([25, 0, 180, 0], True),
        ([25, 0, 10, 2], True),
    ],
)
def test_only_factors_that_influence_the_model_put_ground_outside_the_area(fitted, place, unfamiliar):
    assert fitted.is_outside(np.float32([place])).tolist() == [unfamiliar]
