from itertools import combinations

import mapclassify
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.screening.classes import BREAK_METHODS, classify_factor
from slopewise.screening.settings import ScreeningSettings


def cut(values, scale="continuous", **settings):
    return classify_factor(Factor("x", scale), np.float32(values), ScreeningSettings(**settings))


def test_equal_intervals_and_quantiles_by_hand():
    assert cut([0, 1, 2, 100], method="equal_interval", classes=4).breaks == (25, 50, 75)
    assert cut([0, 1, 2, 3, 100], method="quantile", classes=2).breaks == (2,)


def test_natural_breaks_leave_the_least_variance_of_any_cut():
    values = np.sort(np.float32(np.random.default_rng(1).gamma(2, 50, 18) + 2000))

    def variance(cuts):
        return sum(part.var() * len(part) for part in np.split(values.astype(float), cuts))

    found = np.searchsorted(values, cut(values, classes=4).breaks)
    assert variance(found) == pytest.approx(min(map(variance, combinations(range(1, 18), 3))))


def test_geometric_intervals_grow_by_one_ratio_and_fill_skewed_classes():
    values = np.float32(np.random.default_rng(0).lognormal(0, 1, 5000))
    classes = cut(values, method="geometric_interval")
    widths = np.diff([values.min(), *classes.breaks, values.max()])
    np.testing.assert_allclose(widths[1:] / widths[:-1], widths[1] / widths[0], rtol=1e-4)
    assert np.bincount(classes.assign(values)).max() < 0.5 * len(values)


def test_north_is_one_sector_and_flat_ground_another():
    classes = cut([], "circular")
    named = [classes.names[i] for i in classes.assign(np.float32([359, 1, 22.5, 180, 337.4, np.nan]))]
    assert named == ["North", "North", "Northeast", "South", "Northwest", "Flat"]


def test_only_a_bearing_has_compass_sectors():
    with pytest.raises(InputError, match="not a direction"):
        cut([1, 2], method="compass")


def test_typed_breaks_are_sorted_and_named():
    assert cut([], breaks=(25, 15, 25)).names == ("below 15", "15 to 25", "25 and above")


@pytest.mark.parametrize("method", BREAK_METHODS)
@given(st.lists(st.sampled_from([0, 0, 0, 0, 1, 2.5, 2.5, 1e6, np.nan]), min_size=1, max_size=40))
def test_ties_give_distinct_classes_and_the_lowest_is_never_empty(method, values):
    classes, known = cut(values, method=method), np.float32(values)[np.isfinite(values)]
    assert len(set(classes.names)) == len(classes.breaks) + 1
    assert (np.diff(classes.breaks) > 0).all()
    assert (0 in classes.assign(known)) == bool(len(known))
    assert (len(classes.names) > 1) == (len(set(known)) > 1)


@given(st.integers(0, 1000), st.integers(2, 9))
def test_natural_breaks_part_tied_values_at_least_as_well_as_mapclassify(seed, count):
    values = np.float32(np.random.default_rng(seed).gamma(2, 20, 120).round())

    def variance(classes):
        return sum(
            values[classes == one].astype(float).var() * np.sum(classes == one) for one in set(classes)
        )

    ours, theirs = cut(values, classes=count).assign(values), mapclassify.FisherJenks(values, count).yb
    assert len(set(ours)) == count
    assert variance(ours) <= variance(theirs) * (1 + 1e-9)


def test_a_break_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="infinite or not a number"):
        cut([1, 2], breaks=(1, np.nan))
