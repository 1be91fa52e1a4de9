"""The Compare page's parts."""

from collections.abc import Sequence

import streamlit as st

from slopewise.study.results import Run, metrics_table
from slopewise.web import charts
from slopewise.web.charts import scores, training
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import factor_title, plain, run_name_title
from slopewise.workflow.comparison import held_out_table

_SCHEMES = {
    "spatial": "Each score comes from regions that the model never saw, held out in turn.",
    "random": "Folds are random, so neighbours of the held-out samples were trained on. These scores flatter.",
    "holdout": "The holdout is random, so neighbours of the held-out samples were trained on. These scores flatter.",
}


def headline(runs: Sequence[Run]) -> None:
    first = runs[0]
    (st.caption if first.scheme == "spatial" else st.warning)(_SCHEMES[first.scheme])
    show_table(held_out_table(runs), "held-out", {"held out": run_name_title})
    sized = (
        " Large units hold more landslides by size alone, so units are ranked by capture."
        if first.sized_units
        else ""
    )
    st.caption(
        f"The rows that end in *alone* are yardsticks: a model is worth only what it adds to them.{sized}"
    )


def curves(runs: Sequence[Run]) -> None:
    rankings = {run_name_title(run.name): run.scores.held_out for run in runs}
    kappas = [[getattr(run.scores, part)["kappa"] for run in runs] for part in ("test", "train")]
    figures = {
        "Held-out ROC": scores.roc(rankings, runs[0].yardsticks),
        "Kappa": scores.kappa_bars(list(rankings), *kappas),
    }
    if runs[0].sized_units:
        figures = {"Landslides captured against area": scores.capture(rankings, runs[0].yardsticks)} | figures
    for column, (title, figure) in zip(st.columns(len(figures)), figures.items(), strict=True):
        with column:
            st.subheader(title)
            charts.show(figure, title)


def all_metrics(runs: Sequence[Run]) -> None:
    parts = {"train": "Training fit", "test": "Held out"}
    table = metrics_table(runs).sort_values("part", kind="stable")
    show_table(table, "metrics", {"run": run_name_title, "part": parts.__getitem__})
    st.caption(
        "Landslides and non-landslides weigh the same in every figure. Training fit is not a prediction."
    )
    st.caption(bullets(note for run in runs for note in run.notes))


def factor_weights(runs: Sequence[Run]) -> None:
    weighed = [run for run in runs if run.factor_weights]
    if not weighed:
        return
    with st.expander("Factor weights of the networks"):
        st.caption(
            "By Garson's method: how much of a network's weights each factor has, whatever their direction."
        )
        columns = st.columns(2)
        for index, run in enumerate(weighed):
            with columns[index % 2]:
                st.markdown(f"**{plain(run_name_title(run.name))}**")
                weights = {factor_title(name): weight for name, weight in run.factor_weights.items()}
                charts.show(training.factor_weights(weights), f"weights/{run.name}")


def stale(runs: Sequence[Run]) -> None:
    if runs:
        names = ", ".join(run_name_title(run.name) for run in runs)
        st.info(
            plain(f"Not ranked, because the data or the folds have changed since: {names}. Train them again.")
        )
