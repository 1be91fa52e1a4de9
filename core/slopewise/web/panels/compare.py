"""The Compare page: the verdict, the scores, and closer looks at them."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
import streamlit as st

from slopewise.display.charts import scores
from slopewise.display.text import run_name_title
from slopewise.evaluation import diagnostics
from slopewise.study.folder import Study
from slopewise.study.predictions import load_predictions
from slopewise.study.results import Run, unreadable_runs
from slopewise.web import charts
from slopewise.web.panels.run_details import other_settings_note
from slopewise.web.tables import bullets, show_table
from slopewise.web.text import plain
from slopewise.workflow import comparison

_PARTS = {"test": "Held out", "train": "Training fit"}
_SCHEMES = {
    "spatial": "Scored on regions that the model never saw, held out in turn.",
    "temporal": "Trained on the earlier landslides, and scored on the later ones.",
    "test_inventory": "Scored on a separate inventory that the model never saw.",
    "random": "Scored on random folds.",
    "holdout": "Scored on a random holdout.",
}


def verdict(study: Study, runs: Sequence[Run]) -> None:
    first = runs[0]
    with st.container(border=True):
        leader, *rest = comparison.verdict(runs, study.results).sentences(run_name_title)
        st.markdown(f"**{plain(leader)}** {plain(' '.join(rest))}")
        st.caption(_SCHEMES[first.scheme])
        other_settings_note(study, runs)
    for reason in unreadable_runs(study.results).values():
        st.warning(plain(f"A run is left out: {reason}"), icon=":material/warning:")
    for caution in first.cautions:
        st.warning(plain(caution), icon=":material/warning:")


def overview(runs: Sequence[Run]) -> None:
    first, rankings = runs[0], {run_name_title(run.name): run.scores.held_out for run in runs}
    kappas = [[getattr(run.scores, part)["kappa"] for run in runs] for part in _PARTS]
    figures = {
        "Held-out ROC": scores.roc(rankings, first.yardsticks),
        "Kappa": scores.kappa_bars(list(rankings), *kappas),
    }
    if first.sized_units:
        figures = {"Landslides captured against area": scores.capture(rankings, first.yardsticks)} | figures
    side_by_side(figures)
    show_table(comparison.held_out_table(runs), "held-out", {"held out": run_name_title})
    sized = (
        " Large units hold more landslides by size alone, so units are ranked by capture." * first.sized_units
    )
    st.caption(
        f"The rows that end in *alone* are yardsticks: a model is worth only what it adds to them.{sized}"
    )
    st.caption(bullets(note for run in runs for note in run.notes))


def all_metrics(runs: Sequence[Run]) -> None:
    intervals = st.toggle(
        "Show 95% intervals", help="From redrawing whole blocks of ground a thousand times."
    )
    for part, title in _PARTS.items():
        st.subheader(title)
        show_table(
            comparison.part_table(runs, part, intervals=intervals), f"metrics-{part}", {"run": run_name_title}
        )
    st.caption(
        "Landslides and non-landslides weigh the same in every figure. Training fit is not a prediction."
    )
    if len(runs[0].periods) > 1:
        st.subheader("Held-out capture by period")
        titles = {run.name: (run_name_title(run.name), "%.3f", None) for run in runs}
        show_table(comparison.period_table(runs), "periods", columns=titles)


def curves(study: Study, runs: Sequence[Run]) -> None:
    part = st.segmented_control(
        "Samples", list(_PARTS), default="test", format_func=_PARTS.__getitem__, required=True
    )
    is_test, yardsticks = part == "test", runs[0].yardsticks if part == "test" else {}
    rankings = {
        run_name_title(run.name): run.scores.held_out if is_test else run.scores.fitted for run in runs
    }
    predictions = {
        run_name_title(run.name): load_predictions(run.folder(study.results), part) for run in runs
    }
    rate = "Prediction rate" if is_test else "Success rate"
    side_by_side({"ROC": scores.roc(rankings, yardsticks), rate: scores.capture(rankings, yardsticks)})
    precision = {name: diagnostics.precision_recall(one) for name, one in predictions.items()}
    calibration = {name: diagnostics.calibration(one) for name, one in predictions.items()}
    side_by_side(
        {
            "Precision and recall": scores.precision_recall(precision),
            "Calibration": scores.calibration(calibration),
        }
    )
    st.caption("Both take landslides and stable ground as equally common. Real landslides are far rarer.")

    st.subheader("Confusion matrices")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        learnt = st.toggle(
            "Each model's own threshold", True, help="The one with the best Kappa in its training part."
        )
        threshold = st.slider("Threshold", 0.0, 1.0, 0.5, 0.01, disabled=learnt, width=400)
    columns = st.columns(3)
    for index, (name, one) in enumerate(predictions.items()):
        shares = diagnostics.confusion(one, None if learnt else threshold)
        with columns[index % len(columns)]:
            st.markdown(
                f"**{plain(name)}** :gray[accuracy {shares.trace():.3f}, Kappa {2 * shares.trace() - 1:.3f}]"
            )
            charts.show(scores.confusion(shares), f"confusion/{index}")


def side_by_side(figures: Mapping[str, go.Figure]) -> None:
    for column, (title, figure) in zip(st.columns(len(figures)), figures.items(), strict=True):
        with column:
            st.subheader(title)
            charts.show(figure, title)
