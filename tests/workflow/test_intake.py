import io
import zipfile

import pytest

from slopewise.errors import InputError, PlacementError
from slopewise.study.folder import Study
from slopewise.study.library import Library
from slopewise.workflow.draft import discard_draft, drafted, read_draft
from slopewise.workflow.intake import add_files, adopt_draft, editing_draft, list_files
from slopewise.workflow.uploads import remove_upload
from tests.simulated import write_like


def drop(study, *paths):
    add_files(study, [(path.name, io.BytesIO(path.read_bytes())) for path in paths])


@pytest.fixture
def empty(tmp_path):
    return Library(tmp_path / "studies").create("Dropped")


@pytest.fixture
def working(empty, valley):
    drop(empty, valley / "dem.tif", valley / "landslides.gpkg", valley / "pga.tif")
    adopt_draft(empty)
    return Study.open(empty.path)


def test_a_zip_of_the_valley_is_given_its_roles(empty, valley):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in valley.iterdir():
            archive.write(path, f"my data/{path.name}")
    add_files(empty, [("../all.zip", io.BytesIO(packed.getvalue()))])
    with editing_draft(empty) as draft:
        draft.about["crs"] = Study.open(valley).settings.crs  # of the gauges' table
    adopt_draft(empty)
    settings = Study.open(empty.path).settings
    assert [file.path.split("/")[-1] for file in (settings.dem, settings.inventory, settings.area)] == [
        "dem.tif",
        "landslides.gpkg",
        "mapped_area.gpkg",
    ]
    kinds = {factor.name: factor.kind for factor in settings.factors}
    assert (kinds["geology"], kinds["roads_distance"], kinds["rain_gauges"]) == (
        "categorical",
        "distance",
        "interpolated",
    )


def test_an_unchanged_draft_is_the_study(valley):
    study = Study.open(valley)
    assert drafted(study, list_files(study).draft).settings == study.settings


def test_a_damaged_copy_of_a_file_in_use_harms_nothing(working, valley):
    basis = working.basis()
    add_files(working, [("dem.tif", io.BytesIO((valley / "dem.tif").read_bytes()[:300]))])
    [damaged] = list_files(working).unreadable
    assert "dem.tif cannot be read" in damaged.problem
    remove_upload(working, damaged.source.path)
    assert Study.open(working.path).basis() == basis and not list_files(working).unreadable
    with pytest.raises(InputError, match="in use"):
        remove_upload(working, working.source(working.settings.dem).path)


def test_a_file_from_elsewhere_is_refused_and_the_study_stays(working, valley, tmp_path):
    saved = working.path.read_text()
    drop(working, write_like(valley / "pga.tif", tmp_path / "far.tif", lambda v: v, shift_m=50_000))
    with pytest.raises(InputError, match=r"far\.tif"):
        adopt_draft(working)
    assert working.path.read_text() == saved
    discard_draft(working)
    assert len(read_draft(working).files) == 3


def test_a_new_version_takes_the_old_ones_place_once_saved(working, valley, tmp_path):
    drop(working, write_like(valley / "pga.tif", tmp_path / "pga.tif", lambda v: 2 * v))
    assert Study.open(working.path).basis() == working.basis()
    adopt_draft(working)
    assert [factor.path for factor in Study.open(working.path).settings.factors] == ["files/2/pga.tif"]


def test_hungarys_wrong_crs_is_cured_file_by_file(empty, real_data):
    drop(empty, *(real_data / "hungary").iterdir())
    blamed = []
    for _ in range(2):
        with pytest.raises(PlacementError, match="EPSG:23700") as refusal:
            adopt_draft(empty)
        blamed.append(refusal.value.file)
        with editing_draft(empty) as draft:
            draft.cure(refusal.value)
    adopt_draft(empty)
    assert blamed == ["SRTM31_EG_GF_m.sdat", "scarps.sdat"]
    assert Study.open(empty.path).settings.dem.crs == "EPSG:23700"
