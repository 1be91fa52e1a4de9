"""The searched ground of a study with no mapped area: accepting its outline, redrawing it or doing without one."""

from functools import partial

import streamlit as st

from slopewise.geodata.layer import Layer
from slopewise.questions import Question
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import show_drawing_map
from slopewise.web.maps.tiles import Overlay
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.questions import question_markdown
from slopewise.workflow.inputs.drawn_area import has_drawn_area, remove_drawn_area, save_drawn_area
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.questions.searched_ground import searched_area_question

LANDSLIDE_COLOUR = "#c2255c"
_DRAWING = "drawing_searched_ground"  # the id of the study, so that another one opens as usual


def searched_area_overlay(area: Layer) -> Overlay:
    """Make the green overlay that shows the searched ground."""
    return overlays.mask_overlay(area, "Searched ground", "#009e73", 0.3)


def show_searched_area_question(study: Study, prepared: Prepared) -> str | None:
    """Draw the question and its buttons, if it is open, and return the warning that it states."""
    question, is_drawn = searched_area_question(study.settings, prepared), has_drawn_area(study)
    if not (question or is_drawn):
        return None
    button = partial(st.button, disabled=study.read_only)
    with st.container(border=True):
        st.markdown(
            question_markdown(question)
            if question
            else "The searched ground was drawn on this page. It is shown in green on the map."
        )
        with st.container(horizontal=True):
            for choice in question.choices if question else ():
                button(choice.title, on_click=session.guard_callback(_answer), args=(question, choice.answer))
            has_outline = prepared.layers and prepared.layers.searched_area
            button(
                "Redraw it" if has_outline else "Draw the searched part", on_click=_set_drawing, args=(True,)
            )
            if is_drawn:
                button(
                    "Remove the drawing", on_click=session.guard_callback(remove_drawn_area), args=(study,)
                )
    return question.observation if question else None


def is_drawing() -> bool:
    """Tell whether the user is drawing the searched ground of the open study."""
    return st.session_state.get(_DRAWING) == session.study_id()


def show_searched_area_editor(study: Study, prepared: Prepared) -> None:
    """Show a map to draw on, over the landslides and the outline so far."""
    layers = prepared.layers
    if layers is None:
        return
    st.markdown("Click the corners of the ground that was searched, and press **Finish** on the map.")
    shown = [searched_area_overlay(layers.searched_area)] if layers.searched_area else []
    shown.append(overlays.mask_overlay(layers.inventory.footprint, colour=LANDSLIDE_COLOUR))
    outline = None
    with session.catch_input_errors():
        outline = show_drawing_map(layers.grid, overlays.hillshade_overlay(prepared), shown, "searched", 440)
    with st.container(horizontal=True):
        wanted = st.button("Use this outline", type="primary", disabled=outline is None)
        st.button("Stop drawing", on_click=_set_drawing, args=(False,))
    if wanted and outline:
        with session.keep_input_errors("searched outline"):
            with page_progress_bar() as report:
                save_drawn_area(
                    study, outline, layers.grid, session.current_workspace().library.free_bytes(), report
                )
                _set_drawing(False)
            st.rerun()


def show_searched_area_link(study: Study) -> None:
    """Link to the Data page if the searched ground was inferred and nobody has confirmed it yet."""
    prepared = session.get_prepared(study)
    if prepared.layers and prepared.layers.searched_area and searched_area_question(study.settings, prepared):
        session.show_page_link(
            "data", "The searched ground was guessed from the landslides: check it on the Data page"
        )


def _answer(question: Question, answer: str) -> None:
    session.update_study(lambda study: study.with_answer(question, answer))
    _set_drawing(False)


def _set_drawing(is_on: bool) -> None:
    st.session_state[_DRAWING] = session.study_id() if is_on else None
