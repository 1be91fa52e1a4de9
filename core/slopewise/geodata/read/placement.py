"""Checking that a study's files lie in one place, and blaming the right one when they do not."""

from collections.abc import Sequence

from slopewise.geodata.extent import Extent, placement_error, validate_georeferencing
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.vector_file import vector_extent
from slopewise.geodata.source import Source


def extent_of(source: Source) -> Extent:
    source.validate_options()
    if source.kind() != "raster":
        return vector_extent(source)
    with open_raster(source) as raster:
        return raster.extent


def check_placement(sources: Sequence[Source]) -> None:
    """Raise PlacementError for the first file that is out of place. The first source gives the grid."""
    extents = [extent_of(source) for source in sources]
    if not extents:
        return
    placed = [extent for extent in extents if extent.crs]
    if placed and len(placed) < len(extents):
        lost = next(extent for extent in extents if not extent.crs)
        raise placement_error(lost, max(placed, key=Extent.crs_plausibility), placed)
    if not placed and sources[0].kind() == "raster":
        with open_raster(sources[0]) as raster:
            validate_georeferencing(raster.extent, raster.cell_size)

    def standing(extent: Extent) -> tuple[int, int]:
        # Files made together share their mistake, so a sound CRS counts for more than a majority.
        return extent.crs_plausibility(), sum(extent.is_near(other) for other in extents)

    first = extents[0]
    for extent in extents[1:]:
        if extent.is_near(first):
            continue
        curable = first.find_fix(extent, extents) and "swap_xy" not in extent.find_fix(first, extents)
        if standing(extent) > standing(first) and (curable or not extent.find_fix(first, extents)):
            raise placement_error(first, extent, extents)
        raise placement_error(extent, first, extents)
    if first.is_off_centre():
        raise first.error(
            f"lies {first.describe_location()}, far from the centre of its own CRS, which looks garbled", {}
        )
