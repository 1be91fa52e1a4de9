"""The Compare page: the verdict, the scores, and closer looks at them."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from slopewise.display.charts import scores, series_colour
from slopewise.display.charts.training import LOSS_TITLES, RBM_TITLES
from slopewise.display.names import VALIDATION_NOTES, held_out_titles, humanize, run_name_title, run_notes
from slopewise.evaluation import diagnostics
from slopewise.mapping.zones.definitions import UNRANKED
from slopewise.mapping.zones.settings import ZoneMethod, ZoneSettings
from slopewise.study.folder import Study, safe_file_name
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.runs.predictions import load_predictions
from slopewise.study.runs.reading import Run, unreadable_runs
from slopewise.text import join_names
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.run_status import show_changed_settings_note
from slopewise.web.widgets import charts
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.tables import bullet_list, show_table, show_table_downloads
from slopewise.workflow.maps.sample_tables import sample_score_table, sample_zone_table
from slopewise.workflow.runs import comparison

_PARTS = {"test": "Held out", "train": "Training fit"}
_ZONE_COLUMNS = {
    "pc": ("PC %", "%.1f", "The zone's share of the samples."),
    "pl": ("PL %", "%.1f", "Its share of the landslides."),
    "ld": ("LD", "%.2f", "Landslide density, PL over PC."),
}
_FITNESS = {"best": "Best", "mean": "Mean"}
_TOP_GROUND = 0.2
_TERMS = {
    "capture": "**Capture** is the area under the curve: 0.5 is guessing. Large units hold more landslides by size "
    "alone, which flatters their AUC, so they are ranked by this.",
    "auc": "**AUC** is how often a landslide gets a higher score than a stable place: 0.5 is guessing, 1 is perfect.",
    "kappa": "**Kappa** rates its yes-or-no answers: 0 is guessing, 1 is perfect.",
    "alone": "Rows that end in **alone** are yardsticks that know one thing only. A model is worth what it adds to "
    "them.",
}


def select_comparable_runs(runs: comparison.RunComparison) -> list[Run]:
    """The runs to rank together. Where versions of Slopewise differ in method, the user picks one's runs."""
    groups = {run.method: runs.comparable_runs(run) for run in runs.usable}
    if len(groups) < 2:
        return runs.usable

    def title(method: int) -> str:
        names = join_names((run_name_title(run.name) for run in groups[method]), 3)
        return f"{'An earlier' if groups[method][0].is_from_earlier_version else 'This'} version: {names}"

    about = "Versions that draw their samples differently give scores that cannot be ranked together."
    return groups[st.selectbox("Runs made by", groups, format_func=title, help=about, width=460)]


def show_verdict(study: Study, runs: Sequence[Run]) -> None:
    first = runs[0]
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{escape_markdown(f'{first.small_inventory_note} {_finding(first)}'.lstrip())}**")
        st.markdown(
            escape_markdown(
                " ".join(comparison.paired_verdict(runs, study.results).sentences(run_name_title))
            )
        )
        st.caption(VALIDATION_NOTES[first.scheme] + " Plains and water are left out." * first.omits_plains)
        if latest := comparison.describe_latest_period_test(runs, run_name_title):
            st.markdown(escape_markdown(latest))
        show_changed_settings_note(study, runs)
    left_out = [f"A run is left out: {reason}" for reason in unreadable_runs(study.results).values()]
    show_warnings([*left_out, *first.warnings])


def _finding(run: Run) -> str:
    """A run's held-out score with no term in it. A table's rows are no share of the ground, so they get pairs."""
    title, held_out = run_name_title(run.name), run.scores.held_out
    if run.grid:
        opening = "In the average held-out region, the" if run.scheme == "spatial" else "The"
        ground = "sloping ground" if run.omits_plains else "ground"
        return (
            f"{opening} {_TOP_GROUND:.0%} of the {ground} that {title} rates most prone holds "
            f"{held_out.captured(_TOP_GROUND):.0%} of the landslides that it was not shown. Guessing would find "
            f"{_TOP_GROUND:.0%}."
        )
    return (
        f"Given a landslide and a stable sample that it was not shown, {title} picks the landslide "
        f"{100 * held_out.auc:.0f} times in 100. Guessing would get 50."
    )


def show_overview(runs: Sequence[Run]) -> None:
    first, rankings = runs[0], {run_name_title(run.name): run.scores.held_out for run in runs}
    kappas = [[getattr(run.scores, part)["kappa"] for run in runs] for part in _PARTS]
    more = {
        "Held-out ROC": scores.plot_roc(rankings, first.baselines),
        "Kappa": scores.plot_kappa(list(rankings), *kappas),
    }
    left, right = charts.responsive_columns("overview")
    with left:
        if first.grid:
            charts.show_chart(
                scores.plot_capture_curves(rankings, first.baselines, show_areas=first.has_unequal_units),
                "Landslides captured",
            )
        else:
            charts.show_chart(more.pop("Held-out ROC"), "Held-out ROC")
    with right:
        show_table(comparison.held_out_table(runs), "held-out", {"held out": held_out_titles(runs)})
        applies = {"capture": first.has_unequal_units, "alone": bool(first.baselines)}
        terms = [text for term, text in _TERMS.items() if applies.get(term, True)]
        st.caption("  \n".join(["The higher a curve, the better; the dotted line is guessing.", *terms]))
    st.caption(bullet_list(run_notes(runs)))
    charts.show_chart_grid(more)


def show_all_metrics(study: Study, runs: Sequence[Run]) -> None:
    intervals = st.toggle(
        "Show 95% intervals", help="From redrawing whole blocks of ground a thousand times."
    )
    for part, title in _PARTS.items():
        st.subheader(title)
        show_table(
            comparison.split_metrics_table(runs, part, intervals=intervals),
            f"metrics-{part}",
            {"run": run_name_title},
        )
    st.caption(
        "Landslides and non-landslides weigh the same in every figure. Training fit is not a prediction."
    )
    if len(runs[0].periods) > 1:
        st.subheader("Held-out capture by period")
        titles = {f"capture_{run.name}": (run_name_title(run.name), "%.3f", None) for run in runs}
        show_table(comparison.period_capture_table(runs), "periods", columns=titles)
    samples = partial(sample_score_table, session.get_prepared(study), study, runs)
    show_table_downloads(samples, "scored-samples", "Every sample's held-out scores")


def show_diagnostics(study: Study, runs: Sequence[Run]) -> None:
    part = st.segmented_control(
        "Samples", list(_PARTS), default="test", format_func=_PARTS.__getitem__, required=True
    )
    is_test, yardsticks = part == "test", runs[0].baselines if part == "test" else {}
    rankings = {
        run_name_title(run.name): run.scores.held_out if is_test else run.scores.fitted for run in runs
    }
    predictions = {
        run_name_title(run.name): load_predictions(run.folder(study.results), part) for run in runs
    }
    rate, ground = "Prediction rate" if is_test else "Success rate", "area" if runs[0].grid else "samples"
    figures = {
        "ROC": scores.plot_roc(rankings, yardsticks),
        rate: scores.plot_capture_curves(rankings, yardsticks, ground),
    }
    for title, work_out, draw in (
        ("Target and output", diagnostics.score_quantiles_by_class, scores.plot_outputs_by_target),
        ("Errors", diagnostics.residual_histogram, scores.plot_error_histogram),
        ("Precision and recall", diagnostics.precision_recall_curve, scores.plot_precision_recall),
        ("Calibration", diagnostics.calibration_curve, scores.plot_calibration),
    ):
        figures[title] = draw({name: work_out(one) for name, one in predictions.items()})
    charts.show_chart_grid(figures, _PARTS[part])
    st.caption(
        "The last four take landslides and stable ground as equally common. Real landslides are far rarer."
    )

    st.subheader("Confusion matrices")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        learnt = st.toggle(
            "Each model's own threshold", True, help="The one with the best Kappa in its training part."
        )
        threshold = st.slider("Threshold", 0.0, 1.0, 0.5, 0.01, disabled=learnt, width=400)
    columns = st.columns(3)
    for index, (name, one) in enumerate(predictions.items()):
        shares = diagnostics.confusion_matrix(one, None if learnt else threshold)
        with columns[index % len(columns)]:
            st.markdown(
                f"**{escape_markdown(name)}** :gray[accuracy {shares.trace():.3f}, Kappa {2 * shares.trace() - 1:.3f}]"
            )
            charts.show_chart(
                scores.plot_confusion_matrix(shares), f"{_PARTS[part]} confusion {runs[index].name}"
            )


def show_learning_curves(study: Study, runs: Sequence[Run]) -> None:
    """The curves that the Train page plays, held still for export."""
    folders = {run.name: run.folder(study.results) for run in runs}
    name = st.selectbox("Run", folders, format_func=run_name_title, width=320)
    history = TrainingHistory.load(folders[name])
    step = "Iteration" if history.searches_weights else "Step"
    draw = partial(
        scores.plot_learning_curves, history.points, run_colour=series_colour(list(folders).index(name))
    )
    figures = {
        "Loss": draw(LOSS_TITLES, step, "Mean squared error"),
        "Convergence": draw(_FITNESS, "Iteration", "Fitness (lower is better)"),
        "RBM reconstruction": draw(RBM_TITLES, step, "Mean squared error"),
    }
    figures = {title: chart for title, chart in figures.items() if chart.data}
    if not figures:
        st.info("This model is fitted without steps to chart. Networks and searches have curves.")
        return
    st.caption("Of the final model, on its own samples. Validation samples are set aside from those.")
    charts.show_chart_grid(figures, name)
    if history.swarms and not history.searches_weights:
        st.subheader("Best settings by iteration", anchor=False)
        table = comparison.tuning_history_table(history)
        digits = {column: (humanize(column), "%.4g", None) for column in table}
        show_table(table, safe_file_name(f"search-{name}"), columns=digits)


def show_sample_zones(study: Study, runs: Sequence[Run]) -> None:
    """For a study with no map."""
    with st.container(horizontal=True):
        methods: list[ZoneMethod] = [method for method in get_args(ZoneMethod) if method != "typed"]
        method = st.selectbox("Zones by", methods, format_func=humanize, width=260)
        settings = ZoneSettings(method, st.selectbox("Zones", (5, 4, 3), width=120))
    st.caption(
        "The held-out samples, cut into zones by their scores. A table holds far more landslides than the ground "
        "does, so PC is no share of the area, and LD cannot be set beside a map's."
    )
    tables = {run.name: sample_zone_table(study, run, settings) for run in runs}
    table = pd.concat(tables, names=["run"]).reset_index("run")
    show_table(table, "sample-zones", {"run": run_name_title}, _ZONE_COLUMNS)
    if (table["zone"] == UNRANKED.name).any():
        st.caption("A run that is hardly better than chance, or scores all samples alike, gets no zones.")
