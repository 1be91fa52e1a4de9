"""Small files that state vast sizes. They are read in a child process that has little memory to give."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import rasterio
from shapely import LineString, Point

from slopewise.errors import InputError
from slopewise.geodata import limits
from slopewise.geodata.archives import check_unpacked_size, extract_zip
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.read.vectors import read_features
from slopewise.geodata.source import Source
from tests.damage import write_sample_file

_READER = """
import json, resource, sys
from pathlib import Path
from slopewise.errors import InputError
from slopewise.geodata.discover.metadata import preview_dataset
from slopewise.geodata.read.rasters import grid_from_raster
from slopewise.geodata.source import Source

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in map(Path, sys.argv[1:]):
    try:
        preview_dataset(Source(path))
        grid_from_raster(Source(path))
    except InputError as error:
        print(json.dumps([path.name, str(error)]), flush=True)
"""


def patch(path, offset, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)


def workbook(path, cells, texts=""):
    """A workbook whose sheet is not where one would look for it."""
    relation = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relation.format(f"{kinds}/officeDocument", "xl/workbook.xml"))
        archive.writestr(
            "xl/workbook.xml", '<workbook><sheets><sheet name="a" r:id="a"/></sheets></workbook>'
        )
        archive.writestr("xl/_rels/workbook.xml.rels", relation.format(f"{kinds}/worksheet", "b/c"))
        archive.writestr("xl/b/c", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
        archive.writestr("xl/sharedStrings.xml", texts or "<sst/>")


def add_understated_member(path, name, megabytes):
    """Add a run of spaces whose two headers and checksum all describe only its first ten bytes."""
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(name, "w") as file:
            file.writelines([b" " * 10**6] * megabytes)
        member = archive.getinfo(name)
        member.file_size, member.CRC = 10, zlib.crc32(b" " * 10)
    patch(path, member.header_offset + 14, "<III", member.CRC, member.compress_size, member.file_size)


def write_bombs(folder, grid):
    def sparse(name, width, height, count=1, block=512):
        profile = {"dtype": "float32", "crs": grid.crs, "transform": grid.transform, "compress": "deflate"}
        tiles = {"tiled": True, "blockxsize": block, "blockysize": block, "sparse_ok": True}
        rasterio.open(folder / name, "w", "GTiff", width, height, count, **profile, **tiles).close()

    sparse("cells.tif", 40_000, 40_000)
    sparse("side.tif", 6_000_000, 16)
    sparse("bands.tif", 16, 16, count=3_000, block=16)
    sparse("block.tif", 16, 16, block=16_384)
    (folder / "cells.asc").write_text(
        "ncols 30000\nnrows 30000\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2 3\n"
    )
    for name in ("rows", "points"):
        write_sample_file(folder / f"{name}.shp")
    patch(folder / "rows.dbf", 4, "<I", 2**31)
    patch(folder / "points.shp", 100 + 8 + 40, "<i", 2**26)
    (folder / "wide.csv").write_text("a," * 1_999 + "a\n" + "1\n" * 100_000)
    (folder / "columns.csv").write_text(("a," * 3_000 + "a\n") * 3)
    features = [{"type": "Feature", "geometry": None, "properties": {f"p{n}": 1}} for n in range(3_000)]
    (folder / "columns.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    (folder / "deep.geojson").write_text("[" * 100_000)
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    (folder / "laughs.kml").write_text(f'<!DOCTYPE kml [<!ENTITY e0 "ha">{laughs}]><kml>&e10;</kml>')
    first = '<c r="A1"><v>1</v></c>'
    workbook(folder / "corner.xlsx", f"<row><c t='n' r='XFD1000000'><v>1</v></c>{first}</row>")
    workbook(folder / "unnamed.xlsx", f'<row>{first}</row><row r="1000000">{"<c><v>1</v></c>" * 1_000}</row>')
    cells = "<row>" + '<c t="s"><v>0</v></c>' * 10_000 + "</row>"
    workbook(folder / "shared.xlsx", cells, f"<sst><si><t>{'a' * 1_000_000}</t></si></sst>")
    # Under calamine's own limit, so that it would try to allocate these cells.
    workbook(folder / "sparse.xlsx", f'<row>{first}<c r="CL1000000"><v>1</v></c></row>')
    workbook(folder / "stated.xlsx", f"<row>{first}</row>", '<sst uniqueCount="4000000000"/>')
    workbook(folder / "understated.xlsx", f"<row>{first}</row>")
    add_understated_member(folder / "understated.xlsx", "xl/styles.xml", megabytes=500)
    for name, method in (("size.kmz", zipfile.ZIP_DEFLATED), ("bzip.zip", zipfile.ZIP_BZIP2)):
        with zipfile.ZipFile(folder / name, "w", method) as archive:
            archive.writestr("doc.kml", "a")
            archive.infolist()[0].file_size = 10**11 if name == "size.kmz" else 1
    with (folder / "members.zip").open("wb") as file:
        file.seek(1 << 30)
        file.write(struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, 1 << 30, 0, 0))


REFUSALS = {
    "cells.tif": "1,600,000,000 cells",
    "side.tif": "along one side",
    "bands.tif": "3,000 bands",
    "block.tif": "bytes in one block",
    "cells.asc": "cannot be read",
    "rows.shp": "rows.dbf cannot be read",
    "points.shp": "cannot be read",
    "wide.csv": "cells; the limit",
    "columns.csv": "3,001 columns",
    "columns.geojson": "3,000 columns",
    "deep.geojson": "cannot be read",
    "laughs.kml": "refers to",
    "corner.xlsx": "column XFD and row 1000000",
    "unnamed.xlsx": "1,000,000,000 cells",
    "shared.xlsx": "bytes of text",
    "sparse.xlsx": "90,000,000 cells",
    "stated.xlsx": "no rows of data",
    "understated.xlsx": "cannot be read",
    "size.kmz": "bytes unpacked",
    "bzip.zip": "unusual compression",
    "members.zip": "lists over 10,000 files",
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_vast_sizes_are_refused_with_little_memory(tmp_path, grid):
    write_bombs(tmp_path, grid)
    command = [sys.executable, "-c", _READER, *(tmp_path / name for name in REFUSALS)]
    child = subprocess.run(command, capture_output=True, text=True, check=False)
    assert child.returncode == 0, child.stdout + child.stderr
    messages = dict(map(json.loads, child.stdout.splitlines()))
    assert {
        name: messages.get(name) for name, words in REFUSALS.items() if words not in messages.get(name, "")
    } == {}


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_VERTICES", "MAX_COLUMNS", "MAX_TEXT_BYTES"])
def test_a_vector_file_past_a_limit_is_refused(vector, grid, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit is 1"):
        read_features(vector([Point(1, 1), Point(2, 2)], f"{limit}.geojson", a=[1, 2], b=[3, 4]), grid)


def test_a_zigzag_is_not_given_millions_of_corners(vector, grid):
    zigzag = LineString(np.tile([[0, 0], [4e5, 4e5]], (30_000, 1)))
    with pytest.raises(InputError, match="long edges"):
        read_features(vector([zigzag], crs="EPSG:4326"), grid)


def test_what_inner_zips_hold_counts_against_the_room(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", bytes(2_000_000))
    check_unpacked_size([tmp_path / "a.kmz"], 3_000_000, "It")
    with pytest.raises(InputError, match=r"needs 2\.0 MB, and 1\.0 MB .* Delete"):
        check_unpacked_size([tmp_path / "a.kmz"], 1_000_000, "It")


@pytest.mark.parametrize(
    ("name", "message"), [("a/" * 900 + "b", "inside each other"), ("<VRTDataset>.tif", "Rename it")]
)
def test_a_zip_with_an_unusable_name_is_refused(tmp_path, name, message):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "")
    with pytest.raises(InputError, match=message):
        extract_zip(tmp_path / "a.zip", tmp_path / "out")


def test_a_workbook_with_a_large_picture_is_read(tmp_path):
    write_sample_file(path := tmp_path / "large.xlsx")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/media/photo.png", bytes(11_000_000))
    assert len(read_table(Source(path))) == 40
