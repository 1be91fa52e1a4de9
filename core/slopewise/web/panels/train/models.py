"""The Train page's choice of models, optimizers and settings."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, get_args

import streamlit as st

from slopewise.display.names import humanize
from slopewise.models.dimensions import Categorical, Range
from slopewise.models.registry import MODELS
from slopewise.models.training.budgets import Budget
from slopewise.optimizers import OPTIMIZERS, SWARMS
from slopewise.screening.settings import Encoding
from slopewise.study.folder import Study
from slopewise.study.settings.models import DEFAULT_ENTRIES, ModelEntry, edit_model_entry, set_model_entry
from slopewise.study.settings.presets import PRESETS
from slopewise.web import session
from slopewise.web.controls import require_control
from slopewise.web.widgets.confirm import show_confirm_button
from slopewise.web.widgets.forms import show_bound_widget, show_field_widget

# An edit gets the entry as it is on disk, which may be newer than the one shown. None removes it.
EntryEdit = Callable[[ModelEntry], dict[str, Any] | None]
SaveEntry = Callable[[EntryEdit], None]

_PAPER = "paper:"  # marks a preset among the models
_MODEL_TITLES = {name: spec.title for name, spec in MODELS.items()} | {
    _PAPER + name: f"As in its paper: {preset.title}" for name, preset in PRESETS.items()
}
_SEARCHES = {
    "weights": "Here the candidates are the network's own weights.",
    "settings": "Here each candidate is a choice of settings, tried on the training samples alone.",
}
_COLUMNS = 3
_READY_MADE = {
    "The default pair": DEFAULT_ENTRIES,
    "PSO against BBO": tuple(ModelEntry(model="mlp", optimizer=name) for name in ("pso", "bbo")),
    "Every search": tuple(ModelEntry(model="mlp", optimizer=name) for name in SWARMS),
}


def show_model_entries(study: Study) -> None:
    """Draw the list of models to train, each with its optimizer, budget and settings."""
    entries = study.settings.entries_for(())
    _show_ready_made_lists(tuple(entries), study.read_only)
    for index, entry in enumerate(entries):
        with st.container(border=True):
            _show_entry(
                entry,
                partial(_edit_entry, entry),
                f"models/{index}",
                len(entries) > 1 and not study.read_only,
                study.settings.has_rasters_under_units,
            )
    session.show_one_shot_button(
        "Add a model", _add_entry, "models/add", icon=":material/add:", disabled=study.read_only
    )


def _show_ready_made_lists(entries: tuple[ModelEntry, ...], disabled: bool) -> None:
    """Draw a button for each ready-made list of models. It asks first if it would replace the user's own list."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Ready-made lists:")
        for title, ready in _READY_MADE.items():
            take = partial(session.update_settings, models=[entry.model_dump() for entry in ready])
            if entries in _READY_MADE.values():
                icon = ":material/check:" if entries == ready else None
                st.button(title, on_click=session.guard_callback(take), icon=icon, disabled=disabled)
            else:
                question = "This replaces the models listed here. Runs that are already trained are kept."
                show_confirm_button(title, question, take, f"ready/{title}", disabled=disabled)


def _add_entry() -> None:
    def added(study: Study) -> Study:
        entries = study.settings.entries_for(())
        return study.changed(models=set_model_entry(entries, len(entries), {"model": "mlp"}))

    session.update_study(added)


def _edit_entry(shown: ModelEntry, edit: EntryEdit) -> None:
    session.update_study(
        lambda study: study.changed(models=edit_model_entry(study.settings.entries_for(()), shown, edit))
    )


def _show_entry(
    entry: ModelEntry, save: SaveEntry, key: str, removable: bool, has_cells_in_units: bool
) -> None:
    def choose(
        label: str, value: Any, changed: Callable[[ModelEntry, Any], dict[str, Any]], **options: Any
    ) -> None:
        show_bound_widget(
            st.selectbox,
            label,
            value,
            lambda new: save(lambda now: changed(now, new)),
            f"{key}/{label}",
            **options,
        )

    spec = MODELS[entry.model]
    row = st.container(horizontal=True, vertical_alignment="bottom")  # which wraps on a narrow screen
    with row.container(width=265):
        chosen = _PAPER + entry.preset if entry.preset else entry.model
        choose(
            require_control("model", "models").label,
            chosen,
            lambda _, new: _new_entry_fields(new),
            options=_MODEL_TITLES,
            format_func=_MODEL_TITLES.get,
        )
    if spec.optimizers:
        titles = {} if spec.default_optimizer else {"": "None: usual settings"}
        titles |= {name: OPTIMIZERS[name].title for name in spec.optimizers}
        with row.container(width=235):
            used = entry.effective_optimizer or ""
            choose(
                require_control("optimizer", "models").label,
                used,
                lambda now, name: now.with_optimizer(name or None),
                options=titles,
                format_func=titles.get,
            )
    if entry.effective_search and len(spec.searches) > 1:
        with row.container(width=115):
            choose(
                require_control("search", "models").label,
                entry.effective_search,
                lambda now, new: now.with_optimizer(now.optimizer, new),
                options=spec.searches,
                format_func=humanize,
            )
    if entry.has_budget:
        with row.container(width=125):
            choose(
                require_control("budget", "models").label,
                entry.budget,
                lambda now, name: now.model_dump() | {"budget": name},
                options=get_args(Budget),
                format_func=humanize,
                help="How long the model may search and train. Settings that you have typed are not changed.",
            )
    if has_cells_in_units:
        with row.container(width=110):
            choose(
                require_control("learn_on", "models").label,
                "cells" if entry.learns_on_cells else "units",
                lambda now, name: now.model_dump() | {"learn_on": name},
                options=("cells", "units"),
                format_func=humanize,
                help="A model that learns on cells gives each unit the mean of its cells' odds, and can be shown on "
                "cells or on units of any size. One that learns on units sees only each unit's averages.",
            )
    if entry.setting_fields():
        popover = row.popover("Settings", key=f"{key}/settings", on_change="rerun")
        if popover.open:
            with popover, st.container(width=680):
                _show_entry_settings(entry, save, key)
    row.button(
        "",
        f"{key}/remove",
        "Remove",
        session.guard_callback(save),
        (lambda now: None,),
        icon=":material/close:",
        disabled=not removable,
    )
    st.caption(_describe_entry(entry))


def _new_entry_fields(chosen: str) -> dict[str, Any]:
    """Return the keys of a new `[[models]]` entry for the chosen model or paper's preset."""
    preset = chosen.removeprefix(_PAPER)
    return {"preset": preset, "model": PRESETS[preset].model} if preset != chosen else {"model": chosen}


def _describe_entry(entry: ModelEntry) -> str:
    sentences = [entry.preset_spec.summary if entry.preset_spec else MODELS[entry.model].summary]
    if entry.effective_optimizer:
        sentences += [
            OPTIMIZERS[entry.effective_optimizer].summary,
            _SEARCHES.get(entry.effective_search or "", ""),
        ]
    if entry.sampling_override:
        sentences.append(
            "It chooses its own non-landslides to train on, and is scored on the same samples as every other run."
        )
    return " ".join(sentences)


def _show_entry_settings(entry: ModelEntry, save: SaveEntry, key: str) -> None:
    """Draw every setting of an entry, by section. One that a swarm searches is empty, and typing fixes it."""

    def change(name: str, value: Any) -> None:
        save(lambda now: {k: v for k, v in (now.model_dump() | {name: value}).items() if v is not None})

    plan = entry.plan()
    known, values = plan.fields(), plan.values()
    unfixed = (
        entry.model_construct(**entry.model_dump(exclude=set(entry.explicit_settings) - {"descent"}))
        .plan()
        .tuning
    )
    space = dict(unfixed.space) if unfixed else {}
    for title, parts in plan.sections().items():
        shown = [field for part in parts for field in fields(part) if field.name in known]
        st.markdown(f"**{title}**")
        for start in range(0, len(shown), _COLUMNS):
            for field, column in zip(
                shown[start:], st.columns(_COLUMNS, vertical_alignment="bottom"), strict=False
            ):
                name = field.name
                with column:
                    placeholder = _describe_search_range(space[name]) if name in space else "Default"
                    place = f"{key}/{name}/{name in space}"
                    show_field_widget(
                        field, values.get(name), partial(change, name), place, (), placeholder, name in space
                    )
    encoding, _, reset = st.columns(_COLUMNS, vertical_alignment="bottom")
    with encoding:
        show_bound_widget(
            st.selectbox,
            require_control("encoding", "models").label,
            entry.effective_encoding,
            partial(change, "encoding"),
            f"{key}/encoding",
            options=[name for name in get_args(Encoding) if name != "one_hot" or name == entry.encoding],
            format_func=humanize,
            help="How factor values are turned into the model's inputs, unless a factor has its own encoding.",
        )
    reset.button(
        "Back to defaults",
        f"{key}/reset",
        on_click=session.guard_callback(save),
        args=(lambda now: now.model_dump(exclude={*now.explicit_settings, "encoding"}),),
        width="stretch",
        disabled=session.is_read_only(),
    )


def _describe_search_range(dimension: Range | Categorical) -> str:
    if isinstance(dimension, Categorical):
        return "Tries " + ", ".join(map(str, dimension.values))
    return f"Tries {dimension.low:g} to {dimension.high:g}"
