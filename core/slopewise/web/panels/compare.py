"""The Compare page: the verdict, the scores, and closer looks at them."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from slopewise.display.charts import colour, scores
from slopewise.display.charts.training import LOSSES, MACHINES
from slopewise.display.text import SCORED_ON, held_out_titles, run_name_title, run_notes, words
from slopewise.evaluation import diagnostics
from slopewise.geodata.wording import listed
from slopewise.mapping.settings import Method, ZoneSettings
from slopewise.mapping.zones import UNRANKED
from slopewise.study.folder import Study, file_name
from slopewise.study.history import History
from slopewise.study.predictions import load_predictions
from slopewise.study.results import Run, unreadable_runs
from slopewise.web import charts, session
from slopewise.web.notices import show_warnings
from slopewise.web.panels.run_details import other_settings_note
from slopewise.web.tables import bullets, downloads, show_table
from slopewise.web.text import plain
from slopewise.workflow import comparison
from slopewise.workflow.sample_tables import sample_zones, scored_samples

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


def pick_runs(runs: comparison.Comparison) -> list[Run]:
    """The runs to rank together. Where versions of Slopewise differ in method, the user picks one's runs."""
    groups = {run.method: runs.peers(run) for run in runs.usable}
    if len(groups) < 2:
        return runs.usable

    def title(method: int) -> str:
        names = listed((run_name_title(run.name) for run in groups[method]), 3)
        return f"{'An earlier' if groups[method][0].is_earlier else 'This'} version: {names}"

    about = "Versions that draw their samples differently give scores that cannot be ranked together."
    return groups[st.selectbox("Runs made by", groups, format_func=title, help=about, width=460)]


def verdict(study: Study, runs: Sequence[Run]) -> None:
    first = runs[0]
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{plain(f'{first.few_landslides} {_finding(first)}'.lstrip())}**")
        st.markdown(plain(" ".join(comparison.verdict(runs, study.results).sentences(run_name_title))))
        st.caption(SCORED_ON[first.scheme] + " Plains and water are left out." * first.omits_plains)
        if latest := comparison.latest_sentence(runs, run_name_title):
            st.markdown(plain(latest))
        other_settings_note(study, runs)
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


def overview(runs: Sequence[Run]) -> None:
    first, rankings = runs[0], {run_name_title(run.name): run.scores.held_out for run in runs}
    kappas = [[getattr(run.scores, part)["kappa"] for run in runs] for part in _PARTS]
    more = {
        "Held-out ROC": scores.roc(rankings, first.yardsticks),
        "Kappa": scores.kappa_bars(list(rankings), *kappas),
    }
    left, right = charts.halves("overview")
    with left:
        if first.grid:
            charts.show(
                scores.capture(rankings, first.yardsticks, areas=first.sized_units), "Landslides captured"
            )
        else:
            charts.show(more.pop("Held-out ROC"), "Held-out ROC")
    with right:
        show_table(comparison.held_out_table(runs), "held-out", {"held out": held_out_titles(runs)})
        applies = {"capture": first.sized_units, "alone": bool(first.yardsticks)}
        terms = [text for term, text in _TERMS.items() if applies.get(term, True)]
        st.caption("  \n".join(["The higher a curve, the better; the dotted line is guessing.", *terms]))
    st.caption(bullets(run_notes(runs)))
    charts.side_by_side(more)


def all_metrics(study: Study, runs: Sequence[Run]) -> None:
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
        titles = {f"capture_{run.name}": (run_name_title(run.name), "%.3f", None) for run in runs}
        show_table(comparison.period_table(runs), "periods", columns=titles)
    samples = partial(scored_samples, session.prepared(study), study, runs)
    downloads(samples, "scored-samples", "Every sample's held-out scores")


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
    rate, ground = "Prediction rate" if is_test else "Success rate", "area" if runs[0].grid else "samples"
    figures = {"ROC": scores.roc(rankings, yardsticks), rate: scores.capture(rankings, yardsticks, ground)}
    for title, work_out, draw in (
        ("Target and output", diagnostics.outputs_by_target, scores.outputs_by_target),
        ("Errors", diagnostics.error_histogram, scores.error_histogram),
        ("Precision and recall", diagnostics.precision_recall, scores.precision_recall),
        ("Calibration", diagnostics.calibration, scores.calibration),
    ):
        figures[title] = draw({name: work_out(one) for name, one in predictions.items()})
    charts.side_by_side(figures, _PARTS[part])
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
        shares = diagnostics.confusion(one, None if learnt else threshold)
        with columns[index % len(columns)]:
            st.markdown(
                f"**{plain(name)}** :gray[accuracy {shares.trace():.3f}, Kappa {2 * shares.trace() - 1:.3f}]"
            )
            charts.show(scores.confusion(shares), f"{_PARTS[part]} confusion {runs[index].name}")


def learning(study: Study, runs: Sequence[Run]) -> None:
    """The curves that the Train page plays, held still for export."""
    folders = {run.name: run.folder(study.results) for run in runs}
    name = st.selectbox("Run", folders, format_func=run_name_title, width=320)
    history = History.load(folders[name])
    step = "Iteration" if history.searches_weights else "Step"
    draw = partial(scores.learning, history.points, run_colour=colour(list(folders).index(name)))
    figures = {
        "Loss": draw(LOSSES, step, "Mean squared error"),
        "Convergence": draw(_FITNESS, "Iteration", "Fitness (lower is better)"),
        "RBM reconstruction": draw(MACHINES, step, "Mean squared error"),
    }
    figures = {title: chart for title, chart in figures.items() if chart.data}
    if not figures:
        st.info("This model is fitted without steps to chart. Networks and searches have curves.")
        return
    st.caption("Of the final model, on its own samples. Validation samples are set aside from those.")
    charts.side_by_side(figures, name)
    if history.swarms and not history.searches_weights:
        st.subheader("Best settings by iteration", anchor=False)
        table = comparison.search_table(history)
        digits = {column: (words(column), "%.4g", None) for column in table}
        show_table(table, file_name(f"search-{name}"), columns=digits)


def zones(study: Study, runs: Sequence[Run]) -> None:
    """For a study with no map."""
    with st.container(horizontal=True):
        methods: list[Method] = [method for method in get_args(Method) if method != "typed"]
        method = st.selectbox("Zones by", methods, format_func=words, width=260)
        settings = ZoneSettings(method, st.selectbox("Zones", (5, 4, 3), width=120))
    st.caption(
        "The held-out samples, cut into zones by their scores. A table holds far more landslides than the ground "
        "does, so PC is no share of the area, and LD cannot be set beside a map's."
    )
    tables = {run.name: sample_zones(study, run, settings) for run in runs}
    table = pd.concat(tables, names=["run"]).reset_index("run")
    show_table(table, "sample-zones", {"run": run_name_title}, _ZONE_COLUMNS)
    if (table["zone"] == UNRANKED.name).any():
        st.caption("A run that is hardly better than chance, or scores all samples alike, gets no zones.")
