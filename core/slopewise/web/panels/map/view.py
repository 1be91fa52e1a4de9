"""The Map page's controls and its map."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from slopewise.display.names import factor_title
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.text import join_names
from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import show_maps
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels import shown_on
from slopewise.web.panels.map import layers as map_layers
from slopewise.web.panels.map.layers import LayerSelection, RunLayers
from slopewise.web.panels.run_choice import mapped_runs, run_option_label, select_run
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.runs.comparison import RunComparison
from slopewise.workflow.runs.earlier_versions import restore_prepared

_LAYER_KEY = "map layer"
_MEANING = (
    "The map does not say when a landslide will come or how harmful it will be, and a low zone is not safe."
)


def select_map_runs(comparison: RunComparison) -> list[Run]:
    """Draw the choice of a run and of a second one to see beside it, and return them."""
    chosen = [select_run(comparison, mapped_runs(comparison))]
    others = {run.name: run for run in mapped_runs(comparison) if run.grid == chosen[0].grid}
    del others[chosen[0].name]
    if others:
        name = st.selectbox(
            "Compare with",
            others,
            None,
            lambda name: run_option_label(others[name], comparison),
            placeholder="No second map",
        )
        chosen += [others[name]] if name else []
    return chosen


def open_map_runs(study: Study, comparison: RunComparison, chosen: list[Run]) -> list[RunLayers]:
    """Return the layers of the chosen runs, on the cells or units that can be shown now."""
    peers = [run for run in comparison.comparable_runs(chosen[0]) if run in chosen or len(chosen) == 1]
    compares = st.session_state.get(_LAYER_KEY) == map_layers.DISAGREEMENT
    study = shown_on.study_as_shown(study, [*chosen, *peers * compares])
    prepared = session.get_prepared(study)
    return [
        RunLayers(study, restore_prepared(study, run, prepared), run, True, peers)
        if run in comparison.usable
        else RunLayers(study, prepared, run, False, peers)
        for run in chosen
    ]


def select_map_layers(shown: RunLayers, comparison: RunComparison) -> LayerSelection:
    """Draw the choice among the layers that this study has, and return it."""
    prepared, layers = shown.prepared, shown.prepared.layers
    factors = [factor.name for factor in prepared.study_units.units.factors] if prepared.mapped_units else []
    main = {
        map_layers.ZONES: True,
        map_layers.SCORE: True,
        map_layers.UNCERTAINTY: shown.is_current,
        map_layers.DISAGREEMENT: len(comparison.comparable_runs(shown.run)) > 1,
        map_layers.FACTOR: factors,
        map_layers.BACKDROP_ONLY: True,
    }
    on_top = {
        map_layers.RUNOUT: layers and layers.dem,
        map_layers.UNSEARCHED: layers,
        map_layers.UNFAMILIAR: True,
        map_layers.LANDSLIDES: layers,
        map_layers.HITS_AND_MISSES: True,
        map_layers.UNITS: shown.zone_map.unit_map,
    }
    layer = st.pills(
        "Show",
        _available(main),
        default=map_layers.ZONES,
        required=True,
        help=_layer_help(main),
        key=_LAYER_KEY,
    )
    assert layer is not None
    factor = st.selectbox("Factor", factors, format_func=factor_title) if layer == map_layers.FACTOR else None
    usual = [name for name in (map_layers.RUNOUT, map_layers.UNSEARCHED) if on_top[name]]
    usual += [map_layers.UNFAMILIAR] * prepared.has_wide_gaps
    extras = st.pills(
        "On top",
        _available(on_top),
        selection_mode="multi",
        default=usual,
        help=_layer_help(on_top),
        key=f"on top/{session.study_id()}",
    )
    opacity = st.slider("Opacity", 0.0, 1.0, 0.75, 0.05, format="percent")
    return LayerSelection(layer, factor, opacity, extras)


def show_result_map(shown: list[RunLayers], choices: LayerSelection) -> None:
    """Draw the map of one run, or of two side by side, with its headline, warnings and notes."""
    first = shown[0]
    # The map keeps its place in the page, and so its frame, whatever comes and goes above it.
    with st.container():
        with st.spinner("Drawing zones…"):
            panes, notes = zip(
                *(one.build_pane(choices, with_title=len(shown) > 1) for one in shown), strict=True
            )
        finding = first.zone_map.headline if len(shown) == 1 else ""
        st.markdown(f"**{escape_markdown(finding)}** {_MEANING}" if finding else _MEANING)
        st.caption(escape_markdown(" ".join(_merge_notes([[one.zone_map.score_note] for one in shown]))))
        show_warnings(_merge_notes([_warnings(one) for one in shown]))
        map_layers.request_missing_layers(shown, choices)
    show_maps(first.zone_map.grid, overlays.hillshade_overlay(first.prepared), panes, "result", 480)
    trigger = first.study.settings.trigger
    holds = f"this trigger: {trigger}" if trigger else "whatever set off the mapped landslides"
    st.caption(
        bullet_list([f"The map holds only for {holds}. {first.zone_map.scale_note}", *_merge_notes(notes)])
    )


def _merge_notes(notes: Sequence[list[str]]) -> list[str]:
    """Merge the notes of one or two maps. A note that holds for only one of two opens with "Left" or "Right"."""
    sides = zip(("Left", "Right"), notes, notes[::-1], strict=False)
    labelled = (note if note in other else f"{side}: {note}" for side, own, other in sides for note in own)
    return list(dict.fromkeys(labelled))


def _warnings(shown: RunLayers) -> list[str]:
    warnings = list(shown.zone_map.warnings)
    if not shown.is_current:
        warnings.append(
            f"The study has changed since this map was made: {join_names(shown.run.changes(shown.study))}. "
            "The map keeps its old zones and does not show the reach of debris. Train again before you rely on it."
        )
    return warnings


def _layer_help(available: dict[str, Any]) -> str:
    return "\n".join(f"- **{name}:** {map_layers.LAYER_DESCRIPTIONS[name]}" for name in _available(available))


def _available(available: dict[str, Any]) -> list[str]:
    return [name for name, has in available.items() if has]
