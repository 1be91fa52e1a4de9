import pytest

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.scenarios import (
    AddRoad,
    DesignDem,
    Reclass,
    Replace,
    Scale,
    Scenario,
    ScenarioArea,
    Shift,
    edit_scenario,
    read_scenarios,
    remove_scenario,
    save_scenario,
    update_scenario,
)
from slopewise.study.settings.study import StudySettings


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study.toml", StudySettings())


def test_every_kind_of_change_comes_back_as_it_was_saved(study):
    changes = (
        Scale(factor="rain", percent=20, area=ScenarioArea(polygon=[(0, 0), (9, 0), (9, 9)])),
        Shift(factor="pga", by=0.1, area=ScenarioArea(units_at=[(1, 2)])),
        Reclass(factor="use", classes=["Forest"], to="Bare", area=ScenarioArea(file="plan.gpkg")),
        Replace(factor="rain", file={"path": "2050.tif", "band": 2}),
        AddRoad(factor="roads", line=[(0, 0), (5, 5)]),
        DesignDem(file="quarry.tif"),
    )
    scenarios = (
        Scenario(name="All", changes=changes),
        Scenario(name="Only an area", area=ScenarioArea(file="plan.gpkg")),
    )
    for scenario in scenarios:
        save_scenario(study, scenario)
    assert read_scenarios(study) == scenarios


def test_changes_share_the_scenarios_area_unless_they_have_a_place_of_their_own():
    shared, own = ScenarioArea(units_at=[(1, 2)]), ScenarioArea(file="plan.gpkg")
    changes = (
        Scale(factor="rain", percent=20),
        Shift(factor="pga", by=0.1, area=own),
        AddRoad(factor="roads", line=[(0, 0), (5, 5)]),
        DesignDem(file="quarry.tif"),
    )
    scenario = Scenario(name="a", changes=changes, area=shared)
    assert [scenario.area_of(change) for change in changes] == [shared, own, None, None]
    assert [file.path for file in scenario.files()] == ["plan.gpkg", "quarry.tif"]


def test_a_change_takes_the_place_of_its_like_and_roads_add_up(study):
    roads = [AddRoad(factor="roads", line=[(0, 0), (5, north)]) for north in (1, 2)]
    wetter = [Scale(factor="rain", percent=percent) for percent in (10, 20)]
    for change in wetter[0], *roads, roads[1], wetter[1]:
        update_scenario(study, "First", lambda now, change=change: now.with_change(change))
    (saved,) = read_scenarios(study)
    assert saved.changes == (wetter[1], *roads)
    assert saved.without_change(roads[0]).without_change(roads[0]).changes == (wetter[1], roads[1])


def test_names_stay_text_and_make_no_files(study):
    names = ["<b>x</b>", "=1+1", "../a"]
    for name in names:
        save_scenario(study, Scenario(name=name))
    assert [scenario.name for scenario in read_scenarios(study)] == names
    assert [path.name for path in study.folder.glob("[!.]*")] == ["scenarios.toml"]


def test_a_scenario_is_renamed_in_place_and_never_over_another(study):
    for name in "ab":
        save_scenario(study, Scenario(name=name))
    edit_scenario(study, "a", lambda old: Scenario(name="c"))
    with pytest.raises(InputError, match="already a scenario called"):
        edit_scenario(study, "c", lambda old: Scenario(name="B"))
    assert [scenario.name for scenario in read_scenarios(study)] == ["c", "b"]
    remove_scenario(study, "c")
    assert read_scenarios(study) == (Scenario(name="b"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2", "has format 2"),
        ("[[scenarios", "is not TOML"),
        ('[[scenarios]]\nname = "a"\nchanges = [{kind = "scale", factor = "r", percent = -150}]', "-150"),
        (
            '[[scenarios]]\nname = "a"\nchanges = [{kind = "add_road", factor = "r"}]',
            "a new road is either a line",
        ),
    ],
)
def test_a_faulty_file_gets_one_message(study, text, message):
    (study.folder / "scenarios.toml").write_text(text)
    with pytest.raises(InputError, match=rf"scenarios\.toml.*{message}"):
        read_scenarios(study)
