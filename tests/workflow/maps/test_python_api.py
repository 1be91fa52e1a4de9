"""Zones, what-if and exposure, reached with `import slopewise` alone."""

import shutil

import numpy as np
import pytest

import slopewise
from slopewise.study.scenarios import save_scenario

WETTER = slopewise.Scenario(name="Wetter", changes=[slopewise.Scale(factor="rainfall", percent=20)])

every_function = pytest.mark.parametrize(
    ("name", "more"),
    [
        ("map_zones", ()),
        ("map_runout", ()),
        ("map_uncertainty", ()),
        ("map_scenario", (WETTER,)),
        ("assess_exposure", ()),
    ],
)


@pytest.fixture
def study(trained_valley):
    return slopewise.Study.open(trained_valley)


def test_every_name_of_the_api_is_documented():
    assert [name for name in slopewise.__all__ if not getattr(slopewise, name).__doc__] == []


def test_a_path_and_a_name_give_the_same_zones_as_a_study_and_a_run(study):
    run = slopewise.read_runs(study.results)[0]
    zones = slopewise.map_zones(str(study.folder), run.name)
    assert zones == slopewise.map_zones(study, run)
    assert zones.path == run.folder(study.results) / "zones.tif"


def test_zones_and_their_polygons_follow_unsaved_settings(study):
    zones = slopewise.map_zones(study.changed(zones={"classes": 3}), "logistic")
    assert [zone.name for zone in zones.scored_zones] == ["Low", "Moderate", "High"]
    areas = slopewise.zone_polygons(zones).set_index("zone")["area_km2"]
    assert areas.to_dict() == pytest.approx(zones.table.set_index("zone")["area_km2"].to_dict())


def test_runout_grows_as_the_reach_angle_falls(study):
    steep, gentle = (
        slopewise.map_runout(study.changed(zones={"reach_angle_deg": angle}), "logistic")
        for angle in (35, 15)
    )
    assert 0 < steep.area_km2 < gentle.area_km2


def test_uncertainty_is_a_range_of_scores_on_the_runs_grid(study):
    score_range = slopewise.map_uncertainty(study.folder, "logistic").read()
    assert score_range.shape == slopewise.map_zones(study, "logistic").grid.shape
    assert 0 <= np.nanmin(score_range) < np.nanmax(score_range) < 1


def test_a_scenario_is_given_as_its_changes_or_by_its_saved_name(trained_valley, tmp_path):
    study = slopewise.Study.open(shutil.copytree(trained_valley, tmp_path / "valley"))
    save_scenario(study, WETTER)
    result = slopewise.map_scenario(study.folder, "logistic", "Wetter")
    assert result == slopewise.map_scenario(study, "logistic", WETTER)
    assert result.high_km2[1] > result.high_km2[0]
    with pytest.raises(slopewise.InputError, match=r"no scenario 'Drier'\. It has: .*Wetter"):
        slopewise.map_scenario(study, "logistic", "Drier")


def test_exposure_is_counted_in_the_studys_zones(study):
    study = study.changed(zones={"classes": 3})
    exposure = slopewise.assess_exposure(study, "logistic")
    areas = slopewise.map_zones(study, "logistic").table.set_index("zone")["area_km2"]
    assert exposure.by_zone.set_index("zone")["area_km2"][areas.index].tolist() == pytest.approx(
        areas.tolist()
    )
    assert 0 < exposure.exposed_totals["buildings"] < exposure.map_totals["buildings"]


def test_exposure_with_nothing_to_count_is_refused(study):
    with pytest.raises(slopewise.InputError, match="no buildings, roads or people"):
        slopewise.assess_exposure(study.changed(exposure={}), "logistic")


@every_function
def test_an_unknown_run_is_refused_with_the_names_of_the_others(study, name, more):
    with pytest.raises(slopewise.InputError, match=r"no run 'forest'.*logistic"):
        getattr(slopewise, name)(study, "forest", *more)


@every_function
def test_a_stale_run_is_refused(study, name, more):
    with pytest.raises(slopewise.InputError, match="changed"):
        getattr(slopewise, name)(study.changed(cell_size=60), "logistic", *more)


def test_a_run_from_another_folder_is_not_taken_for_the_studys_own_of_that_name(study, tmp_path):
    [other] = slopewise.run_study(study, tmp_path / "elsewhere", models=["logistic"])
    with pytest.raises(slopewise.InputError, match="another folder"):
        slopewise.map_zones(study, other)
