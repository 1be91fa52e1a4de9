"""Questions on a page: what was seen, its picture, and a button for each answer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import streamlit as st

from slopewise.questions import Question, QuestionError
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.messages import page_markdown


def show_questions(
    questions: Sequence[Question], save_answer: Callable[[Question, str], object], key: str
) -> None:
    """Draw each question. `save_answer` saves an answer, and `key` tells the places of one page apart."""
    for question in questions:
        from slopewise.display.charts.questions import plot_question  # slow to load, and seldom needed

        name = f"question/{digest(key, question.kind, question.about, question.file)}"
        with st.container(border=True):
            text, beside = st.columns(2, gap="medium") if question.figure else (st.container(), None)
            with text:
                st.markdown(question_markdown(question))
                for choice in question.choices:
                    st.button(
                        escape_markdown(choice.title),
                        f"{name}/{choice.answer}",
                        on_click=session.guard_callback(save_answer),
                        args=(question, choice.answer),
                        disabled=session.is_read_only(),
                    )
            if question.figure and beside:
                beside.plotly_chart(
                    plot_question(question.figure), key=name, config={"displayModeBar": False}
                )
                beside.caption(page_markdown(f"{question.figure.caption}."))


def question_markdown(question: Question) -> str:
    """Write what was observed, in bold, and then what the user is asked."""
    return f":orange[:material/help:] **{page_markdown(question.observation)}**\n\n{page_markdown(question.prompt)}"


def show_study_questions(questions: Sequence[Question], key: str) -> None:
    """Ask questions about the open study as it is saved, and save the answers in it."""
    show_questions(questions, _save_answer, key)


@contextmanager
def catch_questions() -> Iterator[None]:
    """Ask a question about the saved study that the block raises, with a button for each answer."""
    try:
        yield
    except QuestionError as error:
        if not error.question.choices:
            raise
        show_study_questions(error.questions, "page")


def show_job_questions(questions: Sequence[Question], asked_of: Study | None, key: str) -> None:
    """Ask what stopped a job, for as long as the study is as the job found it."""
    now = session.current_study()
    answers = now.settings.answers
    given = [one for one in answers if not asked_of or one not in asked_of.settings.answers]
    if still_open := [one for one in questions if not any(answer.resolves(one) for answer in given)]:
        if given or not asked_of or _inputs(asked_of) == _inputs(now):
            show_study_questions(still_open, key)
    else:
        st.info("Your answer is saved, and can be undone on the Data page. Start the work again to continue.")


def _inputs(study: Study) -> object:
    """Return the settings on which a job's questions depend."""
    return study.settings.files_by_key(), study.settings.screening


def _save_answer(question: Question, answer: str) -> None:
    session.update_study(partial(Study.with_answer, question=question, answer=answer))
