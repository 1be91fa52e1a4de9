"""The searched ground of a study with no mapped area: accepting its outline, redrawing it or doing without one."""

from functools import partial

import streamlit as st

from slopewise.geodata.layer import Layer
from slopewise.questions import Question
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import draw_on_map
from slopewise.web.maps.tiles import Overlay
from slopewise.web.progress import progress_bar
from slopewise.web.text import plain
from slopewise.workflow.drawn_area import has_drawn_area, remove_drawn_area, save_drawn_area
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.questions.searched_ground import open_question

LANDSLIDE_COLOUR = "#c2255c"
_DRAWING = "drawing_searched_ground"  # the id of the study, so that another one opens as usual


def searched_overlay(area: Layer) -> Overlay:
    return overlays.marked(area, "Searched ground", "#009e73", 0.3)


def ask(study: Study, prepared: Prepared) -> str | None:
    """Draw the question and its buttons, if it is open, and return the warning that it states."""
    question, is_drawn = open_question(study.settings, prepared), has_drawn_area(study)
    if not (question or is_drawn):
        return None
    button = partial(st.button, disabled=study.read_only)
    with st.container(border=True):
        st.markdown(
            f":orange[:material/help:] **{plain(question.seen)}**\n\n{plain(question.asks)}"
            if question
            else "The searched ground is as it was drawn here: the green ground on the map."
        )
        with st.container(horizontal=True):
            for choice in question.choices if question else ():
                button(choice.title, on_click=session.guarded(_answer), args=(question, choice.answer))
            has_outline = prepared.layers and prepared.layers.area
            button(
                "Redraw it" if has_outline else "Draw the searched part", on_click=_set_drawing, args=(True,)
            )
            if is_drawn:
                button("Remove the drawing", on_click=session.guarded(remove_drawn_area), args=(study,))
    return question.seen if question else None


def is_drawing() -> bool:
    return st.session_state.get(_DRAWING) == session.study_id()


def draw(study: Study, prepared: Prepared) -> None:
    """Show a map to draw on, over the landslides and the outline so far."""
    layers = prepared.layers
    if layers is None:
        return
    st.markdown("Click the corners of the ground that was searched, and press **Finish** on the map.")
    shown = [searched_overlay(layers.area)] if layers.area else []
    shown.append(overlays.marked(layers.inventory.footprint, colour=LANDSLIDE_COLOUR))
    outline = None
    with session.refusal_shown():
        outline = draw_on_map(layers.grid, overlays.backdrop(prepared), shown, "polygon", "searched", 440)
    with st.container(horizontal=True):
        wanted = st.button("Use this outline", type="primary", disabled=outline is None)
        st.button("Stop drawing", on_click=_set_drawing, args=(False,))
    if wanted and outline:
        with session.refusal_shown():
            with progress_bar() as report:
                save_drawn_area(study, outline, layers.grid, session.workspace().own.room_bytes(), report)
                _set_drawing(False)
            st.rerun()


def pointer(study: Study) -> None:
    """Lead from the map to an inferred outline that nobody has looked at."""
    prepared = session.prepared(study)
    if prepared.layers and prepared.layers.area and open_question(study.settings, prepared):
        session.next_step("data", "The searched ground is inferred: check its outline on Data")


def _answer(question: Question, answer: str) -> None:
    session.update(lambda study: study.answered(question, answer))
    _set_drawing(False)


def _set_drawing(is_on: bool) -> None:
    st.session_state[_DRAWING] = session.study_id() if is_on else None
