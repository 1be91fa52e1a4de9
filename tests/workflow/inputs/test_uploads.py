import io
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from slopewise.errors import InputError
from slopewise.geodata.archives import is_junk_file
from slopewise.study.library import StudyLibrary
from slopewise.workflow.inputs import uploads
from slopewise.workflow.inputs.uploads import remove_upload, store_uploads

_KILLED = """
import io, os, sys
from slopewise.study.folder import Study
from slopewise.workflow.inputs.uploads import store_uploads

def cut_off():
    yield "a.shp", io.BytesIO(b"shapes")
    os._exit(9)

store_uploads(Study.open(sys.argv[1]), cut_off())
"""


@pytest.fixture
def study(tmp_path):
    return StudyLibrary(tmp_path / "studies").create("Uploads")


def store(study, room_bytes=None, **files):
    named = [(name.replace("_", "."), io.BytesIO(content)) for name, content in files.items()]
    store_uploads(study, named, room_bytes)


def kept(study):
    paths = (path.relative_to(study.folder) for path in study.folder.rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in paths if not is_junk_file(path) and path.name != "study.toml")


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return packed.getvalue()


def test_a_late_side_file_finds_its_layer_and_nothing_is_overwritten(study):
    store(study, a_shp=b"1")
    store(study, b_tif=b"1")
    store(study, a_shp=b"1", a_prj=b"1", b_tif=b"2")
    assert kept(study) == ["files/1/a.prj", "files/1/a.shp", "files/2/b.tif", "files/3/b.tif"]


@pytest.mark.parametrize(
    "files",
    [
        {"a_tif": bytes(1_001_000)},
        {"a_tif": bytes(600_000), "b_tif": bytes(600_000)},
        {"a_tif": bytes(600_000), "b_zip": zipped(c_tif=bytes(600_000))},
        {"a_zip": zipped(b_kmz=zipped(doc_kml=bytes(2_000_000)))},
    ],
    ids=["file", "files", "zip", "zip in a zip"],
)
def test_an_upload_past_the_room_is_refused_whole(study, files):
    with pytest.raises(InputError, match="Delete a study"):
        store(study, 1_000_000, **files)
    assert not kept(study)
    store(study, 2_100_000, **files)
    assert kept(study)


def test_a_name_cannot_leave_the_batch(study):
    store_uploads(study, [(name, io.BytesIO()) for name in ("../../a.tif", "..", "C:\\b.tif", "")])
    assert kept(study) == ["files/1/C__b.tif", "files/1/_", "files/1/_.", "files/1/_._.._a.tif"]
    with pytest.raises(InputError, match="Rename it"):
        store_uploads(study, [("a" * 300, io.BytesIO())])


def test_a_study_holds_only_so_many_files(study, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_INPUT_FILES", 3)
    store(study, a_tif=b"", b_tif=b"")
    with pytest.raises(InputError, match="4 files; the limit is 3"):
        store(study, c_tif=b"")


def test_a_read_only_study_takes_and_loses_no_file(study):
    store(study, a_tif=b"1")
    with pytest.raises(InputError, match="read-only"):
        store(replace(study, read_only=True), b_tif=b"1")
    with pytest.raises(InputError, match="read-only"):
        remove_upload(replace(study, read_only=True), study.folder / "files/1/a.tif")
    assert kept(study) == ["files/1/a.tif"]


def test_a_file_outside_the_study_is_never_removed(study, tmp_path):
    (tmp_path / "mine.tif").touch()
    with pytest.raises(InputError, match="outside"):
        remove_upload(study, study.folder / "../../mine.tif")
    assert (tmp_path / "mine.tif").exists()


def test_a_killed_upload_leaves_no_file_and_the_next_one_sweeps_up(study):
    assert subprocess.run([sys.executable, "-c", _KILLED, study.folder], check=False).returncode == 9
    assert not kept(study) and list(study.folder.rglob("a.shp"))
    store(study, b_tif=b"1")
    assert not list(study.folder.rglob("a.shp"))


def test_a_layer_of_the_same_name_in_another_format_shares_no_side_file(study):
    store(study, a_asc=b"1")
    store(study, a_shp=b"1", a_prj=b"1")
    store(study, b_dbf=b"1")
    store(study, b_shp=b"1")
    assert kept(study) == [
        "files/1/a.asc",
        "files/2/a.prj",
        "files/2/a.shp",
        "files/3/b.dbf",
        "files/3/b.shp",
    ]
