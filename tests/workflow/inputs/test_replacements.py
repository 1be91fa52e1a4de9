"""Uploads that meet a file in use, and what follows a file or a factor when it is replaced or renamed."""

import io
import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from pyproj import CRS

from slopewise.errors import InputError
from slopewise.questions import AnswerOption, GeoreferenceError, Question
from slopewise.study.library import StudyLibrary
from slopewise.study.scenarios import AddRoad, Scale, Scenario, read_scenarios, save_scenario
from slopewise.study.settings.files import FileSettings
from slopewise.workflow.archive.publishing import publish_study
from slopewise.workflow.inputs.draft import apply_draft, discard_draft, has_draft, read_draft
from slopewise.workflow.inputs.editing import (
    add_files,
    add_scenario_files,
    commit_draft,
    editing_draft,
    keep_both_files,
    list_files,
    remove_file,
    replace_file,
    set_exposure,
)
from slopewise.workflow.inputs.replacements import pending_replacements
from slopewise.workflow.inputs.unsaved import unsaved_changes
from slopewise.workflow.maps.exposure import read_assets
from slopewise.workflow.prepare.steps import prepare
from tests.simulated import copy_study_to, write_raster_like

RIVERS, ROADS = "files/1/rivers/lines.shp", "files/2/roads/lines.shp"


def uploads(*paths):
    return [(path.name, io.BytesIO(path.read_bytes())) for path in paths]


def drop(study, *paths, **options):
    return add_files(study, uploads(*paths), **options)


def drop_prj(study, name, code):
    return add_files(study, [(name, io.BytesIO(CRS.from_epsg(code).to_wkt("WKT1_ESRI").encode()))])


def questions(study):
    return pending_replacements(study.reload(), read_draft(study.reload()))


def would_be(study):
    return apply_draft(study.reload(), read_draft(study.reload())).settings


def factor_paths(settings):
    return {factor.name: factor.path for factor in settings.factors}


def give_role(study, path, role):
    metadata = list_files(study.reload()).metadata[path, None]
    with editing_draft(study) as draft:
        draft.set_role([one.dataset[0] for one in draft.files].index(path), role, study, metadata)


def rename(study, **names):
    with editing_draft(study) as draft:
        for one in draft.files:
            if one.role == "factor":
                one.options["name"] = names.get(one.options["name"], one.options["name"])


def totals(study):
    study = study.reload()
    placed = read_assets(study, prepare(study).grid).by_name
    return {name: asset.amounts.sum() + asset.outside for name, asset in placed.items()}


@pytest.fixture
def study(valley, tmp_path):
    """The valley with two quick factors, one of which shares its file with the exposure."""
    factors = [
        {"name": "road_distance", "path": "roads.gpkg", "kind": "distance"},
        {"name": "pga", "path": "pga.tif", "kind": "continuous"},
    ]
    return copy_study_to(valley, tmp_path, terrain=["slope"], factors=factors)


@pytest.fixture
def zips(valley, tmp_path):
    """rivers.zip and roads.zip, which each hold a lines.shp."""
    for name in "rivers", "roads":
        (tmp_path / name).mkdir()
        gpd.read_file(valley / f"{name}.gpkg")[["geometry"]].to_file(tmp_path / name / "lines.shp")
        shutil.make_archive(tmp_path / name, "zip", tmp_path / name)
    return tmp_path / "rivers.zip", tmp_path / "roads.zip"


@pytest.fixture
def with_rivers(study, zips):
    drop(study, zips[0])
    rename(study, lines_distance="river_distance")
    commit_draft(study)
    return study.reload()


@pytest.fixture
def fewer_roads(valley, tmp_path):
    gpd.read_file(valley / "roads.gpkg")[:1].to_file(tmp_path / "roads.gpkg")
    return tmp_path / "roads.gpkg"


def test_a_namesake_replaces_nothing_and_is_not_saved_until_the_user_answers(with_rivers, zips):
    drop(with_rivers, zips[1])
    assert would_be(with_rivers) == with_rivers.settings
    assert questions(with_rivers) == {ROADS: [RIVERS]}
    with pytest.raises(InputError, match=r"whether the new lines\.shp replaces"):
        commit_draft(with_rivers)


def test_keeping_both_namesakes_gives_two_factors_even_on_a_second_click(with_rivers, zips):
    drop(with_rivers, zips[1])
    for _ in range(2):
        keep_both_files(with_rivers, ROADS)
    commit_draft(with_rivers)
    paths = factor_paths(with_rivers.reload().settings)
    assert paths["river_distance"] == RIVERS and list(paths.values())[2:] == [RIVERS, ROADS]


def test_the_user_chooses_which_of_two_namesakes_is_replaced(with_rivers, zips, tmp_path):
    drop(with_rivers, zips[1])
    keep_both_files(with_rivers, ROADS)
    drop(with_rivers, *(tmp_path / "rivers").iterdir())
    assert questions(with_rivers) == {"files/3/lines.shp": [RIVERS, ROADS]}
    for _ in range(2):
        replace_file(with_rivers, ROADS, "files/3/lines.shp")
    assert list(factor_paths(would_be(with_rivers)).values())[2:] == [RIVERS, "files/3/lines.shp"]


def test_a_georeference_correction_is_not_applied_to_a_namesake_of_the_misplaced_file(with_rivers, zips):
    drop(with_rivers, zips[1])
    keep_both_files(with_rivers, ROADS)
    swap = AnswerOption(GeoreferenceError.ANSWER, "Swap", {"swap_xy": True})
    with editing_draft(with_rivers) as draft:
        draft.set_answer(Question(GeoreferenceError.KIND, "", "", [swap], file=ROADS), swap.answer)
    study = apply_draft(with_rivers, read_draft(with_rivers))
    swapped = {file.path: study.source(file).swap_xy for file in study.files()}
    assert (swapped[ROADS], swapped[RIVERS]) == (True, False)


def test_replaced_roads_reach_the_factor_the_exposure_and_the_scenarios(study, fewer_roads):
    bypass = AddRoad(factor="road_distance", file="roads.gpkg", area={"file": "mapped_area.gpkg"})
    save_scenario(study, Scenario(name="Bypass", changes=[bypass]))
    drop(study, fewer_roads)
    replace_file(study, "roads.gpkg", "files/1/roads.gpkg")
    assert unsaved_changes(study) == ["roads.gpkg is replaced by files/1/roads.gpkg."]
    assert read_scenarios(study)[0].changes == (bypass,)
    commit_draft(study)
    assert factor_paths(study.reload().settings)["road_distance"] == "files/1/roads.gpkg"
    assert totals(study)["roads_km"] == pytest.approx(gpd.read_file(fewer_roads).length.sum() / 1000)
    [change] = read_scenarios(study)[0].changes
    assert [file.path for file in change.files()] == ["files/1/roads.gpkg", "mapped_area.gpkg"]


def test_buildings_uploaded_for_the_exposure_replace_the_old_ones_and_add_no_factor(study, valley, tmp_path):
    gpd.read_file(valley / "buildings.gpkg")[:7].to_file(tmp_path / "buildings.gpkg")
    shutil.copyfile(valley / "faults.gpkg", tmp_path / "tracks.gpkg")
    drop(study, tmp_path / "buildings.gpkg", tmp_path / "tracks.gpkg", propose=False)
    replace_file(study, "buildings.gpkg", "files/1/buildings.gpkg")
    commit_draft(study)
    assert totals(study)["buildings"] == 7 and study.reload().settings.factors == study.settings.factors


def test_a_second_population_file_that_is_kept_does_not_become_a_factor(study, valley, tmp_path):
    drop(
        study,
        write_raster_like(valley / "population.tif", tmp_path / "population.tif", np.abs),
        propose=False,
    )
    keep_both_files(study, "files/1/population.tif")
    assert not unsaved_changes(study)


def test_a_scenarios_version_of_a_file_in_use_raises_no_question(study, fewer_roads):
    assert "files/1/roads.gpkg" in add_scenario_files(study, uploads(fewer_roads))[0]
    assert not has_draft(study)


def test_the_exposures_files_are_listed_with_their_roles(study):
    roles = {(one.dataset[0], one.role) for one in list_files(study).draft.files}
    counted = "buildings.gpkg", "roads.gpkg", "population.tif", "districts.gpkg"
    assert {(path, path.split(".")[0]) for path in counted} | {("roads.gpkg", "factor")} <= roles
    assert not {(path, "unused") for path in counted} & roles


def test_exposure_that_lies_elsewhere_is_not_saved(study, valley, tmp_path):
    drop(
        study,
        write_raster_like(valley / "population.tif", tmp_path / "population.tif", np.abs, shift_m=90_000),
    )
    replace_file(study, "population.tif", "files/1/population.tif")
    with pytest.raises(InputError, match=r"population\.tif"):
        commit_draft(study)
    assert study.reload() == study


def test_a_file_counted_while_its_factor_is_being_edited_stays_counted(study):
    grid = prepare(study).grid
    set_exposure(study, grid, "roads", None)
    rename(study, road_distance="tracks")
    set_exposure(study, grid, "roads", FileSettings(path="roads.gpkg"))
    assert would_be(study).exposure == study.settings.exposure


@pytest.mark.parametrize("page", ["Data", "Exposure"])
def test_people_per_km2_does_not_pass_on_to_another_population_file(study, valley, tmp_path, page):
    grid = prepare(study).grid
    set_exposure(study, grid, "population_per", "km2")
    counts = write_raster_like(
        valley / "population.tif", tmp_path / "population.tif", lambda v: 2 * v.clip(0)
    )
    drop(study, counts)
    if page == "Data":
        replace_file(study, "population.tif", "files/1/population.tif")
        commit_draft(study)
    else:
        set_exposure(study.reload(), grid, "population", FileSettings(path="files/1/population.tif"))
    with rasterio.open(counts) as raster:
        assert totals(study)["people"] == pytest.approx(np.nansum(raster.read(1)), rel=1e-4)
    assert not unsaved_changes(study.reload())


def test_a_files_corrections_pass_on_only_to_the_same_numbers(study, valley, tmp_path):
    study.update(lambda now: now.changed(dem={"path": "dem.tif", "height_unit": "ft", "crs": "EPSG:32647"}))
    drop_prj(study, "dem.prj", 32647)
    replace_file(study, "dem.tif", "files/1/dem.tif")
    assert would_be(study).dem == FileSettings(path="files/1/dem.tif", height_unit="ft")
    drop(study, write_raster_like(valley / "dem.tif", tmp_path / "dem.tif", lambda feet: 0.3048 * feet))
    replace_file(study, "files/1/dem.tif", "files/2/dem.tif")
    assert would_be(study).dem == FileSettings(path="files/2/dem.tif")


@pytest.mark.parametrize("zipped", [False, True])
def test_a_late_prj_leaves_the_saved_study_as_it_is_and_is_checked(study, zips, tmp_path, zipped):
    (tmp_path / "rivers" / "lines.prj").unlink()
    shutil.make_archive(tmp_path / "rivers", "zip", tmp_path / "rivers")
    drop(study, *([zips[0]] if zipped else (tmp_path / "rivers").iterdir()))
    commit_draft(study)
    saved = study.reload()
    old, files = saved.settings.factors[-1].path, saved.source(saved.settings.factors[-1]).files()

    drop_prj(study, "lines.prj", 32610)
    assert saved.source(saved.settings.factors[-1]).files() == files
    replace_file(study, old, "files/2/lines.shp")
    with pytest.raises(InputError, match=r"lines\.shp"):
        commit_draft(study)
    assert study.reload() == saved

    discard_draft(study)
    drop_prj(study, "lines.prj", 32647)
    replace_file(study, old, "files/3/lines.shp")
    commit_draft(study)
    assert gpd.read_file(study.folder / study.reload().settings.factors[-1].path).crs.to_epsg() == 32647


def test_a_prj_that_arrives_during_the_check_is_checked_too(study, zips, tmp_path):
    drop(study, *(file for file in (tmp_path / "rivers").iterdir() if file.suffix != ".prj"))
    late = ["lines.prj"]

    def report(event):
        if late and event.stage == "Drawing samples":
            drop_prj(study, late.pop(), 32610)

    with pytest.raises(InputError, match=r"lines\.shp"):
        commit_draft(study, report)


def test_the_copy_for_a_late_prj_counts_against_the_quota(study):
    with pytest.raises(InputError, match="of your space"):
        add_files(study, [("dem.prj", io.BytesIO(b"small"))], room_bytes=1000)
    assert not (study.folder / "files").exists()


@pytest.mark.parametrize("what", ["new file", "new version", "side file"])
def test_a_discarded_upload_does_the_same_when_it_comes_again(study, zips, fewer_roads, what):
    changes = []
    for _ in range(2):
        if what == "side file":
            drop_prj(study, "pga.prj", 32647)
        else:
            drop(study, zips[0] if what == "new file" else fewer_roads)
        changes.append(unsaved_changes(study))
        discard_draft(study)
    assert changes[0] == changes[1] != []
    assert [batch.name for batch in (study.folder / "files").iterdir()] == ["1"]


def test_a_file_in_use_that_is_uploaded_again_changes_nothing_and_says_so(study, valley):
    assert drop(study, valley / "pga.tif") == ["pga.tif is in the study already, and keeps its role."]
    assert not has_draft(study) and not (study.folder / "files").exists()


def test_the_first_version_can_be_brought_back_by_uploading_it(study, valley, fewer_roads):
    drop(study, fewer_roads)
    replace_file(study, "roads.gpkg", "files/1/roads.gpkg")
    commit_draft(study)
    drop(study, valley / "roads.gpkg")
    replace_file(study, "files/1/roads.gpkg", "roads.gpkg")
    assert would_be(study) == study.settings


def test_a_role_that_is_taken_away_and_given_back_is_no_change(study):
    study = study.update(lambda now: now.changed(inventory="landslides.gpkg"))
    for path, role in (
        ("landslides.gpkg", "inventory"),
        ("pga.tif", "factor"),
        ("buildings.gpkg", "buildings"),
    ):
        give_role(study, path, "unused")
        assert unsaved_changes(study) == [f"{path} is no longer used."]
        give_role(study, path, role)
        assert unsaved_changes(study) == [] and would_be(study) == study.settings


@pytest.mark.parametrize("kind", ["cells", "slope_units"])
@pytest.mark.parametrize("edit", ["Not used", "option", "replacement"])
def test_editing_an_idle_polygon_file_keeps_the_units_in_use(study, valley, tmp_path, kind, edit):
    study.update(lambda now: now.changed(units={"kind": kind, "path": "geology.gpkg"}))
    if edit == "Not used":
        give_role(study, "geology.gpkg", "unused")
    elif edit == "option":
        with editing_draft(study) as draft:
            next(one for one in draft.files if one.role == "units").options["crs"] = "EPSG:32647"
    else:
        drop(study, shutil.copyfile(valley / "land_use.gpkg", tmp_path / "geology.gpkg"))
        replace_file(study, "geology.gpkg", "files/1/geology.gpkg")
    assert would_be(study).units.kind == kind


def test_a_change_of_units_that_follows_from_a_role_is_announced(study):
    give_role(study, "geology.gpkg", "units")
    assert "The mapping units become your polygons." in unsaved_changes(study)
    study = study.update(lambda now: apply_draft(now, read_draft(now)))
    give_role(study, "geology.gpkg", "unused")
    assert would_be(study).units.kind == "cells"
    assert "The mapping units become grid cells." in unsaved_changes(study)


def test_an_idle_polygon_file_is_not_deleted_while_the_saved_study_names_it(study):
    study.update(lambda now: now.changed(units={"kind": "cells", "path": "geology.gpkg"}))
    give_role(study, "geology.gpkg", "unused")
    with pytest.raises(InputError, match="in use"):
        remove_file(study, study.folder / "geology.gpkg")


def test_a_renamed_factor_stays_switched_off_and_keeps_its_classes_and_scenarios(study):
    save_scenario(study, Scenario(name="Stronger", changes=[Scale(factor="pga", percent=20)]))
    rename(study, pga="motion")
    study.update(lambda now: now.with_screening(["pga"], use=False, classes=3))
    rename(study, motion=" shaking ")
    commit_draft(study)
    saved = study.reload()
    assert [factor.name for factor in prepare(saved).samples.factors] == ["slope", "road_distance"]
    assert saved.settings.screening["shaking"].classes == 3
    assert read_scenarios(study)[0].changes[0].factor == "shaking"


def test_a_factor_does_not_inherit_the_switch_of_one_whose_name_it_takes(study):
    study.update(lambda now: now.with_screening(["pga"], use=False))
    rename(study, pga="road_distance", road_distance="pga")
    assert list(would_be(study).screening) == ["road_distance"]
    give_role(study, "pga.tif", "unused")
    assert not would_be(study).screening


def test_a_study_is_published_only_with_saved_data_and_no_unsaved_change(valley, tmp_path):
    study, published = StudyLibrary(tmp_path / "own").create("Lesson"), StudyLibrary(tmp_path / "published")
    drop(study, valley / "dem.tif", valley / "landslides.gpkg")
    with pytest.raises(InputError, match="no saved data"):
        publish_study(study, published)
    commit_draft(study)
    drop(study, valley / "pga.tif")
    with pytest.raises(InputError, match="unsaved changes"):
        publish_study(study.reload(), published)
    assert not published.ids()
    give_role(study, "files/2/pga.tif", "unused")
    publish_study(study.reload(), published)
    assert published.open(study.folder.name).settings.has_data
