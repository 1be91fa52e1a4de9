"""The controls of a scenario's changes: the ready-made ones, a card for each change, and the choice of another.

No control waits for a button. Each saves its edit at once, and the map answers.
"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from slopewise.display.names import factor_title
from slopewise.display.scenarios import describe_change
from slopewise.geodata.discover.metadata import DatasetType
from slopewise.mapping.training_domain import MIN_SUPPORT
from slopewise.study.scenarios import AddRoad, Change, DesignDem, Reclass, Replace, Scale, Shift
from slopewise.text import join_names
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown
from slopewise.web.panels import file_choice
from slopewise.web.panels.what_if.editor import ChangeSubject, ScenarioEditor, subject_of
from slopewise.web.panels.what_if.ground import WhatIf
from slopewise.web.widgets.controlled import show_controlled_widget
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.scenarios.options import FactorOptions, ReadyMadeScenario, ScenarioOptions

# In the order in which they are offered.
_KINDS = {
    "reclass": "{factor}: another class",
    "scale": "{factor}: by a percentage",
    "shift": "{factor}: by an amount",
    "add_road": "{factor}: a new line",
    "design_dem": "Earthworks: a design DEM",
    "replace": "{factor}: replace the layer",
}
_FEATURES: tuple[DatasetType, ...] = ("lines", "points", "polygons")
_REPLACEMENT_TYPES: dict[str | None, tuple[DatasetType, ...]] = {
    "distance": (*_FEATURES, "table"),
    "interpolated": ("points", "table"),
}


def show_presets(editor: ScenarioEditor, options: ScenarioOptions) -> None:
    """Draw a button for each ready-made change that the study allows, and say what the others would need."""

    def choose(preset: ReadyMadeScenario) -> None:
        if preset.change:
            editor.add(preset.change)
        elif preset.factor:
            editor.set_unfinished(("add_road", preset.factor))

    with st.container(horizontal=True, gap="xsmall", key="what_if_presets"):
        for preset in options.presets:
            st.button(
                preset.title,
                f"preset/{preset.key}",
                on_click=session.guard_callback(partial(choose, preset), "preset"),
                disabled=bool(preset.missing),
                help=page_markdown(preset.missing) if preset.missing else None,
            )


def show_missing_presets(options: ScenarioOptions) -> None:
    """Say which layer would allow each ready-made change that the study lacks."""
    if missing := [f"{preset.title}: {preset.missing}" for preset in options.presets if preset.missing]:
        st.caption(bullet_list(missing))


def show_changes(what_if: WhatIf, options: ScenarioOptions) -> None:
    """Draw a card for each of the scenario's changes and for one that is unfinished, then the choice of another."""
    editor = what_if.editor
    changes, unfinished, offered = editor.scenario.changes, editor.unfinished, _offered(options)
    with st.container(gap="xsmall"):
        for index, change in enumerate(changes):
            _Card(what_if, options, index, subject_of(change), change).show()
        if unfinished in offered:
            assert unfinished is not None
            _Card(what_if, options, len(changes), unfinished, None).show()
    taken = {subject_of(change) for change in changes if not (change.area or isinstance(change, AddRoad))}
    show_controlled_widget(
        st.selectbox,
        "Add a change",
        None,
        editor.set_unfinished,
        f"{editor.key}/add",
        options=[subject for subject in offered if subject not in taken],
        format_func=_title,
        index=None,
        placeholder="Choose a factor",
        help="Only the changes that this run can answer are listed. Slope and the other terrain factors all come "
        "from one DEM, so they change together, through a design DEM.",
    )


def _offered(options: ScenarioOptions) -> list[ChangeSubject]:
    """List the changes that the run can answer, the commonest kinds first."""
    offered = [(kind, one.name) for one in options.factors.values() for kind in one.kinds]
    offered += [("design_dem", "")] * options.takes_design_dem
    return sorted(offered, key=lambda subject: list(_KINDS).index(subject[0]))


def _title(subject: ChangeSubject) -> str:
    kind, factor = subject
    return _KINDS[kind].format(factor=factor and factor_title(factor))


class _Card:
    """The controls of the change at one `index` of the scenario. `change` is None while it is unfinished."""

    def __init__(
        self,
        what_if: WhatIf,
        options: ScenarioOptions,
        index: int,
        subject: ChangeSubject,
        change: Change | None,
    ) -> None:
        self.what_if, self.editor, self.index, self.change = what_if, what_if.editor, index, change
        self.kind, self.factor = subject
        self.options: FactorOptions | None = options.factors.get(self.factor)
        self.key = f"{self.editor.key}/{index}/{self.kind}/{self.factor}"

    def show(self) -> None:
        """Draw the card. A saved change that the run cannot answer can only be removed."""
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(f"**{escape_markdown(self._heading())}**", width="stretch")
                remove = session.guard_callback(self._remove)
                st.button("Remove", f"{self.key}/remove", on_click=remove, type="tertiary")
            if self.kind in ("scale", "shift", "reclass"):
                if self.options and self.kind in self.options.kinds:
                    (self._show_classes if self.kind == "reclass" else self._show_slider)(self.options)
            elif self.change is None:
                show_form: dict[str, Callable[[], None]] = {
                    "add_road": self._ask_line,
                    "replace": self._ask_replacement,
                    "design_dem": self._ask_design,
                }
                show_form[self.kind]()
                file_choice.show_extra_file_uploader(self.editor.study, "what-if")

    def _heading(self) -> str:
        if isinstance(self.change, Reclass) and len(self.change.classes) > 2 and not self.change.area:
            return f"{factor_title(self.factor)}: {len(self.change.classes)} classes to {self.change.to}"
        return describe_change(self.change) if self.change else _title((self.kind, self.factor))

    def _remove(self) -> None:
        if change := self.change:
            self.editor.edit(lambda now: now.without_change(change))
        else:
            self.editor.set_unfinished(None)

    def _set(self, kind: Callable[..., Change], field: str, value: object) -> None:
        """Save a control's new value, which finishes the change if it was unfinished."""
        if self.change:
            self.editor.adjust(self.index, **{field: value})
        else:
            self.editor.add(kind(factor=self.factor, **{field: value}))

    def _show_slider(self, options: FactorOptions) -> None:
        is_share = self.kind == "scale"
        kind, field, limits = (
            (Scale, "percent", options.percent) if is_share else (Shift, "by", options.shift)
        )
        assert limits is not None
        value, unit = float(getattr(self.change, field, 0)), "%" if is_share else options.unit
        show_controlled_widget(
            st.slider,
            escape_markdown(f"{factor_title(self.factor)}, change" + (f" in {unit}" if unit else "")),
            value,
            partial(self._set, kind, field),
            f"{self.key}/{field}",
            # A scenario that was written by hand may go beyond the slider's usual ends.
            min_value=float(min(limits.lowest, value)),
            max_value=float(max(limits.highest, value)),
            step=float(limits.step),
            format="%+g%%" if is_share else "%+g",
            label_visibility="collapsed" if is_share or not unit else "visible",
        )

    def _show_classes(self, options: FactorOptions) -> None:
        change = self.change if isinstance(self.change, Reclass) else None
        names = [one.name for one in options.classes]
        rare = escape_markdown(join_names(name for name in names if name not in options.targets))
        if change:
            show_controlled_widget(
                st.multiselect,
                "From classes",
                list(change.classes),
                lambda classes: self._set(Reclass, "classes", tuple(classes)),
                f"{self.key}/classes",
                options=names,
                placeholder="Every class",
            )
        to = change.to if change and change.to in options.targets else None
        show_controlled_widget(
            st.selectbox,
            "To class",
            to,
            partial(self._set, Reclass, "to"),
            f"{self.key}/to",
            options=options.targets,
            placeholder="Choose one",
            help=rare
            and f"The model needs about {MIN_SUPPORT} training samples of a class to answer for it. It saw "
            f"too few of these, so they are not listed: {rare}.",
        )

    def _ask_line(self) -> None:
        st.caption("Click along the line on the map, and press Finish. Or take it from a file.")
        self._ask_file("New lines", _FEATURES, partial(AddRoad, factor=self.factor))

    def _ask_design(self) -> None:
        st.caption("A raster of the heights after the earthworks. It need cover only the site.")
        self._ask_file("Design DEM", ("raster",), DesignDem)

    def _ask_replacement(self) -> None:
        study = self.editor.study
        entry = next(one for one in study.settings.factors if one.name == self.factor)
        types = ("raster", *_REPLACEMENT_TYPES.get(entry.kind, ("polygons",)))

        files = file_choice.list_file_options(study, types)
        # A file of features is offered once for each column that might hold the values.
        replacements: dict[str, Change] = {}
        for title, one in files.items():
            if one.metadata.dataset_type == "raster" or entry.kind == "distance":
                replacements[title] = Replace(factor=self.factor, file=one.file)
            else:
                for column in one.metadata.columns:
                    replacements[f"{title}: {column}"] = Replace(
                        factor=self.factor, file=one.file, column=column
                    )
        self._choose("New layer", replacements)

    def _ask_file(self, label: str, types: tuple[DatasetType, ...], make: Callable[..., Change]) -> None:
        files = file_choice.list_file_options(self.editor.study, types)
        self._choose(label, {title: make(file=one.file) for title, one in files.items()})

    def _choose(self, label: str, changes: dict[str, Change]) -> None:
        """Draw a choice among changes by their files' titles. The one chosen is added if the run can answer it."""
        show_controlled_widget(
            st.selectbox,
            label,
            None,
            lambda title: self.what_if.add_checked(changes[title]),
            f"{self.key}/file",
            options=changes,
            placeholder="Choose a file",
        )
