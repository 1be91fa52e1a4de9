"""A scenario's changes in words."""

from pathlib import PurePosixPath

from slopewise.display.names import factor_title
from slopewise.study.scenarios import (
    AddRoad,
    Change,
    DesignDem,
    Reclass,
    Replace,
    Scale,
    Scenario,
    ScenarioArea,
    Shift,
)
from slopewise.study.settings.files import FileSettings
from slopewise.text import join_names, pluralize


def describe_change(change: Change) -> str:
    """Return one line that says what a change does to which factor and, if it has an area of its own, where.

    >>> describe_change(Scale(factor="rainfall", percent=20))
    'Rainfall +20%'
    """
    what = _describe_effect(change)
    return f"{what}, {describe_area(change.area)}" if change.area else what


def describe_area(area: ScenarioArea | None) -> str:
    """Say where a change applies, as the end of a sentence.

    >>> describe_area(None), describe_area(ScenarioArea(units_at=[(0, 0)]))
    ('everywhere', 'in 1 selected unit')
    """
    if area is None:
        return "everywhere"
    if area.file:
        return f"within {_file_name(area.file)}"
    return f"in {'a drawn area' if area.polygon else pluralize(len(area.units_at), 'selected unit')}"


def describe_scenario(scenario: Scenario) -> list[str]:
    """Return a line for each of a scenario's changes, which says where it applies.

    >>> describe_scenario(Scenario(name="Wetter", changes=[Scale(factor="rainfall", percent=20)]))
    ['Rainfall +20%, everywhere']
    """
    return [
        describe_change(change)
        if isinstance(change, AddRoad | DesignDem)
        else f"{_describe_effect(change)}, {describe_area(scenario.area_of(change))}"
        for change in scenario.changes
    ]


def _describe_effect(change: Change) -> str:
    if isinstance(change, DesignDem):
        return f"Earthworks as in {_file_name(change.file)}"
    factor = factor_title(change.factor)
    if isinstance(change, Scale):
        return f"{factor} {change.percent:+g}%"
    if isinstance(change, Shift):
        return f"{factor} {change.by:+g}"
    if isinstance(change, Reclass):
        return f"{factor}: {join_names(change.classes) or 'every class'} to {change.to}"
    if isinstance(change, Replace):
        return f"{factor} replaced by {_file_name(change.file)}"
    return f"{factor}: {_file_name(change.file) if change.file else 'a drawn line'} added"


def _file_name(file: FileSettings) -> str:
    return PurePosixPath(file.path).name
