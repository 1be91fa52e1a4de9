"""The Units page's experiment: six scales side by side."""

from functools import partial

import streamlit as st

from slopewise.display.charts import experiments as experiment_charts
from slopewise.display.charts import scores
from slopewise.display.names import format_area
from slopewise.models.registry import MODELS
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.panels import experiments
from slopewise.web.panels.units.explorer import apply_unit_settings, preview_unit_settings
from slopewise.web.widgets import charts
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.trials import Sweep

_SCALES = 6


def show_scale_experiment(study: Study) -> None:
    """Draw the experiment that trains one model on six scales of slope unit, and its results."""
    st.caption(
        "Train one model on six sizes of slope unit, as the slope-unit paper does, and adopt the best."
    )
    model = st.selectbox(
        "Model", MODELS, list(MODELS).index("bp"), lambda name: MODELS[name].title, width=320
    )
    request = ExperimentRequest(name="unit-scale", models=(model,))
    experiments.show_experiment_runner(
        study.changed(units=preview_unit_settings(study)), request, _show_results, "Compare six scales"
    )


def _show_results(sweep: Sweep) -> None:
    if len(sweep.request.used_models) > 1 or len(sweep.scored) > _SCALES:  # as run on the Experiments page
        experiments.show_sweep_results(sweep)
        return
    scored = [
        (trial, outcome.units, outcome.scores.held_out) for trial, outcome in sweep.finished if outcome.scores
    ]
    for column, (trial, units, ranking), rank in zip(
        st.columns(_SCALES), scored, sweep.table()["rank"], strict=False
    ):
        with column.container(border=True):
            st.markdown(
                f"**{units:,} units**  \nat {format_area(trial.value)}  \nCapture {ranking.capture:.3f}"
            )
            adopt = session.guard_callback(
                partial(apply_unit_settings, kind="slope_units", threshold_m2=float(trial.value), count=None)
            )
            st.button(
                "Adopt",
                f"adopt/{trial.value}",
                on_click=adopt,
                type="primary" if rank == 1 else "secondary",
                disabled=session.is_read_only() or bool(sweep.warning),
            )
    st.caption(
        "Larger units hold more landslides by size alone, so AUCs cannot be compared between scales. Compare "
        "**capture** instead, which measures how many held-out landslides are found in a given share of the area."
    )
    rankings = {f"{units:,} units": ranking for _, units, ranking in scored}
    charts.show_chart_grid(
        {
            "Capture": scores.plot_capture_curves(rankings, {}),
            "ROC per unit": scores.plot_roc(rankings, {}),
            "Trend": experiment_charts.plot_sweep_trend(sweep, sweep.metric),
        },
        "unit-scale",
    )
    experiments.show_sweep_table(sweep)
