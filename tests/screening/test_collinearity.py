import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor

import slopewise
from slopewise.geodata.factor import Factor
from slopewise.screening.collinearity import Collinearity


def of_numbers(**columns):
    return Collinearity.from_values([Factor(name) for name in columns], np.float32(list(columns.values())).T)


def test_ecuadors_published_vifs(real_data):
    table = slopewise.screen_factors(real_data / "ecuador" / "table.toml").collinearity.set_index("factor")
    known = {"slope": 1.0933, "cplan": 1.5289, "cprof": 1.5819, "elev": 1.1178, "log10_carea": 2.0473}
    assert table["vif"].to_dict() == pytest.approx(known, abs=1e-3)


@given(st.integers(0, 1000))
def test_vif_and_correlation_equal_other_libraries(seed):
    rng = np.random.default_rng(seed)
    values = np.float32(rng.normal(size=(80, 4)) @ (np.eye(4) + rng.normal(0, 0.4, (4, 4))) + 50).astype(
        float
    )
    collinearity = of_numbers(**dict(zip("abcd", values.T, strict=True)))
    with_intercept = np.column_stack([values, np.ones(80)])
    expected = [variance_inflation_factor(with_intercept, column) for column in range(4)]
    np.testing.assert_allclose(collinearity.table(list("abcd"))["vif"], expected, rtol=1e-4)
    np.testing.assert_allclose(collinearity.correlations(list("abcd")), np.corrcoef(values.T), atol=1e-6)


def test_constant_and_repeated_factors_are_named_and_dropped():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    collinearity = of_numbers(a=a, b=b, c=c, total=a + b, level=np.full(200, 7.0), near=c + 0.1 * a**2)
    flags = dict(collinearity.table(collinearity.names)[["factor", "flag"]].to_numpy())
    assert (flags["total"], flags["level"], flags["near"]) == ("perfectly collinear", "constant", "collinear")
    dropped = collinearity.factors_to_drop(collinearity.names)
    assert dropped[:2] == ["level", "total"] and len(dropped) == 3
    assert not collinearity.table([name for name in collinearity.names if name not in dropped])["flag"].any()


def test_renumbering_classes_changes_no_vif():
    rng = np.random.default_rng(0)
    rock = rng.integers(4, size=300)
    factors, height = (
        [Factor("rock", "categorical", tuple("abcd")), Factor("height")],
        rock + rng.normal(size=300),
    )
    tables = [
        Collinearity.from_values(factors, np.float32([codes[rock], height]).T).table(["rock", "height"])[
            "vif"
        ]
        for codes in (np.arange(4), np.array([2, 0, 3, 1]))
    ]
    np.testing.assert_allclose(*tables)
    assert tables[0][1] > 1.5


def test_a_class_factors_tolerance_is_what_least_squares_leaves_of_it():
    rng = np.random.default_rng(0)
    rock = rng.integers(3, size=300)
    values = np.float32([rock, rock + rng.normal(size=300), (rock == 1) + rng.normal(size=300)]).T
    collinearity = Collinearity.from_values(
        [Factor("rock", "categorical", tuple("abc")), Factor("a"), Factor("b")], values
    )
    own = np.linalg.qr(np.column_stack([np.ones(300), rock == 0, rock == 1]))[0][:, 1:]
    left = np.linalg.lstsq(np.column_stack([np.ones(300), values[:, 1:]]), own)[1]
    assert collinearity.tolerances(collinearity.names)[0] == pytest.approx(left.mean())


def test_a_thousand_classes_on_many_rows_stay_a_small_matrix():
    rock = np.random.default_rng(0).integers(1000, size=(60_000, 1))
    collinearity = Collinearity.from_values(
        [Factor("rock", "categorical", tuple(map(str, range(1000))))], np.float32(rock)
    )
    np.testing.assert_allclose(collinearity.products, np.eye(100), atol=1e-9)
