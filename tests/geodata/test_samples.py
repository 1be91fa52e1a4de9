import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pyproj import Geod
from shapely import box

from slopewise.errors import InputError
from slopewise.geodata.inventory.sample_table import read_sample_table

TABLE = """ID,Slope,Aspect,LandCover,rock,soil_depth,blank,state,LS
1,10.5,350,41,slate,1,,VD,1
2,-9999,-1,21,Gneiss,2,,VD,0
3,30,90,21,gneiss,2,,VD,
4,20,180,21,gneiss ,3,,VD,0
"""


@pytest.mark.parametrize(
    ("yes", "no", "count"), [("1", "0", 1), ("TRUE", "false", 1), ("Yes", "NO", 1), ("3", "0", 3)]
)
def test_labels_are_flags_words_or_counts(text, yes, no, count):
    assert_array_equal(read_sample_table(text(f"a,ls\n1,{yes}\n2,{no}\n"), "LS").landslides, [count, 0])


def test_columns_are_sorted_into_factors_and_the_rest_is_accounted_for(text):
    table = read_sample_table(text(TABLE), "ls")
    assert [(factor.name, factor.scale, factor.classes) for factor in table.factors] == [
        ("Slope", "continuous", ()),
        ("Aspect", "circular", ()),
        ("LandCover", "categorical", ("21", "41")),
        ("rock", "categorical", ("Gneiss", "slate")),
        ("soil_depth", "continuous", ()),
    ]
    assert_array_equal(table.values, [[10.5, 350, 1, 1, 1], [np.nan, np.nan, 0, 0, 2], [20, 180, 0, 0, 3]])
    assert_array_equal(table.rows, [0, 1, 3])
    assert table.xy is None
    assert {
        "Dropped 1 row with no label.",
        "Left out as an id: ID.",
        "Left out as empty: blank.",
        "Left out as constant: state.",
        '"Slope" is missing in 1 row.',
    } <= set(table.notes)


def test_the_users_columns_and_scales_win(text):
    table = read_sample_table(text(TABLE), "LS", ["id", "landcover"], {"landcover": "continuous"})
    assert [factor.name for factor in table.factors] == ["id", "landcover"]
    assert_array_equal(table.values, [[1, 41], [2, 21], [4, 21]])


@pytest.mark.parametrize("names", ["lon,lat", "X,Y"])
def test_degrees_become_metres(text, names):
    table = read_sample_table(text(f"{names},a,ls\n10.5,60,1,1\n10.6,60.1,2,0\n,,3,1\n"), "ls")
    distance_m = Geod(ellps="WGS84").inv(10.5, 60, 10.6, 60.1)[2]
    assert np.linalg.norm(np.diff(table.xy, axis=0)) == pytest.approx(distance_m, rel=1e-3)
    assert [factor.name for factor in table.factors] == ["a"]


def test_the_size_of_a_unit_is_no_factor_under_any_name(vector):
    generator = np.random.default_rng(0)
    sides = generator.uniform(1, 9, 90)
    shapes = [box(10 * i, 0, 10 * i + side, side) for i, side in enumerate(sides)]
    columns = {"area": sides**2, "cells": sides**2 / 4, "cat": sides // 3, "slope": generator.random(90)}
    source = vector(shapes, y=generator.integers(0, 3, 90), rock=generator.choice(["a", "b"], 90), **columns)
    table = read_sample_table(source, "y")
    assert [factor.name for factor in table.factors] == ["rock", "slope"]
    assert (table.has_polygons, table.xy.shape) == (True, (90, 2))
    assert not read_sample_table(source, None, ["slope"]).landslides.any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,ls\n1,1\n2,maybe\n", 'holds "maybe" in data row 2'),
        ("a,ls\n1,0.5\n2,0\n", 'holds "0.5"'),
        ("a,ls\n1,1\n2,1\n", "every row"),
        ("a,slide\n1,1\n2,0\n", 'no column "ls"'),
        ("a,ls\n1.5,1\n2.5,0\n3.5,0\n4..5,1\n", 'data row 4 holds "4..5"'),
        ("id,ls\n1,1\n2,0\n", "no column that can serve"),
    ],
)
def test_unusable_samples_get_a_message_with_the_cause(text, content, cause):
    with pytest.raises(InputError, match=cause):
        read_sample_table(text(content), "ls")
