"""The Compare page's analyses of one run: the factors that it relies on, and its scores by papers' protocols."""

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


def _select_run(runs: Sequence[Run]) -> Run:
    by_name = {run.name: run for run in runs}
    return by_name[st.selectbox("Run", by_name, format_func=run_name_title, width=320)]


def _show_start_button(label: str, task: str, **arguments: Any) -> None:
    """Draw a button that submits a task, disabled while that task runs or if the study is read-only."""
    job = session.latest_job(task)
    if st.button(label, type="primary", disabled=session.is_read_only() or bool(job and job.active)):
        session.submit_job(task, **arguments)


def show_importance(study: Study, runs: Sequence[Run]) -> None:
    """Draw a chosen run's factor importance, weights and response curves, or the button that computes them."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = _select_run(runs)
        explanation = read_explanation(study, run)
        if not explanation:
            _show_start_button("Work out what it relies on", tasks.IMPORTANCE_TASK, study=study, run=run.name)
    show_job_status(session.latest_job(tasks.IMPORTANCE_TASK))
    st.caption(
        "The values of one factor at a time are shuffled among the held-out places, to see how much worse the model "
        "then finds the landslides. The longer a factor's bar, the more the model relies on it."
    )
    left, right = st.columns(2)
    if explanation:
        with left:
            st.subheader("Held-out importance")
            charts.show_chart(importance.plot_importance(explanation.importances), "importance")
            st.caption(
                "*Capture* measures how well the model finds landslides: 0.5 is guessing. The thin lines show how much "
                "the loss varies between the held-out parts of the data. Factors that carry the same information "
                "can stand in for each other, so each of them may look unimportant."
            )
    if run.factor_weights:
        with right if explanation else left:
            st.subheader("Factor weights")
            titles = factor_titles(run.factor_weights)
            weights = {titles[name]: weight for name, weight in run.factor_weights.items()}
            charts.show_chart(training.plot_factor_weights(weights), "weights")
            st.caption(
                "Each bar is a factor's share of the network's weights, whatever their sign (Garson's method)."
            )
    if explanation:
        st.subheader("Response curves")
        names, responses = (
            [one.factor for one in explanation.importances],
            {one.factor: one for one in explanation.responses},
        )
        shown, columns = (
            st.multiselect("Factors", names, names[:_CURVES_SHOWN], factor_titles(names).__getitem__),
            st.columns(3),
        )
        for index, name in enumerate(shown):
            with columns[index % len(columns)]:
                charts.show_chart(importance.plot_response_curve(responses[name]), f"response/{name}")
        st.caption(
            "Each curve gives the mean score if all the ground had that value of the factor. It shows what the model "
            "has learnt, which need not be a cause."
        )


def show_protocol_scores(study: Study, runs: Sequence[Run]) -> None:
    """Draw the comparison of splits, and a chosen run's scores under a paper's sampling and validation."""
    if not runs[0].is_from_earlier_version:
        with session.catch_input_errors():  # landslides that lie close together make no regions
            splits.show_split_comparison(study, runs)
    st.subheader("A paper's whole protocol", anchor=False)
    st.write(
        "Some papers split their samples at random, and also choose non-landslides that are easy to tell from "
        "landslides. Score a run their way to see how much each of these choices raises its score."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = _select_run(runs)
        protocol = st.selectbox(
            "Protocol", PROTOCOLS, format_func=lambda name: PROTOCOLS[name].title, width=460
        )
        protocol_scores = load_protocol_scores(run.folder(study.results), protocol)
        if not protocol_scores and not run.is_from_earlier_version:
            _show_start_button(
                "Score it their way", tasks.PROTOCOL_TASK, study=study, run=run.name, protocol=protocol
            )
    show_job_status(session.latest_job(tasks.PROTOCOL_TASK))
    if protocol_scores:
        charts.show_chart(scores.plot_protocol_scores(protocol_scores), "protocols")
        table = pd.DataFrame(map(asdict, protocol_scores)).drop(columns="note")
        show_table(table.assign(interval=table["interval"].map(format_interval)), "protocols")
        st.caption(bullet_list(score.note for score in protocol_scores if score.note))
