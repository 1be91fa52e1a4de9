"""The form that adds one change to a scenario."""

from typing import Any

import shapely
import streamlit as st

from slopewise.display.names import factor_title
from slopewise.errors import InputError
from slopewise.geodata.discover.metadata import DatasetType
from slopewise.mapping.training_domain import MIN_SUPPORT
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import (
    Scenario,
    append_change,
)
from slopewise.study.settings.study import validate_settings
from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import DrawMode, show_drawing_map
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels import file_choice
from slopewise.web.panels.file_choice import FileOption
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.scenarios.factors import TERRAIN_FIXED_NOTE, ChangeableFactor, changeable_factors
from slopewise.workflow.scenarios.result import format_support
from slopewise.workflow.scenarios.run import class_support, run_scenario

# In the order in which they are offered.
_KINDS = {
    "add_road": "Add a road",
    "scale": "By a percentage",
    "shift": "By an amount",
    "reclass": "Change a class",
    "replace": "Replace the layer",
}
_INSTRUCTIONS = (
    "Choose a factor to begin. Your own layers can be changed, such as land cover or rainfall, but not the "
    "terrain. To try a new road, the study needs its roads as a factor."
)
_EVERYWHERE, _DRAWN, _FILE, _UNITS = "Everywhere", "Draw an area", "From a file", "Pick units"

# A change's keys in scenarios.toml, or None while the form lacks something.
ChangeFields = dict[str, Any] | None


def show_change_form(study: Study, run: Run, prepared: Prepared, scenario: Scenario) -> None:
    """Draw the form that adds a change to a scenario. It is saved only if the run can score the result."""
    changeable = {name: one for name, one in changeable_factors(prepared).items() if one.change_kinds}
    if not changeable:
        session.stop_with_link(
            f"This run has no factor that can be changed. {TERRAIN_FIXED_NOTE}", "data", "Add a layer"
        )
    key = f"{session.study_id()}/{scenario.name}/{len(scenario.changes)}"
    box = st.expander("Add a change", expanded=not scenario.changes, key=key, on_change="rerun")
    if not box.open:
        return
    with box:
        form = _ChangeForm(study, run, prepared, key)
        fields = form.fill(changeable)
        if not st.button("Apply", type="primary", disabled=fields is None or study.read_only):
            return
        try:
            changes = [*scenario.changes, fields]
            extended = validate_settings(Scenario, {"name": scenario.name, "changes": changes}, "The change")
            with page_progress_bar() as report:
                run_scenario(study, run, prepared, extended, report=report)
            append_change(study, scenario, extended.changes[-1])
        except InputError as error:
            session.show_input_error(error)
        else:
            st.rerun()


class _ChangeForm:
    """The widgets that describe one change. Each `_ask` method returns its keys, or None if they are incomplete."""

    def __init__(self, study: Study, run: Run, prepared: Prepared, key: str) -> None:
        self.study, self.run, self.prepared, self.key = study, run, prepared, key
        self.needs_files = False

    def fill(self, changeable: dict[str, ChangeableFactor]) -> ChangeFields:
        """Draw the form, and return the change's keys once it is complete."""
        with st.container(horizontal=True, gap="medium"):
            name = st.selectbox(
                "Factor",
                changeable,
                None,
                factor_title,
                placeholder="Choose one",
                width=250,
                help=TERRAIN_FIXED_NOTE,
            )
            if name is not None:
                target = changeable[name]
                kinds = {kind: title for kind, title in _KINDS.items() if kind in target.change_kinds}
                if "add_road" in kinds and "road" not in name.casefold():
                    kinds["add_road"] = "Add a line"
                kind = st.segmented_control(
                    "Change", kinds, default=next(iter(kinds)), required=True, format_func=kinds.__getitem__
                )
        if name is None:
            st.caption(_INSTRUCTIONS)
            return None
        assert kind is not None
        what = self._ask_road(name) if kind == "add_road" else self._ask_new_values(kind, target)
        where = {} if kind == "add_road" and "file" not in (what or {}) else self._ask_area(name)
        if self.needs_files:
            file_choice.show_extra_file_uploader(self.study, "what-if")
        return None if what is None or where is None else {"kind": kind, "factor": name, **what, **where}

    def _ask_new_values(self, kind: str, target: ChangeableFactor) -> ChangeFields:
        if kind == "scale":
            return {
                "percent": st.number_input("By (%)", -100.0, value=20.0, step=5.0, format="%g", width=220)
            }
        if kind == "shift":
            label = escape_markdown(f"Add ({target.factor.unit})" if target.factor.unit else "Add")
            by = st.number_input(
                label, value=None, format="%g", placeholder="A negative number subtracts", width=220
            )
            return None if by is None else {"by": by}
        return self._ask_classes(target) if kind == "reclass" else self._ask_replacement(target)

    def _ask_classes(self, target: ChangeableFactor) -> ChangeFields:
        support = {
            one.name: one for one in class_support(self.study, self.run, self.prepared)[target.factor.name]
        }

        def title(name: str) -> str:
            return f"{name} ({'' if support[name].is_sufficient else 'too few: '}{format_support(support[name])})"

        left, right = st.columns([2, 3])
        classes = left.multiselect("From classes", support, placeholder="Every class")
        to = right.selectbox(
            "To class",
            support,
            index=None,
            format_func=title,
            placeholder="Choose one",
            help="The brackets say how many samples of each class the model learnt from. It needs about "
            f"{MIN_SUPPORT} to give an answer.",
        )
        return None if to is None else {"classes": classes, "to": to}

    def _ask_replacement(self, target: ChangeableFactor) -> ChangeFields:
        kind = target.entry.kind if target.entry else None
        forms: dict[str | None, tuple[DatasetType, ...]] = {
            "distance": ("points", "lines", "polygons", "table"),
            "interpolated": ("points", "table"),
        }
        with st.container(horizontal=True, gap="medium"):
            chosen = self._ask_file("New layer", ("raster", *forms.get(kind, ("polygons",))))
            if not chosen or chosen.metadata.dataset_type == "raster" or target.is_distance:
                return {"file": chosen.file} if chosen else None
            columns, own = chosen.metadata.columns, target.entry and target.entry.column
            column = st.selectbox(
                "Column", columns, columns.index(own) if own in columns else None, width=220
            )
        return None if column is None else {"file": chosen.file, "column": column}

    def _ask_road(self, name: str) -> ChangeFields:
        if st.radio("Where it runs", ["Draw it", _FILE], horizontal=True) == _FILE:
            chosen = self._ask_file("New lines", ("lines", "points", "polygons"))
            return {"file": chosen.file} if chosen else None
        line = self._ask_drawing(name, "line")
        return None if line is None else {"line": _points(line)}

    def _ask_area(self, name: str) -> ChangeFields:
        ways = [_EVERYWHERE, _DRAWN, _FILE] + [_UNITS] * bool(self.prepared.study_units.unit_map)
        way = st.radio("Where", ways, horizontal=True)
        if way == _EVERYWHERE:
            return {}
        if way == _FILE:
            chosen = self._ask_file("Area", ("polygons", "raster"))
            return {"area": {"file": chosen.file}} if chosen else None
        shape = self._ask_drawing(name, "polygon" if way == _DRAWN else "points")
        if shape is None:
            return None
        if way == _UNITS:
            return {"area": {"units_at": _points(shape)}}
        if len(shapely.get_rings(shapely.get_parts(shape))) > 1:
            st.warning("The outline crosses itself. Undo its last corners, or clear it and draw again.")
            return None
        return {"area": {"polygon": _points(shape)[:-1]}}

    def _ask_file(self, label: str, forms: tuple[DatasetType, ...]) -> FileOption | None:
        self.needs_files = True
        files = file_choice.list_file_options(self.study, forms)
        return files.get(st.selectbox(label, files, None, width=380, key=f"{self.key}/{label}") or "")

    def _ask_drawing(self, name: str, mode: DrawMode) -> shapely.Geometry | None:
        """Let the user draw over the factor that is to change, which shows where the forest or the roads are."""
        prepared, unit_map = self.prepared, self.prepared.study_units.unit_map
        assert prepared.grid is not None
        layer = prepared.layers.factors.get(name) if prepared.layers else None
        shown = [overlays.layer_overlay(layer, factor_title(name))] if layer else []
        shown += [overlays.unit_outline_overlay(unit_map)] if unit_map else []
        return show_drawing_map(
            prepared.grid, overlays.hillshade_overlay(prepared), shown, mode, f"{self.key}/{mode}"
        )


def _points(shape: shapely.Geometry) -> list[list[float]]:
    return shapely.get_coordinates(shape).round(2).tolist()
