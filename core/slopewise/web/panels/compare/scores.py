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

_SPLITS = {"test": "Held out", "train": "Training fit"}
_ZONE_COLUMNS = {
    "pc": ("PC %", "%.1f", "The share of all samples that lie in this zone."),
    "pl": ("PL %", "%.1f", "The share of all landslides that lie in this zone."),
    "ld": ("LD", "%.2f", "The landslide density, PL divided by PC."),
}
_FITNESS = {"best": "Best", "mean": "Mean"}
_TOP_GROUND = 0.2
_ROC = (
    "The **ROC** curve shows what happens as more and more ground is flagged as prone to landslides. It rises with "
    "the share of landslides that are found (true positive rate), and moves right with the share of stable places "
    "that are wrongly flagged (false positive rate)."
)
_TERMS = {
    "capture": "**Capture** is the area under the curve of landslides captured: 0.5 is guessing. Runs are ranked "
    "by it, because large units hold more landslides by size alone, which makes the AUC too high.",
    "auc": "**AUC** is how often a landslide gets a higher score than a stable place: 0.5 is guessing and 1 is "
    "perfect.",
    "kappa": "**Kappa** rates the model's yes-or-no predictions: 0 is guessing and 1 is perfect.",
    "alone": "Rows that end in **alone** are baselines: simple predictions from one piece of information. A model "
    "is useful only as far as it beats them.",
}


def select_comparable_runs(runs: comparison.RunComparison) -> list[Run]:
    """Return the runs to rank together. If versions of Slopewise differ in method, the user chooses a version."""
    groups = {run.version: runs.comparable_runs(run) for run in runs.usable}
    if len(groups) < 2:
        return runs.usable

    def title(version: tuple[int, bool]) -> str:
        names = join_names((run_name_title(run.name) for run in groups[version]), 3)
        return f"{'An earlier' if groups[version][0].is_from_earlier_version else 'This'} version: {names}"

    about = (
        "These versions of Slopewise choose samples differently, so their scores cannot be ranked together."
    )
    return groups[st.selectbox("Runs made by", groups, format_func=title, help=about, width=460)]


def show_verdict(study: Study, runs: Sequence[Run]) -> None:
    """Show how well the best run predicts, whether it beats the others, and the warnings that go with it."""
    first = runs[0]
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{escape_markdown(f'{first.small_inventory_note} {_headline(first)}'.lstrip())}**")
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


def _headline(run: Run) -> str:
    """Describe a run's held-out score without a technical term.

    A table's rows are no share of the ground, so its runs are described by pairs of samples.
    """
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
    """Draw the held-out table with its terms explained, the capture and ROC curves, and Kappa."""
    first, rankings = runs[0], {run_name_title(run.name): run.scores.held_out for run in runs}
    kappas = [[getattr(run.scores, part)["kappa"] for run in runs] for part in _SPLITS]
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
        st.caption(
            "  \n".join(
                [
                    "The higher a curve, the better the model. The dotted line is what guessing would give.",
                    *terms,
                ]
            )
        )
    st.caption(bullet_list(run_notes(runs)))
    charts.show_chart_grid(more)
    st.caption(_ROC)


def show_all_metrics(study: Study, runs: Sequence[Run]) -> None:
    """Draw the tables of every held-out and training metric, and the download of each sample's scores."""
    intervals = st.toggle(
        "Show 95% intervals",
        help="The range in which each figure probably lies. It is found by resampling whole blocks of ground a "
        "thousand times (a block bootstrap).",
    )
    for part, title in _SPLITS.items():
        st.subheader(title)
        show_table(
            comparison.split_metrics_table(runs, part, intervals=intervals),
            f"metrics-{part}",
            {"run": run_name_title},
        )
    st.caption(
        "Landslides and non-landslides weigh the same in every figure. The training fit is measured on the samples "
        "that the model learnt from, so judge a model by its held-out figures."
    )
    if len(runs[0].periods) > 1:
        st.subheader("Held-out capture by period")
        titles = {f"capture_{run.name}": (run_name_title(run.name), "%.3f", None) for run in runs}
        show_table(comparison.period_capture_table(runs), "periods", columns=titles)
    samples = partial(sample_score_table, session.get_prepared(study), study, runs)
    show_table_downloads(samples, "scored-samples", "Every sample's held-out scores")


def show_diagnostics(study: Study, runs: Sequence[Run]) -> None:
    """Draw the curves, errors and confusion matrices of the held-out or the training samples."""
    part = st.segmented_control(
        "Samples", list(_SPLITS), default="test", format_func=_SPLITS.__getitem__, required=True
    )
    is_test, baselines = part == "test", runs[0].baselines if part == "test" else {}
    rankings = {
        run_name_title(run.name): run.scores.held_out if is_test else run.scores.fitted for run in runs
    }
    predictions = {
        run_name_title(run.name): load_predictions(run.folder(study.results), part) for run in runs
    }
    rate, ground = "Prediction rate" if is_test else "Success rate", "area" if runs[0].grid else "samples"
    figures = {
        "ROC": scores.plot_roc(rankings, baselines),
        rate: scores.plot_capture_curves(rankings, baselines, ground),
    }
    for title, compute, draw in (
        ("Target and output", diagnostics.score_quantiles_by_class, scores.plot_outputs_by_target),
        ("Errors", diagnostics.residual_histogram, scores.plot_error_histogram),
        ("Precision and recall", diagnostics.precision_recall_curve, scores.plot_precision_recall),
        ("Calibration", diagnostics.calibration_curve, scores.plot_calibration),
    ):
        figures[title] = draw({name: compute(one) for name, one in predictions.items()})
    st.caption(
        f"{_ROC} The **{rate.lower()}** curve gives the share of landslides in the highest-scoring part of the "
        f"{ground}. The *output* is the model's score, and the *target* is 1 for a landslide and 0 for a stable "
        "place. The last four charts treat the two as equally common, though real landslides are far rarer."
    )
    charts.show_chart_grid(figures, _SPLITS[part])

    st.subheader("Confusion matrices")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        learnt = st.toggle(
            "Each model's own threshold",
            True,
            help="A score above the threshold predicts a landslide. Each model's own threshold is the one that gave "
            "the best Kappa on its training samples.",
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
                scores.plot_confusion_matrix(shares), f"{_SPLITS[part]} confusion {runs[index].name}"
            )


def show_learning_curves(study: Study, runs: Sequence[Run]) -> None:
    """Draw a chosen run's learning curves, which the Train page replays, as still charts that can be exported."""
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
        st.info(
            "This kind of model records no learning curve. Train a neural network or a search to see one."
        )
        return
    st.caption(
        "These curves show the training of the final model, which makes the map. Its validation samples are set "
        "aside from its training samples, to tell when to stop."
    )
    charts.show_chart_grid(figures, name)
    if history.swarms and not history.searches_weights:
        st.subheader("Best settings by iteration", anchor=False)
        table = comparison.tuning_history_table(history)
        digits = {column: (humanize(column), "%.4g", None) for column in table}
        show_table(table, safe_file_name(f"search-{name}"), columns=digits)


def show_sample_zones(study: Study, runs: Sequence[Run]) -> None:
    """Draw the table of held-out samples by zone, for a study that has no map."""
    with st.container(horizontal=True):
        methods: list[ZoneMethod] = [method for method in get_args(ZoneMethod) if method != "typed"]
        method = st.selectbox("Zones by", methods, format_func=humanize, width=260)
        settings = ZoneSettings(method, st.selectbox("Zones", (5, 4, 3), width=120))
    st.caption(
        "The held-out samples are sorted into zones by their scores. Landslides are far more common in a table of "
        "samples than on the ground, so PC is not a share of the area, and LD cannot be compared with a map's."
    )
    tables = {run.name: sample_zone_table(study, run, settings) for run in runs}
    table = pd.concat(tables, names=["run"]).reset_index("run")
    show_table(table, "sample-zones", {"run": run_name_title}, _ZONE_COLUMNS)
    if (table["zone"] == UNRANKED.name).any():
        st.caption(
            "A run that is hardly better than guessing, or gives all samples the same score, gets no zones."
        )
