import pytest
from pyproj import Transformer

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.web.maps.coordinates import parse_coordinates

BALAKOT = Grid("EPSG:32643", 335_000, 3_845_000, 30, 900, 1000)
ECUADOR = Grid("EPSG:32717", 711_000, 9_562_000, 10, 500, 500)


def degrees(text, grid):
    return Transformer.from_crs(grid.crs, 4326).transform(*parse_coordinates(text, grid))


@pytest.mark.parametrize(
    "text",
    [
        "34.55, 73.35",
        "34.55,73.35",
        "73.35 34.55",
        "34,55; 73,35",
        "34°33'N 73°21'E",
        "lat 34 33 0.0 lon 73 21 0",
    ],
)
def test_degrees_are_read_in_any_usual_spelling(text):
    assert degrees(text, BALAKOT) == pytest.approx((34.55, 73.35))


@pytest.mark.parametrize(
    "text", ["-3.975, -79.075", "3°58'30\"S 79°4'30\"W", "3.975 s, 79.075 w", "-3 58.5, -79 4.5"]
)
def test_south_and_west_may_be_signs_or_letters(text):
    assert degrees(text, ECUADOR) == pytest.approx((-3.975, -79.075))


@pytest.mark.parametrize(
    "text", ["348600 3824500", "3824500, 348600", "E 348,600 N 3,824,500", "348600,3824500"]
)
def test_the_grids_own_coordinates_are_read(text):
    assert parse_coordinates(text, BALAKOT) == (348_600, 3_824_500)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "two numbers"), ("Balakot", "two numbers"), ("51.5, 0", "outside"), ("9" * 400 + " 1", "outside")],
)
def test_a_place_that_cannot_be_found_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_coordinates(text, BALAKOT)
