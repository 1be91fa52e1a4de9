"""The Compare page's looks at one run: what it relies on, the papers' protocols, and looking after it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from slopewise.display.charts import importance, scores, training
from slopewise.display.text import factor_titles, run_name_title
from slopewise.errors import InputError
from slopewise.jobs import tasks
from slopewise.sampling.protocols import PROTOCOLS
from slopewise.study.folder import Study
from slopewise.study.protocol_scores import load_protocol_scores
from slopewise.study.results import Run
from slopewise.web import charts, session
from slopewise.web.confirm import confirmed
from slopewise.web.panels import splits, unfinished
from slopewise.web.progress import follow
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import plain
from slopewise.workflow.comparison import Comparison, interval_text
from slopewise.workflow.importance import saved_explanation
from slopewise.workflow.runs import delete_run, entry_of, other_settings, rename_run

_EXPLAIN = "slopewise.workflow.importance:explain_run"
_PROTOCOL = "slopewise.workflow.protocols:score_by_protocol"
_CURVES_SHOWN = 6


def _pick(runs: Sequence[Run]) -> Run:
    by_name = {run.name: run for run in runs}
    return by_name[st.selectbox("Run", by_name, format_func=run_name_title, width=320)]


def _start(label: str, task: str, **arguments: Any) -> None:
    job = session.job(task)
    if st.button(label, type="primary", disabled=session.is_read_only() or bool(job and job.active)):
        session.submit(task, **arguments)


def explanation(study: Study, runs: Sequence[Run]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = _pick(runs)
        found = saved_explanation(study, run)
        if not found:
            _start("Work out what it relies on", _EXPLAIN, study=study, run=run.name)
    follow(session.job(_EXPLAIN))
    st.caption(
        "Shuffle one factor among the held-out places, and see how much worse the model finds the landslides: "
        "the longer its bar, the more the model relies on it."
    )
    left, right = st.columns(2)
    if found:
        with left:
            st.subheader("Held-out importance")
            charts.show(importance.importances(found.importances), "importance")
            st.caption(
                "Whiskers span the folds. Factors that say the same thing cover for each other, so each can look "
                "unimportant."
            )
    if run.factor_weights:
        with right if found else left:
            st.subheader("Factor weights")
            titles = factor_titles(run.factor_weights)
            weights = {titles[name]: weight for name, weight in run.factor_weights.items()}
            charts.show(training.factor_weights(weights), "weights")
            st.caption(
                "By Garson's method: each factor's share of the network's weights, whatever their sign."
            )
    if found:
        st.subheader("Response curves")
        names, responses = (
            [one.factor for one in found.importances],
            {one.factor: one for one in found.responses},
        )
        shown, columns = (
            st.multiselect("Factors", names, names[:_CURVES_SHOWN], factor_titles(names).__getitem__),
            st.columns(3),
        )
        for index, name in enumerate(shown):
            with columns[index % len(columns)]:
                charts.show(importance.response(responses[name]), f"response/{name}")
        st.caption(
            "The mean score if all ground had that value. This is the model's association, not a cause."
        )


def protocols(study: Study, runs: Sequence[Run]) -> None:
    if not runs[0].is_earlier:
        with session.refusal_shown():  # landslides that lie close together make no regions
            splits.random_against_regions(study, runs)
    st.subheader("A paper's whole protocol", anchor=False)
    st.write(
        "Besides splitting at random, some papers pick non-landslides that are easy to tell apart. Score a run "
        "their way to see how much each adds."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = _pick(runs)
        protocol = st.selectbox(
            "Protocol", PROTOCOLS, format_func=lambda name: PROTOCOLS[name].title, width=460
        )
        found = load_protocol_scores(run.folder(study.results), protocol)
        if not found and not run.is_earlier:
            _start("Score it their way", _PROTOCOL, study=study, run=run.name, protocol=protocol)
    follow(session.job(_PROTOCOL))
    if found:
        charts.show(scores.protocols(found), "protocols")
        table = pd.DataFrame(map(asdict, found)).drop(columns="note")
        show_table(table.assign(interval=table["interval"].map(interval_text)), "protocols")
        st.caption(bullets(score.note for score in found if score.note))


def manage(study: Study, comparison: Comparison) -> None:
    busy = study.read_only or unfinished.is_busy()
    follow(session.job(tasks.TRAIN), title=run_name_title)
    unfinished.interruptions(study)
    unfinished.unreadable(study)
    for run in comparison.usable + comparison.stale:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            if run in comparison.stale:
                badges = " :orange-badge[Stale]"
            elif run.is_earlier:
                badges = " :orange-badge[Earlier version]"
            else:
                badges = "".join(f" :blue-badge[Other {what}]" for what in other_settings(study, run))
            when = f"{run.finished.astimezone():%d %b %Y, %H:%M}, {run.seconds:.1f} s on {run.device}"
            when += f". Changed since: {comparison.why_stale(run)}" if run in comparison.stale else ""
            st.markdown(
                f"**{plain(run_name_title(run.name))}**{badges}  \n:gray[{plain(when)}]", width="stretch"
            )
            with (
                st.popover("Rename", disabled=busy, key=f"rename/{run.name}"),
                st.form(f"name/{run.name}", border=False),
            ):
                st.text_input("New name", run.name, max_chars=100, key=f"new name/{run.name}")
                st.form_submit_button("Save name", on_click=session.guarded(_rename), args=(study, run))
            with suppress(InputError):  # a run that has lost its settings can still be deleted
                again = partial(Study.changed, models=[entry_of(study, run)])
                unfinished.train_button("Run again", study, again, f"again/{run.name}")
            confirmed(
                "Delete",
                "Its scores, maps and model cannot be brought back.",
                partial(delete_run, study, run),
                f"run/{run.name}",
                disabled=busy,
            )


def _rename(study: Study, run: Run) -> None:
    rename_run(study, run, st.session_state[f"new name/{run.name}"])


def other_settings_note(study: Study, runs: Sequence[Run]) -> None:
    others = {run_name_title(run.name): other_settings(study, run) for run in runs}
    if listed := [f"{name} ({', '.join(what)})" for name, what in others.items() if what]:
        st.caption(plain(f"Made with other settings than the study has now: {'; '.join(listed)}."))


def stale_note(comparison: Comparison) -> None:
    if comparison.stale:
        names = ", ".join(run_name_title(run.name) for run in comparison.stale)
        st.info(plain(f"Stale, and so not ranked: {names}. Changed since: {comparison.why_stale()}."))
