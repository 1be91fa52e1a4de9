"""The switch between cells and units, and the slider for their size, for every page that shows a run's map."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.names import format_area
from slopewise.errors import InputError
from slopewise.jobs import tasks
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.controls import choice_title, require_control
from slopewise.web.widgets.controlled import show_controlled_widget
from slopewise.web.widgets.progress import show_job_status
from slopewise.workflow.maps import shown_units
from slopewise.workflow.maps.held_out_cells import has_held_out_cells
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.settings_edits import with_shown_units


def study_as_shown(study: Study, runs: Sequence[Run]) -> Study:
    """Return the study with the units that these runs can be shown on now. Call it before `classify_zones`.

    A run's first switch needs its models, which only the worker loads. Until it has finished, its progress is drawn
    and the study's own units are shown.
    """
    chosen, prepared = with_visitors_choice(study), session.get_prepared(study)
    try:
        with st.spinner("Cutting slope units…"):
            switched = [run for run in runs if shown_units.shows_other_units(chosen, run, prepared)]
    except InputError as error:
        session.show_input_error(f"These units cannot be shown. Choose another Unit size. {error}")
        return with_shown_units(study, shown_on="study_units")
    waiting = [run for run in switched if not has_held_out_cells(study, run)]
    if not waiting:
        return chosen
    # The size may change while the job runs, and must not start another.
    own = with_shown_units(study, shown_on="study_units", unit_threshold_m2=None)
    _request_held_out_cells(own, waiting[0])
    return own


def _request_held_out_cells(study: Study, run: Run) -> None:
    job, arguments = session.latest_job(tasks.HELD_OUT_CELLS_TASK), {"study": study, "run": run}
    if job and job.arguments == arguments and job.state in ("failed", "cancelled"):
        show_job_status(job)
        st.caption("The map is still on the study's own units.")
        if not st.button("Try again", key="held-out cells/again"):
            return
    st.caption(
        "The first switch of a run takes a little longer. Until it is ready, the study's own units are shown."
    )
    show_job_status(session.submit_job(tasks.HELD_OUT_CELLS_TASK, needs_room=False, **arguments))


def show_switch(study: Study, run: Run, zoned: ZonedMap, *, with_score: bool = True) -> None:
    """Draw the switch and the slider, or say why the run has none, and then the held-out score of what is shown."""
    prepared = session.get_prepared(study)
    if run.changes(study):
        return
    kinds = ["cells"] + ["slope_units"] * bool(shown_units.slope_unit_dem(prepared))
    kinds += ["polygons"] * (study.settings.units.kind == "polygons")
    if zoned.cell_scores_path is None:
        st.caption(
            "This run learnt on the units themselves, so it has no scores of cells to show on other units. To "
            "switch, train a model that learns on cells, such as the ensemble."
        )
    elif len(kinds) > 1:
        _show_controls(study, prepared, kinds, zoned)
    if with_score:
        st.caption(zoned.score_note)


def _show_controls(study: Study, prepared: Prepared, kinds: list[str], zoned: ZonedMap) -> None:
    """Draw the controls at what was asked for, which `study` and `zoned` lack while the worker is busy."""
    asked, own_kind = with_visitors_choice(session.current_study()).settings.zones, study.settings.units.kind
    own_m2 = prepared.study_units.unit_map.threshold_m2 if prepared.study_units.unit_map else None

    def save(kind: str, threshold_m2: float | None) -> None:
        """Save the study's own units as such, so that the map follows when others are chosen on the Units page."""
        threshold_m2 = None if threshold_m2 == own_m2 else threshold_m2
        is_own = kind == own_kind and not (kind == "slope_units" and threshold_m2)
        _save(shown_on="study_units" if is_own else kind, unit_threshold_m2=threshold_m2)

    kind = asked.shown_on if asked.shown_on in kinds else own_kind
    show_controlled_widget(
        st.segmented_control,
        require_control("shown_on", "zones").label,
        kind,
        partial(save, threshold_m2=asked.unit_threshold_m2),
        f"{session.study_id()}/zones/shown_on",
        options=kinds,
        format_func=choice_title,
        required=True,
        help="One run gives the map on cells and on slope units of any size. Every page, download and report "
        "follows this choice.",
    )
    asked_m2 = asked.unit_threshold_m2 if asked.shown_on == "slope_units" else None
    size_m2 = asked_m2 or (zoned.unit_map.threshold_m2 if zoned.unit_map else None)
    if kind != "slope_units" or size_m2 is None:
        return
    sizes = shown_units.offered_thresholds(study, prepared, [size_m2, own_m2])
    if len(sizes) > 1:
        show_controlled_widget(
            st.select_slider,
            require_control("unit_threshold_m2", "zones").label,
            size_m2,
            partial(save, kind),
            f"{session.study_id()}/zones/unit_threshold_m2",
            options=sizes,
            format_func=format_area,
            help="The catchment area at which a stream begins, which is roughly the size of a unit. Small units "
            "place landslides more exactly, and large ones are easier to name and to manage.",
        )


def _save(**choice: Any) -> None:
    """Save the choice in the study, or for this visit only if the study is read-only."""
    if session.is_read_only():
        st.session_state.setdefault(_visitor_key(), {}).update(choice)
    else:
        session.update_study(partial(with_shown_units, **choice))


def _visitor_key() -> str:
    return f"{session.study_id()}/shown on"


def with_visitors_choice(study: Study) -> Study:
    """Return the study with the units that were chosen in this visit, if it is read-only and so could not save them."""
    return with_shown_units(study, **st.session_state.get(_visitor_key(), {}))
