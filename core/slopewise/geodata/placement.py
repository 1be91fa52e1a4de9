"""Checking that a study's files lie in one place, and blaming the right one when they do not."""

from collections.abc import Sequence

from slopewise.geodata.extent import Extent, misplaced, require_measurable
from slopewise.geodata.raster_file import open_raster
from slopewise.geodata.source import Source
from slopewise.geodata.vector_file import vector_extent


def extent_of(source: Source) -> Extent:
    source.require_options_apply()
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
        raise misplaced(lost, max(placed, key=Extent.credibility), placed)
    if not placed and sources[0].kind() == "raster":
        with open_raster(sources[0]) as raster:
            require_measurable(raster.extent, raster.cell)

    def standing(extent: Extent) -> tuple[int, int]:
        # Files made together share their mistake, so a sound CRS counts for more than a majority.
        return extent.credibility(), sum(extent.fits(other) for other in extents)

    first = extents[0]
    for extent in extents[1:]:
        if extent.fits(first):
            continue
        curable = first.cure(extent, extents) and "swap_xy" not in extent.cure(first, extents)
        if standing(extent) > standing(first) and (curable or not extent.cure(first, extents)):
            raise misplaced(first, extent, extents)
        raise misplaced(extent, first, extents)
    if first.is_off_centre():
        raise first.error(
            f"lies {first.place()}, far from the centre of its own CRS, which looks garbled", {}
        )
