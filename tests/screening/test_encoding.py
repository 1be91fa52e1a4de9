import numpy as np
import pytest

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.screening.encoding import fit_encoder
from slopewise.screening.settings import ScreeningSettings

ROCK = Factor("rock", "categorical", ("shale", "granite", "ice", "unseen"))
# Shale: 30 landslides on 40 units of ground. Granite: 10 on 58. Ice: none on 2.
CODES = np.repeat([0, 1, 0, 1, 2], [30, 10, 40, 58, 2])
LANDSLIDES = np.repeat([1.0, 0.0], [40, 100])


def encoded(factor, values, probes, default="zscore", **settings):
    slides = LANDSLIDES if len(values) == len(LANDSLIDES) else np.arange(len(values)) % 2.0
    column = np.float32(values)[:, None]
    encoder = fit_encoder(
        [factor], column, slides, 1 - slides, default, {factor.name: ScreeningSettings(**settings)}
    )
    return encoder, encoder.encode(np.float32(probes)[:, None])


def test_scales_by_hand_with_a_gap_as_the_average():
    values, probes = [2, 4, 4, 4, 5, 5, 7, 9, np.nan], [9, 3, np.nan]
    assert encoded(Factor("x"), values, probes)[1].ravel() == pytest.approx([2, -1, 0])
    assert encoded(Factor("x"), values, probes, encoding="minmax")[1].ravel() == pytest.approx(
        [1, 1 / 7, 3 / 7]
    )


def test_a_factor_that_was_constant_in_training_has_no_say_elsewhere():
    assert encoded(Factor("x"), [3, 3, 3, 3], [3, 5000])[1].ravel() == pytest.approx([0, 0], abs=1e-20)


def test_bearings_wrap_and_flat_ground_has_none():
    west_of_north, east_of_north, flat = encoded(Factor("aspect", "circular"), [0, 90], [359, 1, np.nan])[1]
    assert np.linalg.norm(west_of_north - east_of_north) < 0.04
    assert not flat.any()


def test_rare_unseen_and_missing_classes_are_the_average_of_the_rest():
    encoder, (shale, granite, *others) = encoded(ROCK, CODES, [0, 1, 2, 3, np.nan])
    assert not np.any(others)
    np.testing.assert_allclose(70 * shale + 68 * granite, 0, atol=1e-5)
    assert encoder.pooled_classes() == {"rock": ("ice", "unseen")}


def test_frequency_is_the_papers_value_and_a_rare_class_is_not_safe():
    lf = np.array([0.75 / 0.4, 0.25 / 0.58, 1, 1])
    assert encoded(ROCK, CODES, [0, 1, 2, 3], "frequency")[1].ravel() == pytest.approx(lf / lf.sum())


def test_class_codes_cannot_be_scaled():
    with pytest.raises(InputError, match="codes are names"):
        encoded(ROCK, CODES, [0], encoding="zscore")


def test_too_many_one_hot_columns_are_refused_by_the_widest_factor():
    factors = [Factor(f"map {n}", "categorical", tuple(map(str, range(n)))) for n in (600, 900, 700)]
    with pytest.raises(InputError, match=r"2,200 inputs, of which 'map 900' makes 900.*frequency"):
        fit_encoder(factors, np.zeros((9, 3), np.float32), np.ones(9), np.ones(9), "zscore", {})
