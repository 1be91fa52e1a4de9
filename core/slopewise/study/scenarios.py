"""Named what-if scenarios, kept in scenarios.toml beside the study file."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from slopewise.errors import InputError
from slopewise.study.folder import Study, read_settings, write_settings
from slopewise.study.settings.files import FileSettings, Name, Settings
from slopewise.study.settings.study import validate_settings
from slopewise.versions import FORMAT_VERSION

SCENARIOS_FILE = "scenarios.toml"

Point = tuple[float, float]  # x and y in the CRS of the study's grid
_LARGEST = 1e12


class ScenarioArea(Settings):
    """The area that a scenario or a change applies to: a drawn polygon, a file, or some mapping units.

    Give one of the three. Coordinates are in the CRS of the study's grid.

    Parameters
    ----------
    polygon : sequence of (x, y)
        The corners of a drawn area.
    file : str
        A file of polygons, or a raster that is not 0 inside the area.
    units_at : sequence of (x, y)
        A point in each selected unit. A point keeps its meaning when the units are cut again.

    Examples
    --------
    >>> area = ScenarioArea(file="plan.gpkg")
    """

    polygon: tuple[Point, ...] = Field((), description="The corners of a drawn area.")
    file: FileSettings | None = Field(
        None, description="A file of polygons, or a raster that is not 0 inside the area."
    )
    units_at: tuple[Point, ...] = Field((), description="A point in each selected unit.")

    @model_validator(mode="after")
    def _require_one_form(self) -> "ScenarioArea":
        if sum(map(bool, (self.polygon, self.file, self.units_at))) != 1 or 0 < len(self.polygon) < 3:
            raise ValueError(
                "an area is either a polygon of three or more corners, a file or some units; give one of "
                "these"
            )
        return self


class _Change(Settings):
    """The base class of a change, which may have an area of its own."""

    area: ScenarioArea | None = Field(
        None, description="Where the change applies. By default it applies in the scenario's area."
    )

    def files(self) -> list[FileSettings]:
        """List the files that the change reads."""
        return list(filter(None, [getattr(self, "file", None), self.area.file if self.area else None]))


class _FactorChange(_Change):
    """The base class of a change to one factor."""

    factor: Name


class Scale(_FactorChange):
    """A change that raises or lowers a factor's values by a percentage.

    Parameters
    ----------
    factor : str
        The name of the factor to change.
    percent : float
        The change in percent: 20 makes every value a fifth larger.
    area : ScenarioArea, optional
        Where the change applies. By default it applies in the scenario's area.

    Examples
    --------
    >>> wetter = Scale(factor="rainfall", percent=20)
    """

    kind: Literal["scale"] = "scale"
    percent: float = Field(
        ge=-100, le=1e6, description="The change in percent: 20 makes every value a fifth larger."
    )


class Shift(_FactorChange):
    """A change that adds a constant to a factor's values.

    Parameters
    ----------
    factor : str
        The name of the factor to change.
    by : float
        The amount to add, in the factor's unit. A distance stops at 0, and NDVI at -1 and 1. An amount that would
        give another impossible value, such as negative rain, is refused.
    area : ScenarioArea, optional
        Where the change applies. By default it applies in the scenario's area.

    Examples
    --------
    >>> drier = Shift(factor="rainfall", by=-100)
    """

    kind: Literal["shift"] = "shift"
    by: float = Field(
        ge=-_LARGEST,
        le=_LARGEST,
        description="The amount that is added to every value, in the factor's unit.",
    )


class Reclass(_FactorChange):
    """A change that turns some classes of a categorical factor into another.

    Parameters
    ----------
    factor : str
        The name of the factor to change.
    classes : sequence of str, optional
        The classes that change. By default all of them do.
    to : str
        The class that they become.
    area : ScenarioArea, optional
        Where the change applies. By default it applies in the scenario's area.

    Examples
    --------
    >>> clearing = Reclass(factor="land_use", classes=["Forest"], to="Grassland")
    """

    kind: Literal["reclass"] = "reclass"
    classes: tuple[str, ...] = Field((), description="The classes that change. By default all of them do.")
    to: str


class Replace(_FactorChange):
    """A change that takes a factor's values from another file.

    Parameters
    ----------
    factor : str
        The name of the factor to change.
    file : str
        The file of new values. Where it has no value, the old one stays.
    column : str, optional
        The column of new values. By default it is the one that the factor was made from.
    area : ScenarioArea, optional
        Where the change applies. By default it applies in the scenario's area.

    Examples
    --------
    >>> forecast = Replace(factor="rainfall", file="rainfall_2050.tif")
    """

    kind: Literal["replace"] = "replace"
    file: FileSettings = Field(
        description="The file of new values. Where it has no value, the old one stays."
    )
    column: str | None = Field(
        None,
        description="The column that holds the new values. By default it is the one that the factor was made from.",
    )


class AddRoad(_FactorChange):
    """A change that adds roads, or other features, to those that a distance factor is measured from.

    Parameters
    ----------
    factor : str
        The name of the factor to change.
    line : sequence of (x, y)
        The points of a new road, in the CRS of the study's grid. Give either this or `file`.
    file : str
        A file of the new roads.
    area : ScenarioArea, optional
        Only the part of the roads in this area is added. The scenario's area does not cut a road.

    Examples
    --------
    >>> bypass = AddRoad(factor="road_distance", file="bypass.gpkg")
    """

    kind: Literal["add_road"] = "add_road"
    line: tuple[Point, ...] = Field((), description="The points of a drawn road.")
    file: FileSettings | None = Field(None, description="A file of the new roads, or of other features.")

    @model_validator(mode="after")
    def _require_one_form(self) -> "AddRoad":
        if bool(self.line) == bool(self.file) or len(self.line) == 1:
            raise ValueError("a new road is either a line of two or more points or a file; give one of these")
        return self


class DesignDem(_Change):
    """A change of the ground itself, for earthworks. Every terrain factor is measured again on the new heights.

    Parameters
    ----------
    file : str
        A raster of the designed heights. Where it has no value, the study's DEM stays.
    area : ScenarioArea, optional
        Only the heights in this area are taken. The scenario's area does not cut a design.

    Examples
    --------
    >>> quarry = DesignDem(file="quarry_design.tif")
    """

    kind: Literal["design_dem"] = "design_dem"
    file: FileSettings = Field(
        description="A raster of the designed heights. Where it has no value, the study's DEM stays."
    )


FactorChange = Scale | Shift | Reclass | Replace | AddRoad
Change = Annotated[FactorChange | DesignDem, Field(discriminator="kind")]


class Scenario(Settings):
    """A named list of changes to factors, for `map_scenario`.

    Parameters
    ----------
    name : str
        What the scenario is called in tables and reports.
    changes : sequence of Scale, Shift, Reclass, Replace, AddRoad or DesignDem
        The changes, which are applied in order.
    area : ScenarioArea, optional
        The area that the changes share. By default they apply everywhere. A change that has an area of its own
        keeps it, and a new road or a design DEM lies where it lies.

    Examples
    --------
    >>> wetter = Scenario(name="Wetter", changes=[Scale(factor="rainfall", percent=20)])
    """

    name: Name
    changes: tuple[Change, ...] = ()
    area: ScenarioArea | None = Field(
        None, description="The area that the changes share. By default they apply everywhere."
    )

    def area_of(self, change: Change) -> ScenarioArea | None:
        """Return the area that limits a change, or None if nothing does."""
        return change.area or (None if isinstance(change, AddRoad | DesignDem) else self.area)

    def files(self) -> list[FileSettings]:
        """List the files that the scenario reads."""
        shared = [self.area.file] if self.area and self.area.file else []
        return shared + [file for change in self.changes for file in change.files()]

    def with_change(self, change: Change) -> "Scenario":
        """Return the scenario with one more change. Adding the same change twice adds it once.

        The change takes the place of one of the same kind, factor and area, except that new roads add up.
        """
        for index, other in enumerate(self.changes):
            if other == change or (change.kind != "add_road" and _subject(other) == _subject(change)):
                return self.with_change_at(index, change)
        return self._with_changes([*self.changes, change])

    def with_change_at(self, index: int, change: Change) -> "Scenario":
        """Return the scenario with a change in place of the one at `index`."""
        return self._with_changes([*self.changes[:index], change, *self.changes[index + 1 :]])

    def without_change(self, change: Change) -> "Scenario":
        """Return the scenario without a change, which it need not have."""
        return self._with_changes([other for other in self.changes if other != change])

    def with_area(self, area: ScenarioArea | None) -> "Scenario":
        """Return the scenario with all its changes in this area, or everywhere. Roads and design DEMs stay put."""
        changes = [
            change if isinstance(change, AddRoad | DesignDem) else change.model_copy(update={"area": None})
            for change in self.changes
        ]
        return Scenario(name=self.name, changes=tuple(changes), area=area)

    def _with_changes(self, changes: Sequence[Change]) -> "Scenario":
        return Scenario(name=self.name, changes=tuple(changes), area=self.area)


def _subject(change: Change) -> tuple[object, ...]:
    return change.kind, getattr(change, "factor", None), change.area


class _ScenarioFile(Settings):
    """The content of scenarios.toml."""

    format: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    scenarios: tuple[Scenario, ...] = ()

    @model_validator(mode="after")
    def _has_distinct_names(self) -> "_ScenarioFile":
        names = [scenario.name.casefold() for scenario in self.scenarios]
        for scenario in self.scenarios:
            if names.count(scenario.name.casefold()) > 1:
                raise ValueError(f"there is already a scenario called '{scenario.name}'; choose another name")
        return self


def read_scenarios(study: Study) -> tuple[Scenario, ...]:
    """Read the study's scenarios. A study without scenarios.toml has none."""
    path = study.folder / SCENARIOS_FILE
    return read_settings(_ScenarioFile, path).scenarios if path.exists() else ()


def save_scenario(study: Study, scenario: Scenario) -> None:
    """Add a scenario to the study's file. One whose name is taken is refused."""
    with study.locked():
        _write(study, [*read_scenarios(study), scenario])


def edit_scenario(study: Study, name: str, edit: Callable[[Scenario], Scenario | None]) -> None:
    """Apply an edit to a scenario as it is on disk now, and save it. An edit that returns None removes it."""
    with study.locked():
        saved = read_scenarios(study)
        if not any(one.name == name for one in saved):
            raise InputError(f"Not saved: the scenario '{name}' has meanwhile been renamed or deleted.")
        _write(study, list(filter(None, (edit(one) if one.name == name else one for one in saved))))


def update_scenario(study: Study, name: str, edit: Callable[[Scenario], Scenario]) -> None:
    """Edit a scenario as `edit_scenario` does. In a study that has none yet, an empty one is saved first."""
    with study.locked():
        if not read_scenarios(study):
            save_scenario(study, Scenario(name=name))
        edit_scenario(study, name, edit)


def remove_scenario(study: Study, name: str) -> None:
    """Remove the scenario of this name from the study's file."""
    edit_scenario(study, name, lambda scenario: None)


def add_numbered_scenario(
    study: Study, changes: Sequence[Change] = (), area: ScenarioArea | None = None
) -> str:
    """Save a new scenario under the first free name of the form "Scenario 2", and return that name."""
    with study.locked():
        taken = {one.name.casefold() for one in read_scenarios(study)}
        name = next(f"Scenario {n}" for n in count(1) if f"scenario {n}" not in taken)
        save_scenario(study, Scenario(name=name, changes=tuple(changes), area=area))
    return name


def rename_scenario(study: Study, name: str, new_name: str) -> str:
    """Rename a saved scenario, and return its new name as it was saved."""
    new_name = validate_settings(Scenario, {"name": new_name}, "The scenario").name
    edit_scenario(study, name, lambda now: now.model_copy(update={"name": new_name}))
    return new_name


def scenarios_to_toml_dict(
    scenarios: Sequence[Scenario], rewrite_path: Callable[[str], str] = str
) -> dict[str, Any]:
    """Return scenarios as their file holds them, with `rewrite_path` applied to each path."""
    entries = [
        {
            "name": scenario.name,
            **({"area": scenario.area.to_dict(rewrite_path, exclude_defaults=True)} if scenario.area else {}),
            "changes": [
                {"kind": change.kind} | change.to_dict(rewrite_path, exclude_defaults=True)
                for change in scenario.changes
            ],
        }
        for scenario in scenarios
    ]
    return {"format": FORMAT_VERSION, "scenarios": entries}


def _write(study: Study, scenarios: list[Scenario]) -> None:
    validate_settings(_ScenarioFile, {"scenarios": scenarios}, SCENARIOS_FILE)
    write_settings(study.folder / SCENARIOS_FILE, scenarios_to_toml_dict(scenarios))
