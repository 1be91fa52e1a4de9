"""The Data page's open questions, and the answers that have been given."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from slopewise.errors import InputError
from slopewise.questions import Question
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.settings.answers import Answer
from slopewise.web import session
from slopewise.web.messages import page_markdown
from slopewise.web.widgets.questions import show_study_questions
from slopewise.workflow.inputs.draft import has_draft, read_draft
from slopewise.workflow.inputs.draft_edits import remove_answer_from_draft
from slopewise.workflow.questions import describe_answer, unanswered_questions


def show_answers(study: Study) -> None:
    """List the answers, each with a button that takes it back."""
    drafted = read_draft(study).answers if has_draft(study) else []
    if not (study.settings.answers or drafted):
        return
    with st.container(border=True):
        st.markdown("**Your answers**")
        for answer in dict.fromkeys(study.settings.answers):
            _show_answer(study, answer, _undo)
        for answer in drafted:
            _show_answer(study, answer, partial(remove_answer_from_draft, study), " :gray[Not saved yet.]")


def show_open_questions(study: Study) -> None:
    """Ask what the saved study leaves open. While there is a draft, Check and save asks in its place."""
    if not has_draft(study):
        show_study_questions(
            _unanswered(study.path, study.fingerprint_digest(), repr(study.settings.answers), study), "data"
        )


@st.cache_resource(max_entries=60, ttl="2h", show_spinner="Checking the landslides and factors…")
def _unanswered(path: object, fingerprint: str, answers: str, _study: Study) -> list[Question]:
    return unanswered_questions(replace(session.get_prepared(_study), study=_study))


def _show_answer(study: Study, answer: Answer, undo: Callable[[Answer], None], suffix: str = "") -> None:
    try:
        text = describe_answer(answer)
    except InputError as misspelt:
        text = str(misspelt)
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(page_markdown(text) + suffix, width="stretch")
        st.button(
            "Undo",
            f"undo/{digest(repr(answer), suffix)}",
            on_click=session.guard_callback(undo),
            args=(answer,),
            disabled=study.read_only,
        )


def _undo(answer: Answer) -> None:
    session.update_study(lambda study: study.without_answer(answer))
