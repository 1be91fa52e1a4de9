"""The Units page's experiment: six scales side by side."""

from dataclasses import replace
from functools import partial

import streamlit as st

from slopewise.geodata.layer import Layer
from slopewise.jobs import tasks
from slopewise.models import MODELS
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.scale_trials import ScaleTrials, current_trials
from slopewise.study.settings import UnitSettings
from slopewise.units.scale import suggested_thresholds
from slopewise.web import charts, session
from slopewise.web.charts import scores
from slopewise.web.panels.units import tried, use_units
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import area, pair_title


def experiment(study: Study, dem: Layer) -> None:
    units = tried(study)
    study = study.changed(units=units)
    job = job_queue().find(session.study_id(), tasks.COMPARE_SCALES)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox(
            "Model", MODELS, list(MODELS).index("bp"), lambda name: MODELS[name].title, width=320
        )
        if st.button("Compare six scales", disabled=bool(job and job.active)):
            thresholds = suggested_thresholds(dem, study.cache)
            arguments = {"study": study, "thresholds_m2": thresholds, "entry": ModelEntry(model=model)}
            job = job_queue().submit(session.study_id(), tasks.COMPARE_SCALES, **arguments)
    follow(job)
    if trials := current_trials(study):
        _results(study, trials, units)


def _results(study: Study, trials: ScaleTrials, units: UnitSettings) -> None:
    table = trials.table()
    for column, trial, rank in zip(st.columns(6), trials.trials, table["rank"], strict=False):
        with column.container(border=True):
            st.markdown(
                f"**{trial.units:,} units**  \nat {area(trial.threshold_m2)}  \nCapture {trial.ranking.capture:.3f}"
            )
            wanted = replace(units, kind="slope_units", threshold_m2=trial.threshold_m2, count=None)
            adopt = session.guarded(partial(use_units, wanted))
            st.button(
                "Adopt",
                f"adopt/{trial.threshold_m2}",
                on_click=adopt,
                type="primary" if rank == 1 else "secondary",
            )
    st.caption(
        f"Held-out scores of {pair_title(trials.model, None)}. Larger units hold more landslides by size alone, so "
        "per-unit AUCs cannot be compared between scales; capture can. Where intervals overlap, the scales cannot "
        "be told apart, and the best of six always looks a little better than it is."
    )
    rankings = {f"{trial.units:,} units": trial.ranking for trial in trials.trials}
    figures = {
        "Landslides captured against area": scores.capture(rankings, {}),
        "ROC per unit": scores.roc(rankings, {}),
        "Trend with scale": scores.scale_trend(table),
    }
    for column, (title, figure) in zip(st.columns(3), figures.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            charts.show(figure, title)
    show_table(table, "scales")
    if trials.refusals:
        st.caption(bullets(trials.refusals))
