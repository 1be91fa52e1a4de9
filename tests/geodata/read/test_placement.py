from dataclasses import replace

import pytest
from shapely import Point

from slopewise.geodata.read.placement import check_placement
from slopewise.questions import GeoreferenceError

pytestmark = pytest.mark.filterwarnings("ignore:'crs' was not provided")


def applied_fixes(*sources):
    """Apply each proposed fix in turn, until the files lie together."""
    applied = []
    for _ in range(len(sources) + 1):
        try:
            check_placement(sources)
            return applied
        except GeoreferenceError as error:
            applied.append((error.file, error.correction))
            sources = [replace(s, **error.correction) if s.name == error.file else s for s in sources]
    raise AssertionError(f"the fixes do not end: {applied}")


def test_files_that_lie_together_pass_with_any_crs_or_none(raster, vector, text, ramp):
    points = text("Lat,Long\n34.6006,73.365\n")
    assert not applied_fixes(raster(ramp), vector([Point(5, 5)], crs="EPSG:3857"), points)
    assert not applied_fixes(raster(ramp, "bare.tif", crs=None), vector([Point(5, 5)], "bare.shp", crs=None))


def test_swapped_longitude_and_latitude_are_named_with_the_fix(raster, text, ramp):
    sources = raster(ramp), text("lon,lat\n34.6006,73.365\n", "pts.csv")
    with pytest.raises(GeoreferenceError, match=r'swapped.*\{ path = "pts.csv", swap_xy = true \}'):
        check_placement(sources)
    assert applied_fixes(*sources) == [("pts.csv", {"swap_xy": True})]


@pytest.mark.parametrize(
    ("row", "fix"),
    [
        ("350005,3829995", {"crs": "EPSG:32643"}),
        ("73.365,34.6006", {"crs": "EPSG:4326"}),
        ("3829995,350005", {"crs": "EPSG:32643", "swap_xy": True}),
    ],
)
def test_a_missing_crs_is_replaced_by_one_that_fits(raster, text, ramp, row, fix):
    assert applied_fixes(raster(ramp), text(f"x,y\n{row}\n")) == [("table.csv", fix)]


def test_a_dem_with_no_crs_is_offered_the_local_utm_zone(raster, vector, ramp):
    sources = raster(ramp, crs=None), vector([Point(5, 5)], crs="EPSG:4326")
    assert applied_fixes(*sources) == [("layer.tif", {"crs": "EPSG:32643"})]


def test_the_studys_crs_serves_only_files_that_state_none(raster, vector, ramp):
    sources = raster(ramp, crs=None), vector([Point(5, 5)], crs="EPSG:4326")
    assert not applied_fixes(*(replace(source, assumed_crs="EPSG:32643") for source in sources))


def test_the_odd_one_out_is_blamed_even_if_it_gives_the_grid(raster, vector, ramp):
    wrong, others = raster(ramp, "wrong.tif", crs="EPSG:32646"), [raster(ramp), vector([Point(5, 5)])]
    assert (
        applied_fixes(wrong, *others)
        == applied_fixes(*others, wrong)
        == [("wrong.tif", {"crs": "EPSG:32643"})]
    )


def test_a_file_from_elsewhere_has_no_fix(raster, ramp, north_up):
    with pytest.raises(GeoreferenceError, match=r"far\.tif lies at .* does not overlap layer\.tif") as caught:
        check_placement([raster(ramp), raster(ramp, "far.tif", transform=north_up(400_000, 3_000_000, 10))])
    assert caught.value.correction == {}
