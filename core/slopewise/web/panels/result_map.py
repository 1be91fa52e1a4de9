"""The Map page's controls and its map."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from slopewise.display.text import factor_title
from slopewise.geodata.wording import listed
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import show_maps
from slopewise.web.notices import show_warnings
from slopewise.web.panels import map_layers as drawn
from slopewise.web.panels.map_layers import Choices, RunLayers
from slopewise.web.panels.run_choice import mapped_runs, pick_run, run_title
from slopewise.web.tables import bullets
from slopewise.web.text import plain
from slopewise.workflow.comparison import Comparison
from slopewise.workflow.earlier_runs import as_trained

_MEANING = "The map does not say when or how harmful, and low is not safe."


def pick_runs(study: Study, comparison: Comparison) -> list[RunLayers]:
    """One run, or two to see side by side."""
    chosen = [pick_run(comparison, mapped_runs(comparison))]
    others = {run.name: run for run in mapped_runs(comparison) if run.grid == chosen[0].grid}
    del others[chosen[0].name]
    if others:
        name = st.selectbox(
            "Beside it",
            others,
            None,
            lambda name: run_title(others[name], comparison),
            placeholder="No second map",
        )
        chosen += [others[name]] if name else []
    peers = [run for run in comparison.peers(chosen[0]) if run in chosen or len(chosen) == 1]
    prepared = session.prepared(study)
    return [
        RunLayers(study, as_trained(study, run, prepared), run, True, peers)
        if run in comparison.usable
        else RunLayers(study, prepared, run, False, peers)
        for run in chosen
    ]


def layer_controls(shown: RunLayers, comparison: Comparison) -> Choices:
    """Only what this study has is offered."""
    prepared, layers = shown.prepared, shown.prepared.layers
    factors = [factor.name for factor in prepared.built.units.factors] if prepared.mapped else []
    main = {
        drawn.ZONES: True,
        drawn.SCORE: True,
        drawn.UNCERTAINTY: shown.is_current,
        drawn.DISAGREEMENT: len(comparison.peers(shown.run)) > 1,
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
    layer = st.pills("Show", _offered(main), default=drawn.ZONES, required=True, help=_help(main))
    assert layer is not None
    factor = st.selectbox("Factor", factors, format_func=factor_title) if layer == drawn.FACTOR else None
    usual = [name for name in (drawn.REACH, drawn.UNSEARCHED) if on_top[name]]
    usual += [drawn.UNFAMILIAR] * prepared.has_wide_gaps
    extras = st.pills("On top", _offered(on_top), selection_mode="multi", default=usual, help=_help(on_top))
    opacity = st.slider("Opacity", 0.0, 1.0, 0.75, 0.05, format="percent")
    return Choices(layer, factor, opacity, extras)


def result_map(shown: list[RunLayers], choices: Choices) -> None:
    first = shown[0]
    # The map keeps its place in the page, and so its frame, whatever comes and goes above it.
    with st.container():
        with st.spinner("Drawing zones…"):
            panes, notes = zip(*(one.pane(choices, titled=len(shown) > 1) for one in shown), strict=True)
        finding = first.zoned.finding if len(shown) == 1 else ""
        st.markdown(f"**{plain(finding)}** {_MEANING}" if finding else _MEANING)
        show_warnings(_merged([_warnings(one) for one in shown]))
        drawn.make_doubts(shown, choices)
    show_maps(first.zoned.grid, overlays.backdrop(first.prepared), panes, "result", 480)
    trigger = first.study.settings.trigger
    holds = f"this trigger: {trigger}" if trigger else "whatever set off the mapped landslides"
    st.caption(bullets([f"The map holds only for {holds}. {first.zoned.scale_limit}", *_merged(notes)]))


def _merged(notes: Sequence[list[str]]) -> list[str]:
    """What holds for only one of two maps says which."""
    sides = zip(("Left", "Right"), notes, notes[::-1], strict=False)
    marked = (note if note in other else f"{side}: {note}" for side, own, other in sides for note in own)
    return list(dict.fromkeys(marked))


def _warnings(shown: RunLayers) -> list[str]:
    warnings = list(shown.zoned.warnings)
    if not shown.is_current:
        warnings.append(
            f"The study has changed since this map was made: {listed(shown.run.changes(shown.study))}. The map "
            "keeps the zones that it was made with and lacks the reach of debris. Train again before you rely on it."
        )
    return warnings


def _help(available: dict[str, Any]) -> str:
    return "\n".join(f"- **{name}:** {drawn.MEANINGS[name]}" for name in _offered(available))


def _offered(available: dict[str, Any]) -> list[str]:
    return [name for name, has in available.items() if has]
