import numpy as np
from shapely import LineString, Point, box

from slopewise.geodata.discover.datasets import column_values, discover_datasets


def test_each_dataset_of_a_folder_gets_a_fitting_proposal(raster, vector, text, ramp, tmp_path):
    squares = [box(0, 0, 9, 9), box(10, 0, 19, 9)]
    raster(ramp, "n34e073_v3.asc")
    raster(ramp % 360, "aspect.tif")
    raster(np.uint8(ramp % 3), "Geology.tif")
    vector(squares, "geology.shp", fid_1=[1, 2], code=[7, 8], Formation=["Murree", "Panjal"])
    vector(squares, "project.gpkg", layer="Landslides", event_date=["2005-10-08", "2010-07-30"])
    vector(squares[:1], "project.gpkg", layer="mapped")
    vector([LineString([(0, 0), (9, 9)])], "roads.geojson", "EPSG:4326")
    vector([Point(1, 1)], "non_landslides.kml", "EPSG:4326")
    text("station,lon,lat,elevation,rain_mm\nA,73.3,34.6,900,1200\nB,73.4,34.5,1000,1500\n", "gauges.csv")
    text("", "README.txt")
    datasets = {
        metadata.name: metadata for metadata in discover_datasets(tmp_path) if metadata.role != "unused"
    }
    assert {name: metadata.role for name, metadata in datasets.items() if metadata.role != "factor"} == {
        "n34e073_v3": "dem",
        "landslides": "inventory",
        "mapped": "area",
        "non_landslides": "non_landslides",
    }
    assert {
        name: (metadata.kind, metadata.column)
        for name, metadata in datasets.items()
        if metadata.role == "factor"
    } == {
        "aspect": ("circular", None),
        "geology": ("categorical", "Formation"),
        "roads_distance": ("distance", None),
        "gauges": ("interpolated", "rain_mm"),
    }
    assert (datasets["landslides"].source.layer, datasets["landslides"].date) == ("Landslides", "event_date")
    assert datasets["geology"].summary == "2 polygons, EPSG:32643"


def test_a_sample_table_is_proposed_with_its_label_and_coordinates(text, tmp_path):
    text("Easting,Northing,slope,Landslide\n350000,3830000,30,yes\n350100,3830100,5,no\n")
    (metadata,) = discover_datasets(tmp_path)
    assert (metadata.role, metadata.label, metadata.x, metadata.y) == (
        "table",
        "Landslide",
        "Easting",
        "Northing",
    )


def test_what_cannot_be_read_is_listed_with_its_problem(vector, text, tmp_path):
    vector([Point(1, 1)], "a.shp")
    vector([Point(1, 1)], "b.shp")
    (tmp_path / "a.dbf").unlink()
    (tmp_path / "b.shp").unlink()
    text("\0" * 500, "c.tif")
    text("", "d.docx")
    causes = ["without a.dbf", "without b.shp", "damaged", "not in a format"]
    for metadata, cause in zip(discover_datasets(tmp_path), causes, strict=True):
        assert (metadata.role, cause in metadata.problem) == ("unused", True)


def test_a_columns_values_come_in_their_natural_order(text):
    source = text("n,kind\n10,slide\n9,Fall\n10,\n")
    assert (column_values(source, "N"), column_values(source, "kind")) == (["9", "10"], ["Fall", "slide"])
