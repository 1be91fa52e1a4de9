"""No file can make Slopewise read another file or a URL. The canary is a server on loopback and a named pipe."""

import json
import re
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
import rasterio
from pyproj import CRS
from shapely import Point

from slopewise.errors import InputError
from slopewise.geodata.crs import WGS84, resolve_crs, transform_points
from slopewise.geodata.discover.metadata import preview_dataset
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.vectors import read_features
from slopewise.geodata.source import Source
from tests import canaries

canary, canary_server = canaries.canary, canaries.canary_server

POINT = '{"type": "Feature", "properties": {}, "geometry": {"type": "Point", "coordinates": [73.3, 34.6]%s}}'
PLACEMARK = "<Placemark><name>%s</name><Point><coordinates>73.3,34.6</coordinates></Point></Placemark>"


def vrt(target):
    return (
        '<VRTDataset rasterXSize="10" rasterYSize="8"><GeoTransform>0,1,0,8,0,-1</GeoTransform><VRTRasterBand '
        f'dataType="Byte" band="1" subClass="VRTRawRasterBand"><SourceFilename>{target}</SourceFilename>'
        "</VRTRasterBand></VRTDataset>"
    )


def referring_files(url):
    return [
        vrt(f"/vsicurl/{url}"),
        f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>",
        f'<GDAL_WMS><Service name="TiledWMS"><ServerUrl>{url}</ServerUrl></Service></GDAL_WMS>',
        f"<GDALTileIndexDataset><IndexDataset>{url}</IndexDataset></GDALTileIndexDataset>",
        f'<MRF_META><Raster><Size x="9" y="9"/><DataFile>/vsicurl/{url}</DataFile></Raster></MRF_META>',
        f'<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>{url}</SrcDataSource></OGRVRTLayer>'
        "</OGRVRTDataSource>",
        f"<OGRWFSDataSource><URL>{url}</URL></OGRWFSDataSource>",
        json.dumps({"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline ! read {url}"}),
        url,
    ]


def look_at(source):
    with suppress(InputError):
        preview_dataset(source)
        if source.kind() == "raster":
            with open_raster(source) as raster:
                raster.dataset.overviews(1)
        elif source.kind() == "vector":
            read_features(source, None)


@pytest.mark.parametrize(
    "suffix", ["tif", "asc", "img", "hgt", "gpkg", "geojson", "gdalg.json", "kml", "xlsx", "kmz", "vrt"]
)
def test_a_referring_format_under_another_suffix_is_refused(text, canary, suffix):
    for number, content in enumerate(referring_files(canary.url)):
        with pytest.raises(InputError):
            preview_dataset(text(content, f"{number}.{suffix}"))
    assert not canary.accesses


@pytest.mark.parametrize("main", ["a.tif", "a.asc", "a.img", "a.sdat"])
@pytest.mark.parametrize("ending", [".ovr", ".OVR", ".msk", ".MSK", ".aux"])
def test_a_side_file_is_not_followed(raster, ramp, text, canary, main, ending):
    source = raster(ramp, main)
    text(referring_files(canary.url)[1], main + ending)
    look_at(source)
    assert not canary.accesses


def test_a_raster_is_read_beside_its_pyramids(raster, ramp):
    source = raster(ramp)
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(source.path, "r+") as dataset:
        dataset.build_overviews([2])
    assert preview_dataset(source).values.max() == ramp.max()


@pytest.mark.parametrize("main", ["a.tif", "a.asc", "a.img", "a.sdat"])
def test_an_overview_named_in_the_aux_xml_is_not_followed(raster, ramp, text, canary, main):
    source = raster(ramp, main)
    text(
        f'<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">/vsicurl/{canary.url}</MDI></Metadata>'
        f'<Metadata domain="GEOLOCATION"><MDI key="X_DATASET">/vsicurl/{canary.url}</MDI></Metadata>'
        f"<SRS>{canary.url}</SRS></PAMDataset>",
        f"{main}.aux.xml",
    )
    look_at(source)
    assert not canary.accesses


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
@pytest.mark.parametrize("name", ["a.tif", "a.tif.msk"])
def test_an_overview_named_inside_a_tiff_is_not_followed(raster, ramp, canary, tmp_path, name):
    source = raster(ramp, "a.tif")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(source.path, "r+") as dataset:
        dataset.write_mask(ramp > 1100)
    with rasterio.open(tmp_path / name, "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"/vsicurl/{canary.url}")
    look_at(source)
    assert not canary.accesses


def test_an_erdas_header_cannot_name_a_data_file_elsewhere(ramp, grid, tmp_path):
    profile = {"count": 1, "dtype": "float32", "transform": grid.transform, "USE_SPILL": True}
    with rasterio.open(tmp_path / "abcde.img", "w", "HFA", *ramp.shape[::-1], **profile) as dataset:
        dataset.write(ramp, 1)
    assert preview_dataset(Source(tmp_path / "abcde.img")).values.max() == ramp.max()
    (tmp_path / "abcde.ige").rename(tmp_path / "ab.ige")
    (tmp_path / "sent").mkdir()
    header = (tmp_path / "abcde.img").read_bytes().replace(b"abcde.ige", b"../ab.ige")
    (tmp_path / "sent" / "a.img").write_bytes(header)
    with pytest.raises(InputError, match="refers to"):
        preview_dataset(Source(tmp_path / "sent" / "a.img"))


@pytest.mark.parametrize(
    "member",
    [
        '"crs": {"type": "link", "properties": {"href": "URL"}}',
        '"\\u0063rs": {"type": "link", "properties": {"href": "URL"}}',
        '"crs": {"a": {}, "type": "link", "properties": {"href": "URL"}}',
        '"CRS\\u0000": {"a": {}, "type": "URL", "properties": {"url": "URL"}}',
        "'crs': {'type': 'link', 'properties': {'href': 'URL'}}",
        '"crs": {"type": "name", "properties": {"name": "URL"}}',
        '"crs": {"type": "name", "properties": {"name": "+init=PIPE:a"}}',
    ],
)
def test_the_crs_of_a_geojson_is_not_followed(text, canary, member):
    member = (
        member.replace('URL"}', f'{canary.url}"}}')
        .replace("URL'", f"{canary.url}'")
        .replace("PIPE", canary.pipe)
    )
    look_at(text(f'{{"type": "FeatureCollection", {member}, "features": [{POINT % ""}]}}', "a.geojson"))
    look_at(text(POINT % f", {member}", "b.geojson"))
    assert not canary.accesses


def test_links_and_entities_in_kml_are_not_followed(text, canary):
    schema = f"{canary.url}?SERVICE=WFS&amp;VERSION=1.0.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a"
    as_gml = (
        'xmlns:k="k" xmlns:gml="http://www.opengis.net/gml" xmlns:wfs="http://www.opengis.net/wfs" '
        f'xsi:schemaLocation="a {schema}"'
    )
    link = f"<NetworkLink><Link><href>{canary.url}</href></Link></NetworkLink><styleUrl>{canary.url}#a</styleUrl>"
    for number, content in enumerate(
        [
            f"<kml><Document>{link}{PLACEMARK % 'a'}</Document></kml>",
            f'<!DOCTYPE kml [<!ENTITY a SYSTEM "{canary.pipe}">]><kml>{PLACEMARK % "&a;"}</kml>',
            f'<!DOCTYPE kml SYSTEM "{canary.url}"><kml>{PLACEMARK % "a"}</kml>',
            f"<k:kml {as_gml}><gml:featureMember/></k:kml>",
            f"<!-- <wfs:FeatureCollection {as_gml}> {' ' * 9000} --><kml>{PLACEMARK % 'a'}</kml>",
            f"<?a ?b> {referring_files(canary.url)[5]} <?c ?><kml/>",
            f"<kml>{referring_files(canary.url)[5]}</kml>",
            f'<kml><WFS_Capabilities><Get onlineResource="{canary.url}"/></WFS_Capabilities></kml>',
        ]
    ):
        look_at(text(content, f"{number}.kml"))
    assert not canary.accesses


def crs_texts(path):
    utm = CRS("EPSG:32643").to_wkt("WKT1_GDAL").rpartition(",AUTHORITY")[0].replace("UTM zone 43N", "mine")
    shifted = f"+proj=utm +zone=43 +ellps=intl +nadgrids={path}"
    return [
        f'{utm},EXTENSION["PROJ4","+init={path}:a"]]',
        f'{utm},EXTENSION["PROJ4","+proj=utm +INIT = {path}:a"]]',
        f'{utm},EXTENSION["PROJ4","{shifted}"]]',
        utm.replace('AUTHORITY["EPSG","6326"]', f'EXTENSION["PROJ4_GRIDS","{path}"]') + "]",
        CRS(shifted.replace(path, "GRID")).to_wkt().replace("GRID", path),
        CRS(shifted.replace(path, "GRID")).to_json().replace("GRID", path),
        shifted,
        f"+init={path}:a",
    ]


def test_a_crs_setting_cannot_name_a_file(canary, tmp_path):
    for crs in crs_texts(canary.pipe) + crs_texts(canary.url):
        with pytest.raises(InputError, match="CRS"):
            transform_points(
                np.array([[5e5, 4e6]]), resolve_crs(Source(tmp_path / "a.tif", crs=crs), None), WGS84
            )
    assert not canary.accesses


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:4267", "EPSG:26910+5703", "EPSG:27700", "ESRI:54009"])
def test_ordinary_crs_texts_are_not_taken_for_paths(crs, tmp_path):
    for written in (CRS(crs).to_wkt(), CRS(crs).to_wkt("WKT1_GDAL"), CRS(crs).to_json()):
        assert resolve_crs(Source(tmp_path / "a.tif"), written)


@pytest.mark.parametrize("number", [0, 2, 3, 7])
@pytest.mark.parametrize("place", ["shapefile", "grid", "aux.xml", "geopackage", "tiff", "erdas"])
def test_a_stated_crs_cannot_name_a_file(raster, ramp, vector, text, canary, place, number):
    crs = crs_texts(canary.pipe)[number]
    if place == "geopackage":
        source = altered(vector([Point(5, 5)]), "")
        with closing(sqlite3.connect(source.path)) as database, database:
            database.execute("UPDATE gpkg_spatial_ref_sys SET definition = ?, organization = 'NONE'", [crs])
    elif place in ("tiff", "erdas"):
        long_named = crs_texts("/")[0].partition(",EXTENSION")[0].replace("mine", "x" * 200) + "]"
        with rasterio.Env(GTIFF_ESRI_CITATION=True):
            source = raster(
                ramp,
                "a.img" if place == "erdas" else "a.tif",
                crs=long_named.replace("Transverse_Mercator", "Aitoff"),
            )
        content = source.path.read_bytes()
        [stored] = re.findall(rb"PROJCS\[[ -{]+\]", content)
        short = re.sub(r",AUTHORITY\[.*?\]|,AXIS\[.*?\]", "", crs).encode()
        assert len(short) <= len(stored)
        source.path.write_bytes(content.replace(stored, short.ljust(len(stored))))
    elif place == "aux.xml":
        source = raster(ramp, "a.tif")
        text(
            f"<PAMDataset><SRS>{crs.replace('/', '&#47;').replace('=', '&#61;')}</SRS></PAMDataset>",
            "a.tif.aux.xml",
        )
    else:
        source = vector([Point(5, 5)], "a.shp") if place == "shapefile" else raster(ramp, "a.asc")
        text(crs, "a.prj")
    look_at(source)
    assert not canary.accesses


def test_an_erdas_side_file_cannot_name_a_file(raster, ramp, text, canary):
    source = raster(ramp, "a.tif")
    text(f"EHFA_HEADER_TAG\0{crs_texts(canary.pipe)[3]}\0", "a.aux")
    with pytest.raises(InputError, match=r"a\.aux refers to"):
        preview_dataset(source)


def altered(source, script):
    with closing(sqlite3.connect(source.path)) as database:
        database.executescript(script)
    return source


@pytest.mark.parametrize(
    "script",
    [
        "CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n",
        "ALTER TABLE shapes ADD COLUMN vast BLOB AS (zeroblob(1000))",
        "PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES ('table', 'v', 'v', 0, "
        "'CREATE VIRTUAL TABLE v /* USING rtree( */ USING VirtualOGR(''URL'')')",
    ],
)
def test_a_geopackage_that_computes_its_rows_is_refused(vector, canary, script):
    with pytest.raises(InputError, match="plain tables"):
        preview_dataset(altered(vector([Point(5, 5)]), script.replace("URL", canary.url)))
    assert not canary.accesses


@pytest.mark.parametrize("ending", ["-wal", "-journal"])
def test_a_geopackage_with_changes_waiting_beside_it_is_refused(vector, text, ending):
    source = vector([Point(5, 5)])
    text("changes", f"shapes.gpkg{ending}")
    with pytest.raises(InputError, match="Close it"):
        preview_dataset(source)


def test_layer_and_column_names_stay_names(vector):
    layer, column = "a\"; DROP TABLE 'b' --", 'x" FROM (SELECT 1) /vsicurl/'
    vector([Point(5, 5)], layer="other")
    source = vector([Point(5, 5), Point(9, 9)], layer=layer, **{column: [1, 2]})
    assert read_features(Source(source.path, layer=layer), None).frame[column].tolist() == [1, 2]
