"""The Compare page's looks at one run: what it relies on, the papers' protocols, and looking after it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
import streamlit as st

from slopewise.display.charts import importance, scores, training
from slopewise.display.names import factor_titles, run_name_title
from slopewise.jobs import tasks
from slopewise.sampling.protocols import PROTOCOLS
from slopewise.study.folder import Study
from slopewise.study.runs.protocol_scores import load_protocol_scores
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.panels.compare import splits
from slopewise.web.widgets import charts
from slopewise.web.widgets.progress import show_job_status
from slopewise.web.widgets.tables import bullet_list, show_table
from slopewise.workflow.runs.comparison import format_interval
from slopewise.workflow.runs.importance import read_explanation

_CURVES_SHOWN = 6


def _pick(runs: Sequence[Run]) -> Run:
    by_name = {run.name: run for run in runs}
    return by_name[st.selectbox("Run", by_name, format_func=run_name_title, width=320)]


def _start(label: str, task: str, **arguments: Any) -> None:
    job = session.latest_job(task)
    if st.button(label, type="primary", disabled=session.is_read_only() or bool(job and job.active)):
        session.submit_job(task, **arguments)


def show_importance(study: Study, runs: Sequence[Run]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = _pick(runs)
        found = read_explanation(study, run)
        if not found:
            _start("Work out what it relies on", tasks.IMPORTANCE_TASK, study=study, run=run.name)
    show_job_status(session.latest_job(tasks.IMPORTANCE_TASK))
    st.caption(
        "Shuffle one factor among the held-out places, and see how much worse the model finds the landslides: "
        "the longer its bar, the more the model relies on it."
    )
    left, right = st.columns(2)
    if found:
        with left:
            st.subheader("Held-out importance")
            charts.show_chart(importance.plot_importance(found.importances), "importance")
            st.caption(
                "Whiskers span the folds. Factors that say the same thing cover for each other, so each can look "
                "unimportant."
            )
    if run.factor_weights:
        with right if found else left:
            st.subheader("Factor weights")
            titles = factor_titles(run.factor_weights)
            weights = {titles[name]: weight for name, weight in run.factor_weights.items()}
            charts.show_chart(training.plot_factor_weights(weights), "weights")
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
                charts.show_chart(importance.plot_response_curve(responses[name]), f"response/{name}")
        st.caption(
            "The mean score if all ground had that value. This is the model's association, not a cause."
        )


def show_protocol_scores(study: Study, runs: Sequence[Run]) -> None:
    if not runs[0].is_from_earlier_version:
        with session.catch_input_errors():  # landslides that lie close together make no regions
            splits.show_split_comparison(study, runs)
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
        if not found and not run.is_from_earlier_version:
            _start("Score it their way", tasks.PROTOCOL_TASK, study=study, run=run.name, protocol=protocol)
    show_job_status(session.latest_job(tasks.PROTOCOL_TASK))
    if found:
        charts.show_chart(scores.plot_protocol_scores(found), "protocols")
        table = pd.DataFrame(map(asdict, found)).drop(columns="note")
        show_table(table.assign(interval=table["interval"].map(format_interval)), "protocols")
        st.caption(bullet_list(score.note for score in found if score.note))
