import io
import zipfile

import geopandas as gpd
import pandas as pd
import pytest

from slopewise.errors import InputError
from slopewise.questions import GeoreferenceError
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary
from slopewise.workflow.inputs.draft import apply_draft, discard_draft, read_draft
from slopewise.workflow.inputs.editing import (
    add_files,
    commit_draft,
    editing_draft,
    list_files,
    replace_file,
    validate_and_save,
)
from slopewise.workflow.inputs.replacements import pending_replacements
from slopewise.workflow.inputs.uploads import remove_upload
from tests.simulated import copy_study_to, write_raster_like


def upload_files(study, *paths):
    add_files(study, [(path.name, io.BytesIO(path.read_bytes())) for path in paths])


def replace_all(study):
    study = study.reload()
    for new, [old] in pending_replacements(study, read_draft(study)).items():
        replace_file(study, old, new)


@pytest.fixture
def empty(tmp_path):
    return StudyLibrary(tmp_path / "studies").create("Dropped")


@pytest.fixture
def working(empty, valley):
    upload_files(empty, valley / "dem.tif", valley / "landslides.gpkg", valley / "pga.tif")
    commit_draft(empty)
    return Study.open(empty.path)


def test_a_zip_of_the_valley_is_given_its_roles(empty, valley):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in valley.iterdir():
            archive.write(path, f"my data/{path.name}")
    add_files(empty, [("../all.zip", io.BytesIO(packed.getvalue()))])
    with editing_draft(empty) as draft:
        draft.about["crs"] = Study.open(valley).settings.crs  # of the gauges' table
    commit_draft(empty)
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
    assert apply_draft(study, list_files(study).draft).settings == study.settings


def test_a_damaged_copy_of_a_file_in_use_harms_nothing(working, valley):
    digest = working.fingerprint_digest()
    add_files(working, [("dem.tif", io.BytesIO((valley / "dem.tif").read_bytes()[:300]))])
    [damaged] = list_files(working).unreadable
    assert "dem.tif cannot be read" in damaged.problem
    remove_upload(working, damaged.source.path)
    assert Study.open(working.path).fingerprint_digest() == digest and not list_files(working).unreadable
    with pytest.raises(InputError, match="in use"):
        remove_upload(working, working.source(working.settings.dem).path)


def test_a_file_from_elsewhere_is_refused_and_the_study_stays(working, valley, tmp_path):
    saved = working.path.read_text()
    upload_files(
        working, write_raster_like(valley / "pga.tif", tmp_path / "far.tif", lambda v: v, shift_m=50_000)
    )
    with pytest.raises(InputError, match=r"far\.tif"):
        commit_draft(working)
    assert working.path.read_text() == saved
    discard_draft(working)
    assert len(read_draft(working).files) == 3


def test_a_new_version_takes_the_old_ones_place_once_saved(working, valley, tmp_path):
    upload_files(working, write_raster_like(valley / "pga.tif", tmp_path / "pga.tif", lambda v: 2 * v))
    replace_all(working)
    assert Study.open(working.path).fingerprint_digest() == working.fingerprint_digest()
    commit_draft(working)
    assert [factor.path for factor in Study.open(working.path).settings.factors] == ["files/2/pga.tif"]


def test_every_later_version_replaces_a_file_at_the_root_also_as_an_infrared_band(valley, tmp_path):
    green = {"name": "green", "kind": "ndvi", "path": "dem.tif", "nir": "pga.tif"}
    study = copy_study_to(valley, tmp_path, factors=[green], terrain=["slope"])
    for batch in (1, 2):
        upload_files(
            study, write_raster_like(valley / "pga.tif", tmp_path / "pga.tif", lambda v, add=batch: v + add)
        )
        replace_all(study)
        [factor] = apply_draft(study, read_draft(study)).settings.factors
        assert factor.nir.path == f"files/{batch}/pga.tif"
    with pytest.raises(InputError, match="in use"):
        remove_upload(study, study.folder / factor.nir.path)


def test_files_of_one_name_in_two_folders_stay_two_factors(working, valley, tmp_path):
    for batch in (1, 2):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for year in (2019, 2020):
                made = write_raster_like(valley / "pga.tif", tmp_path / "a.tif", lambda v, add=batch: v + add)
                archive.write(made, f"{year}/rain.tif")
        add_files(working, [("all.zip", io.BytesIO(packed.getvalue()))])
        replace_all(working)
        paths = [factor.path for factor in apply_draft(working, read_draft(working)).settings.factors]
        assert paths[1:] == [f"files/{batch + 1}/all/{year}/rain.tif" for year in (2019, 2020)]


def test_files_named_by_hand_are_found(valley, tmp_path):
    inventory = {"path": "landslides.gpkg", "layer": "landslides"}
    study = copy_study_to(
        valley, tmp_path, dem=str(valley / "dem.tif"), area=".\\mapped_area.gpkg", inventory=inventory
    )
    listing = list_files(study)
    assert all(one.dataset in listing.metadata for one in listing.draft.files)


def test_each_sheet_of_a_workbook_is_listed(working, tmp_path):
    with pd.ExcelWriter(tmp_path / "rain.xlsx") as book:
        for sheet in ("2019", "2020"):
            pd.DataFrame({"lon": [1.5, 2], "lat": [3.5, 4], "mm": [5, 6]}).to_excel(book, sheet_name=sheet)
    upload_files(working, tmp_path / "rain.xlsx")
    factors = apply_draft(working, read_draft(working)).settings.factors[1:]
    assert [(one.layer, one.kind) for one in factors] == [("2019", "interpolated"), ("2020", "interpolated")]


def test_a_factor_that_is_taken_away_takes_its_screening_along(working):
    validate_and_save(
        working, lambda now: now.with_screening(["twi", "slope"], classes=3).changed(terrain=["slope"])
    )
    assert list(Study.open(working.path).settings.screening) == ["slope"]


def test_a_guessed_inventory_gives_way_to_a_shapefile_that_arrives_in_two_drops(empty, valley, tmp_path):
    slides = gpd.read_file(valley / "landslides.gpkg")[["geometry"]]
    slides.to_file(tmp_path / "landslides.shp")
    slides.centroid.to_file(tmp_path / "wells.gpkg")
    upload_files(empty, valley / "dem.tif", tmp_path / "wells.gpkg", tmp_path / "landslides.shp")
    upload_files(empty, *(tmp_path / f"landslides.{part}" for part in ("shx", "dbf", "prj")))
    settings = apply_draft(empty, read_draft(empty)).settings
    assert (settings.inventory.path, settings.factors[0].name) == ("files/1/landslides.shp", "wells_distance")


def test_hungarys_wrong_crs_is_corrected_file_by_file(empty, real_data):
    upload_files(empty, *(real_data / "hungary").iterdir())
    blamed = []
    for _ in range(2):
        with pytest.raises(GeoreferenceError, match="EPSG:23700") as refusal:
            commit_draft(empty)
        blamed.append(refusal.value.file)
        with editing_draft(empty) as draft:
            draft.set_answer(refusal.value.question, "correct")
    commit_draft(empty)
    assert blamed == ["SRTM31_EG_GF_m.sdat", "scarps.sdat"]
    saved = Study.open(empty.path)
    assert saved.source(saved.settings.dem).crs == "EPSG:23700"
