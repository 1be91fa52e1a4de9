"""Checking that a study's files lie in one place, and finding which of them is wrong when they do not."""

from collections.abc import Sequence

from slopewise.geodata.extent import Extent, placement_error, validate_georeferencing
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.vector_file import vector_extent
from slopewise.geodata.source import Source


def extent_of(source: Source) -> Extent:
    """Return where a file of any kind lies, after checking that its options apply to that kind."""
    source.validate_options()
    if source.kind() != "raster":
        return vector_extent(source)
    with open_raster(source) as raster:
        return raster.extent


def check_placement(sources: Sequence[Source]) -> None:
    """Raise GeoreferenceError for the first file that is out of place. The first source is the one that gives the
    grid.
    """
    extents = [extent_of(source) for source in sources]
    if not extents:
        return
    with_crs = [extent for extent in extents if extent.crs]
    if with_crs and len(with_crs) < len(extents):
        without_crs = next(extent for extent in extents if not extent.crs)
        raise placement_error(without_crs, max(with_crs, key=Extent.crs_plausibility), with_crs)
    if not with_crs and sources[0].kind() == "raster":
        with open_raster(sources[0]) as raster:
            validate_georeferencing(raster.extent, raster.cell_size)

    def credibility(extent: Extent) -> tuple[int, int]:
        # Files made together share their mistake, so a sound CRS counts for more than a majority.
        return extent.crs_plausibility(), sum(extent.is_near(other) for other in extents)

    first = extents[0]
    for extent in extents[1:]:
        if extent.is_near(first):
            continue
        first_is_fixable = first.find_fix(extent, extents) and "swap_xy" not in extent.find_fix(
            first, extents
        )
        if credibility(extent) > credibility(first) and (
            first_is_fixable or not extent.find_fix(first, extents)
        ):
            raise placement_error(first, extent, extents)
        raise placement_error(extent, first, extents)
    if first.is_off_centre():
        raise first.error(
            f"lies {first.describe_location()}, far from the centre of its own CRS, so that CRS is probably garbled",
            {},
        )
