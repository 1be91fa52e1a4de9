"""The Data page's open questions, and the answers that have been given."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from slopewise.errors import InputError
from slopewise.geodata.cache import digest
from slopewise.questions import Question
from slopewise.study.answers import Answer
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.questions import ask_of_study
from slopewise.web.text import plain
from slopewise.workflow.draft import has_draft, read_draft
from slopewise.workflow.intake import editing_draft
from slopewise.workflow.questions import outcome, unanswered


def given(study: Study) -> None:
    """List the answers, each with a button that takes it back."""
    drafted = read_draft(study).answers if has_draft(study) else []
    if not (study.settings.answers or drafted):
        return
    with st.container(border=True):
        st.markdown("**Your answers**")
        for answer in dict.fromkeys(study.settings.answers):
            _row(study, answer, _undo)
        for answer in drafted:
            _row(study, answer, partial(_undo_drafted, study), " :gray[Not saved yet.]")


def still_open(study: Study) -> None:
    """Ask what the saved study leaves open. While there is a draft, Check and save asks in its place."""
    if not has_draft(study):
        ask_of_study(_unanswered(study.path, study.basis(), repr(study.settings.answers), study), "data")


@st.cache_resource(max_entries=60, ttl="2h", show_spinner="Checking the landslides and factors…")
def _unanswered(path: object, basis: str, answers: str, _study: Study) -> list[Question]:
    return unanswered(replace(session.prepared(_study), study=_study))


def _row(study: Study, answer: Answer, undo: Callable[[Answer], None], mark: str = "") -> None:
    try:
        text = outcome(answer)
    except InputError as misspelt:
        text = str(misspelt)
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(plain(text) + mark, width="stretch")
        st.button(
            "Undo",
            f"undo/{digest(repr(answer), mark)}",
            on_click=session.guarded(undo),
            args=(answer,),
            disabled=study.read_only,
        )


def _undo(answer: Answer) -> None:
    session.update(lambda study: study.without_answer(answer))


def _undo_drafted(study: Study, answer: Answer) -> None:
    with editing_draft(study) as draft:
        draft.answers = [one for one in draft.answers if one != answer]
