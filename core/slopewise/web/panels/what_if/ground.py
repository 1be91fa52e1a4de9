"""Choosing the ground of a scenario, with the map's tools or from a file, and drawing a new road."""

from dataclasses import dataclass

import shapely
import streamlit as st

from slopewise.errors import InputError
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import AddRoad, Change, Point, Scenario, ScenarioArea
from slopewise.web.maps.what_if_map import MapAction, MapTools
from slopewise.web.panels import file_choice
from slopewise.web.panels.what_if.editor import ScenarioEditor
from slopewise.web.widgets.controlled import show_controlled_widget
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.scenarios.areas import area_outline, one_point_per_unit, toggle_unit, units_within
from slopewise.workflow.scenarios.run import run_scenario


@dataclass(frozen=True)
class WhatIf:
    """The open scenario with the map that it changes. `zones` is that map without the changes."""

    editor: ScenarioEditor
    run: Run
    prepared: Prepared
    zones: ZonedMap

    @property
    def tools(self) -> MapTools:
        """The state of the map's tools."""
        scenario, (kind, factor) = self.editor.scenario, self.editor.unfinished or ("", "")
        return MapTools(
            act=self.act,
            has_units=self.zones.unit_map is not None,
            has_area=bool(scenario.area or any(change.area for change in scenario.changes)),
            can_undo=self.editor.can_undo,
            wants_line=factor if kind == "add_road" else "",
        )

    def act(self, action: MapAction, points: tuple[Point, ...]) -> None:
        """Do what the user asked for with one of the map's tools. On cells, a lasso draws an area."""
        if action == "undo":
            self.editor.undo()
        elif action == "everywhere":
            self.choose_area(None)
        elif action == "line":
            if factor := self.tools.wants_line:
                self.add_checked(AddRoad(factor=factor, line=points))
        elif action != "area" and self.zones.unit_map:
            self.editor.edit(lambda now: self._with_units(now, action, points))
        elif action != "pick":
            self.choose_area(ScenarioArea(polygon=points))

    def outline(self, area: ScenarioArea) -> shapely.Geometry:
        """Return the outline of an area. One that holds no ground of the map raises an InputError."""
        return area_outline(self.editor.study, self.zones, self.prepared, area)

    def choose_area(self, area: ScenarioArea | None) -> None:
        """Make the changes apply in an area, or everywhere."""
        if area:
            self.outline(area)
        self.editor.edit(lambda now: now.with_area(area))

    def add_checked(self, change: Change) -> None:
        """Add a change that comes from a drawing or a file, unless the run has no answer for it."""
        trial = self.editor.scenario.with_change(change)
        run_scenario(self.editor.study, self.run, self.prepared, trial)
        self.editor.add(change)

    def _with_units(self, scenario: Scenario, action: MapAction, points: tuple[Point, ...]) -> Scenario:
        """Return the scenario with a clicked unit chosen or left out, or with the units in a lasso added."""
        unit_map, chosen = self.zones.unit_map, scenario.area.units_at if scenario.area else ()
        assert unit_map is not None
        if action == "pick":
            units = toggle_unit(unit_map, chosen, points[0])
        elif caught := units_within(unit_map, shapely.Polygon(points)):
            units = one_point_per_unit(unit_map, (*chosen, *caught))
        else:
            raise InputError("The lasso holds the centre of no unit. Drag around more ground, or use Pick.")
        if units == chosen:
            return scenario
        return scenario.with_area(ScenarioArea(units_at=units) if units else None)


def show_area_from_file(what_if: WhatIf) -> None:
    """Draw the choice of a file that holds the scenario's area, folded until it is asked for."""
    editor = what_if.editor
    fold = st.expander("Take the area from a file", key=f"{editor.key}/area fold", on_change="rerun")
    if not fold.open:
        return
    with fold:
        files, area = (
            file_choice.list_file_options(editor.study, ("polygons", "raster")),
            editor.scenario.area,
        )
        show_controlled_widget(
            st.selectbox,
            "Area",
            file_choice.file_title(area.file) if area and area.file else None,
            lambda title: what_if.choose_area(ScenarioArea(file=files[title].file) if title else None),
            f"{editor.key}/area file",
            options=files,
            index=None,
            help="A file of polygons, or a raster that is not 0 inside the area.",
        )
        file_choice.show_extra_file_uploader(editor.study, "what-if area")
