"""The small maps and charts that questions show."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.factor import Factor
from slopewise.geodata.layer import Layer
from slopewise.questions import QuestionChart, QuestionMap

_SIDE_PX = 160
_MAX_POINTS = 600
_MAX_BARS = 8
PointSets = Mapping[str, NDArray[np.float64]]


def layer_thumbnail(
    caption: str, layer: Layer | None, points: PointSets, *, close_up: bool = False
) -> QuestionMap:
    """Map named sets of points over a layer.

    A close-up shows single cells around the densest cluster of the first set, where the whole grid would not.
    """
    if layer is None:
        return QuestionMap(caption, points={name: _thinned(xy) for name, xy in points.items()})
    grid = layer.grid
    top, left, height, width = 0, 0, *grid.shape
    if close_up:
        cells = grid.cells_at(next(iter(points.values())))
        height, width = min(height, _SIDE_PX // 3), min(width, _SIDE_PX // 2)
        blocks = np.column_stack(np.divmod(cells[cells >= 0], grid.width)) // (height, width)
        distinct, counts = np.unique(blocks, axis=0, return_counts=True)
        top, left = np.minimum(
            distinct[counts.argmax()] * (height, width), np.subtract(grid.shape, (height, width))
        )
    step = -(-max(height, width) // _SIDE_PX)
    rows, columns = np.arange(top, top + height, step), np.arange(left, left + width, step)
    image = layer.at((rows[:, None] * grid.width + columns).ravel()).reshape(len(rows), len(columns))
    west, north = grid.west + left * grid.cell_m, grid.north - top * grid.cell_m
    east, south = west + len(columns) * step * grid.cell_m, north - len(rows) * step * grid.cell_m
    inside = {
        name: _thinned(xy[((xy >= (west, south)) & (xy <= (east, north))).all(axis=1)])
        for name, xy in points.items()
    }
    return QuestionMap(caption, (west, south, east, north), image, layer.classes, inside)


def value_histogram(factor: Factor, groups: Mapping[str, NDArray[np.float32]]) -> QuestionChart:
    """Chart how each named group of rows is spread over a factor's classes, or over bands of its values."""
    values = np.concatenate(list(groups.values()))
    distinct = np.unique(values[~np.isnan(values)])
    if factor.classes or len(distinct) <= _MAX_BARS:
        upper_edges = distinct
        names = [factor.classes[int(one)] if factor.classes else f"{one:.4g}" for one in upper_edges]
    else:
        known = (one[~np.isnan(one)] for one in groups.values())
        quantiles = np.linspace(0, 1, _MAX_BARS // len(groups) + 1)[1:]
        upper_edges = np.unique([np.quantile(one, quantiles, method="lower") for one in known if len(one)])
        names = [f"up to {top:.4g}" for top in upper_edges]
    # A blank sorts after every number.
    shares = np.array(
        [
            np.bincount(np.searchsorted(upper_edges, one), minlength=len(upper_edges) + 1) / len(one)
            for one in groups.values()
        ]
    )
    largest = np.argsort(-shares.max(axis=0), kind="stable")[: _MAX_BARS + 1]
    shown = np.sort(largest[shares[:, largest].any(axis=0)])
    return QuestionChart(
        f"The values of {factor.name}",
        [[*names, "blank"][place] for place in shown],
        dict(zip(groups, shares[:, shown].tolist(), strict=True)),
    )


def _thinned(xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return every nth point, so that a map has no more than it can show."""
    return xy[:: max(1, -(-len(xy) // _MAX_POINTS))]
