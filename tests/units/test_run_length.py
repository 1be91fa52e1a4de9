import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.units.run_length import RunLengthUnits


def pieces(labels, aspect_deg=0):
    labels = np.asarray(labels, np.int32)
    aspect = np.exp(1j * np.radians(np.broadcast_to(aspect_deg, labels.shape))).astype(np.complex64)
    return RunLengthUnits.from_overlay(
        Grid(None, 0, 0, 1, labels.shape[1], labels.shape[0]), aspect.ravel(), labels.ravel()
    )


def numbers(units):
    return units.rasterize(np.arange(units.count + 1)).reshape(units.grid.shape)


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 3)))
def test_pieces_and_their_neighbours_are_those_found_cell_by_cell(labels):
    units = pieces(labels)
    unit = numbers(units)
    assert np.array_equal(unit == 0, labels == 0)
    assert units.count == sum(ndimage.label(labels == value)[1] for value in (1, 2, 3))
    sides = [*zip(unit[1:].flat, unit[:-1].flat, strict=True)]
    sides += zip(unit[:, 1:].flat, unit[:, :-1].flat, strict=True)
    expected = {(min(side), max(side)) for side in sides if 0 < min(side) < max(side)}
    assert list(zip(*units.neighbours(), strict=True)) == sorted(expected)


def test_a_sliver_joins_the_neighbour_that_faces_its_way():
    labels = [[1, 1, 2, 3, 3, 3]]
    assert numbers(pieces(labels, [350, 350, 10, 90, 90, 90]).merge_slivers(2)).tolist() == [
        [1, 1, 1, 2, 2, 2]
    ]
    assert numbers(pieces(labels, [350, 350, 70, 90, 90, 90]).merge_slivers(2)).tolist() == [
        [1, 1, 2, 2, 2, 2]
    ]


def test_between_neighbours_that_face_alike_the_longer_border_wins():
    merged = numbers(pieces([[1, 3, 3], [1, 2, 3], [1, 3, 3]]).merge_slivers(2))
    assert merged.tolist() == [[1, 2, 2]] * 3


def test_an_island_stays_a_unit_however_small():
    assert numbers(pieces([[1, 0, 2, 2]]).merge_slivers(9)).tolist() == [[1, 0, 2, 2]]
