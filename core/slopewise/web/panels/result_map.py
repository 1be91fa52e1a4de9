"""The Map page's controls and its map."""

from typing import Any

import streamlit as st

from slopewise.display.text import factor_title, run_name_title
from slopewise.study.folder import Study
from slopewise.study.results import Run
from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import show_maps
from slopewise.web.panels import map_layers as drawn
from slopewise.web.panels.map_layers import Choices, RunLayers
from slopewise.web.tables import bullets
from slopewise.web.text import plain
from slopewise.workflow.comparison import Comparison, standing


def pick_run(comparison: Comparison) -> Run:
    """The best current run comes first."""
    runs = _mapped(comparison)
    if not runs:
        if comparison.current:
            session.stop_with("A table of samples is scored but not mapped.", "compare", "See its scores")
        session.stop_with("No model has been trained yet.", "train", "Train one")
    return runs[st.selectbox("Run", runs, format_func=lambda name: _title(runs[name], comparison), width=380)]


def pick_runs(study: Study, comparison: Comparison) -> list[RunLayers]:
    """One run, or two to see side by side."""
    chosen = [pick_run(comparison)]
    others = {name: run for name, run in _mapped(comparison).items() if run.grid == chosen[0].grid}
    del others[chosen[0].name]
    if others:
        name = st.selectbox(
            "Beside it",
            others,
            None,
            lambda name: _title(others[name], comparison),
            placeholder="No second map",
            width=380,
        )
        chosen += [others[name]] if name else []
    peers = [run for run in comparison.current if run in chosen or len(chosen) == 1]
    prepared = session.prepared(study)
    return [RunLayers(study, prepared, run, run in comparison.current, peers) for run in chosen]


def layer_controls(shown: RunLayers, comparison: Comparison) -> Choices:
    """Only what this study has is offered."""
    prepared, layers = shown.prepared, shown.prepared.layers
    factors = [factor.name for factor in prepared.built.units.factors] if prepared.mapped else []
    main = {
        drawn.ZONES: True,
        drawn.SCORE: True,
        drawn.UNCERTAINTY: shown.is_current,
        drawn.DISAGREEMENT: shown.is_current and len(comparison.current) > 1,
        drawn.FACTOR: factors,
        drawn.NOTHING: True,
    }
    on_top = {
        drawn.REACH: layers and layers.dem,
        drawn.UNSEARCHED: layers,
        drawn.UNFAMILIAR: True,
        drawn.LANDSLIDES: layers,
        drawn.HITS: True,
        drawn.UNITS: prepared.built.unit_map,
    }
    with st.container(horizontal=True, gap="medium"):
        layer = st.segmented_control("Show", _offered(main), default=drawn.ZONES, required=True)
        factor = None
        if layer == drawn.FACTOR:
            factor = st.selectbox("Factor", factors, format_func=factor_title, width=240)
        opacity = st.slider("Opacity", 0.0, 1.0, 0.75, 0.05, width=160)
    usual = [name for name in (drawn.REACH, drawn.UNSEARCHED) if on_top[name]]
    extras = st.pills("On top", _offered(on_top), selection_mode="multi", default=usual)
    return Choices(layer, factor, opacity, extras)


def result_map(shown: list[RunLayers], choices: Choices) -> None:
    first = shown[0]
    # The map keeps its place in the page, and so its frame, whatever comes and goes above it.
    with st.container():
        with st.spinner("Drawing zones…"):
            panes, notes = zip(*(one.pane(choices, titled=len(shown) > 1) for one in shown), strict=True)
        for one in shown:
            about = f"{run_name_title(one.run.name)}: " if len(shown) > 1 else ""
            for warning in _warnings(one):
                st.warning(plain(about + warning), icon=":material/warning:")
        drawn.make_doubts(shown, choices)
    show_maps(first.zoned.grid, overlays.backdrop(first.prepared), panes, "result", 640)
    trigger = first.study.settings.trigger or "whatever set off the mapped landslides"
    meaning = (
        "A relative score of where landslides like the mapped ones start. It is not a probability of when, nor "
        f"risk, and ground below a high zone is not safe. It holds for this trigger only: {trigger}."
    )
    if len(shown) > 1:
        sides = zip(("Left", "Right"), notes, notes[::-1], strict=True)
        notes = tuple(
            [note if note in other else f"{side}: {note}" for note in own] for side, own, other in sides
        )
    st.caption(bullets([meaning, *(note for own in notes for note in own)]))


def _warnings(shown: RunLayers) -> list[str]:
    warnings = list(shown.zoned.warnings)
    if not shown.is_current:
        warnings.append(
            "The study's data has changed since this map was made, so it keeps the zones that it was made with "
            "and lacks the reach of debris. Train again before you rely on it."
        )
    return warnings


def _mapped(comparison: Comparison) -> dict[str, Run]:
    return {run.name: run for run in comparison.current + comparison.stale if run.grid}


def _title(run: Run, comparison: Comparison) -> str:
    measure = "capture" if run.sized_units else "AUC"
    about = "out of date" if run in comparison.stale else f"held-out {measure} {standing(run)[0]:.3f}"
    return f"{run_name_title(run.name)} ({about})"


def _offered(available: dict[str, Any]) -> list[str]:
    return [name for name, has in available.items() if has]
