"""The Map page's parts."""

from functools import partial

import streamlit as st

from slopewise.study import results
from slopewise.study.folder import Study
from slopewise.study.results import Run
from slopewise.web import session
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.tables import bullets, download, show_table
from slopewise.web.text import plain, run_name_title
from slopewise.workflow.comparison import Comparison, standing
from slopewise.workflow.run_maps import zoned


def pick_run(comparison: Comparison) -> Run:
    """The best current run comes first."""
    runs = {run.name: run for run in comparison.current + comparison.stale if run.grid}
    if not runs:
        if comparison.current:
            session.stop_with("A table of samples is scored but not mapped.", "compare", "See its scores")
        session.stop_with("No model has been trained yet.", "train", "Train one")

    def title(name: str) -> str:
        measure = "capture" if runs[name].sized_units else "AUC"
        about = (
            "out of date"
            if runs[name] in comparison.stale
            else f"held-out {measure} {standing(runs[name])[0]:.3f}"
        )
        return f"{run_name_title(name)} ({about})"

    return runs[st.selectbox("Run", runs, format_func=title, width=380)]


def layer_controls(run: Run) -> tuple[str, float, list[str]]:
    layer = st.segmented_control("Show", ["Zones", "Score"], default="Zones", required=True)
    opacity = st.slider("Opacity", 0.0, 1.0, 0.7, 0.05, width=160)
    extras = st.pills(
        "On top",
        ["Landslides", "Units"][: 1 + run.sized_units],
        selection_mode="multi",
        default=["Landslides"],
    )
    return layer, opacity, extras


def result_map(
    study: Study, run: Run, is_current: bool, layer: str, opacity: float, extras: list[str]
) -> None:
    assert run.grid is not None
    prepared, folder = session.prepared(study), run.folder(study.results)
    zones = zoned(study, run, prepared)
    shown = [overlays.zones(zones, opacity) if layer == "Zones" else overlays.scores(run, folder, opacity)]
    if not is_current:
        st.warning("The study's data has changed since this map was made. Train again before you rely on it.")
    if is_current and "Units" in extras and prepared.built.unit_map:
        shown.append(overlays.outlines(prepared.built.unit_map))
    if "Landslides" in extras and prepared.layers:
        shown.append(overlays.marked(prepared.layers.inventory.footprint))
    describe = partial(popups.of_run, run, zones, prepared if is_current else None)
    show_map(run.grid, overlays.backdrop(prepared), shown, describe, "result", 620)


def meaning(study: Study) -> None:
    trigger = study.settings.trigger or "whatever set off the mapped landslides"
    st.caption(
        "A relative score of where landslides like the mapped ones start. It is not a probability of when, nor "
        f"risk, and ground below a high zone is not safe. It holds for this trigger only: {plain(trigger)}."
    )


def zones(study: Study, run: Run) -> None:
    st.caption(
        "From the top, the zones capture 50, 80, 95 and 99% of landslides that the model had not seen."
    )
    show_table(zoned(study, run, session.prepared(study)).table, "zones")
    with st.container(horizontal=True):
        for label, name in (("Score GeoTIFF", results.SUSCEPTIBILITY), ("Zones GeoTIFF", results.ZONES)):
            download(label, (run.folder(study.results) / name).read_bytes, name)
    st.caption(bullets([*run.notes, *filter(None, [study.settings.credit])]))
