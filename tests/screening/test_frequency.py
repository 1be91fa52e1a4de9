import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.screening.classes import FactorClasses
from slopewise.screening.frequency import frequency_ratio, frequency_table, normalise_frequency_ratio

# Table 2 of the slope-unit paper: percent of landslides, percent of units, LF and quantified value.
PAPER = {
    "elevation": (
        [0, 57.98, 40.65, 1.37, 0], [0, 36.38, 41.08, 13.64, 8.9],
        [0, 1.59, 0.99, 0.1, 0], [0, 0.59, 0.37, 0.04, 0],
    ),
    "slope": (
        [18.76, 38.78, 34.44, 7.87, 0.45], [15.82, 34.53, 37.38, 11.37, 0.91],
        [1.18, 1.12, 0.92, 0.69, 0.49], [0.27, 0.25, 0.21, 0.16, 0.11],
    ),
    "aspect": (
        [0.06, 12.33, 10.82, 13.97, 15.54, 10.95, 10.76, 12.78, 12.78],
        [0.15, 9.98, 12.5, 11.6, 16.85, 10.99, 11.87, 11.17, 14.89],
        [0.4, 1.24, 0.87, 1.2, 0.92, 1, 0.91, 1.14, 0.86], [0.05, 0.14, 0.1, 0.14, 0.11, 0.12, 0.11, 0.13, 0.1],
    ),
    "lithology": (
        [4.43, 25.63, 21.1, 1.73, 13.01, 15.51, 18.59], [4.7, 20.39, 17.35, 1.48, 9.4, 16.72, 29.97],
        [0.94, 1.27, 1.22, 1.17, 1.38, 0.93, 0.62], [0.12, 0.17, 0.16, 0.16, 0.18, 0.12, 0.09],
    ),
    "faults": (
        [9.58, 9.58, 10.58, 9.4, 60.86], [5.78, 5.4, 5.42, 5.35, 78.06],
        [1.66, 1.77, 1.95, 1.76, 0.78], [0.21, 0.22, 0.25, 0.22, 0.1],
    ),
    "drainage": (
        [17.48, 15.07, 15.62, 15.84, 15.01, 9.75, 11.23], [17.04, 14.69, 15.42, 14.54, 14.51, 8.87, 14.92],
        [1.03, 1.03, 1.01, 1.09, 1.03, 1.1, 0.75], [0.15, 0.15, 0.14, 0.15, 0.15, 0.16, 0.1],
    ),
}  # fmt: skip


@pytest.mark.parametrize("factor", PAPER)
def test_the_papers_table_follows_from_its_percentages(factor):
    landslides, units, lf, value = map(np.array, PAPER[factor])
    frequency = frequency_ratio(landslides, units)
    np.testing.assert_allclose(frequency, lf, atol=0.015)
    np.testing.assert_allclose(normalise_frequency_ratio(frequency), value, atol=0.01)


def test_a_table_counted_by_hand_keeps_its_empty_class_and_its_gaps():
    classes = FactorClasses(("low", "middle", "high"), breaks=(10, 20))
    census = [np.float32([1, 2, 3, 4, 5]), np.float32([20, 30, 40, np.nan, np.nan])]
    table = frequency_table(classes, np.float32([1, 20]), np.array([1.0, 3.0]), census)
    assert table["class"].tolist() == ["low", "middle", "high", "No value"]
    assert table["units"].tolist() == [5, 0, 3, 2]
    assert table["lpp"].tolist() == [25, 0, 75, 0]
    assert table["lf"].tolist() == pytest.approx([0.5, 0, 2.5, 0])
    assert table["quantified"].tolist() == pytest.approx([1 / 6, 0, 5 / 6, 0])


@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(1, 999)), min_size=1).filter(lambda rows: rows[0][0])
)
def test_the_ground_as_a_whole_has_a_frequency_of_one(rows):
    landslides, units = np.array(rows, float).T
    assert np.average(frequency_ratio(landslides, units), weights=units) == pytest.approx(1)
