"""Charts of a sweep. A model has one colour on all of them, and so has a value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from slopewise.display.charts import GREY, escape_label, log_axis, new_chart, sequential_colour, series_colour
from slopewise.display.charts.scores import plot_roc, plot_roc_curves
from slopewise.display.names import humanize, run_name_title
from slopewise.evaluation.scores import Scores
from slopewise.workflow.experiments.trials import Sweep, Trial, trial_values
from slopewise.workflow.experiments.values import format_values

_LOG_SPAN = 50  # values that span a greater ratio get a logarithmic axis
_MAX_LOG_TICKS = 16
_HEIGHT = 340
_SIDE_LEGEND = {"orientation": "v", "x": 1.02, "xanchor": "left", "y": 1, "yanchor": "top"}


def sweep_charts(sweep: Sweep) -> dict[str, go.Figure]:
    """Return all the charts that suit a sweep, by title."""
    first = {f"Held-out {humanize(sweep.metric)}": plot_sweep_overview(sweep, sweep.metric)}
    if sweep.request.experiment.repeats:
        first["Mean and deviation"] = plot_sweep_means(sweep)
    return first | sweep_roc_charts(sweep) | sweep_convergence_charts(sweep)


def outdated_sweep_charts(sweep: Sweep) -> dict[str, go.Figure]:
    """Return the charts of results from before the study changed. Each title says what has changed."""
    return {
        f"{place}. {title}. {one.warning}": chart
        for place, one in enumerate(sweep.earlier, 1)
        for title, chart in sweep_charts(one).items()
    }


def sweep_title(sweep: Sweep) -> str:
    """Return a title that tells a sweep from others of its experiment: its models, values and date."""
    trials = [trial for trial, _ in sweep.finished]
    models = ", ".join(dict.fromkeys(run_name_title(trial.model) for trial in trials))
    values = [format_values([value]) for value in trial_values(trials)]
    shown = "; ".join(values) if len(values) <= 4 else f"{values[0]} to {values[-1]}"
    when = f"run on {sweep.created.astimezone():%Y-%m-%d at %H:%M}" if sweep.created else "as chosen above"
    return f"{'Outdated: ' * bool(sweep.warning)}{models} by {varied_title(sweep)} ({shown}), {when}"


def varied_title(sweep: Sweep) -> str:
    """Return the title of the setting that a sweep varies."""
    return sweep.varied_title or humanize(sweep.request.varied_setting)


def plot_sweep_overview(sweep: Sweep, metric: str) -> go.Figure:
    """Plot a sweep's main chart: box plots if its trials are repeats, and otherwise the trend."""
    return (_plot_repeats if sweep.request.experiment.repeats else plot_sweep_trend)(sweep, metric)


def plot_sweep_trend(sweep: Sweep, metric: str) -> go.Figure:
    """Plot each model's held-out metric against the varied setting, with 95% intervals as whiskers.

    A dotted line gives the training fit or, beside capture, the per-unit AUC that the slope-unit paper
    charts.
    """
    table, varied = sweep.table(), sweep.request.varied_setting
    axis, title = ("units", "Units") if varied == "threshold_m2" else (varied, varied_title(sweep))
    chart, values = new_chart(escape_label(title), humanize(metric), _HEIGHT, showlegend=True), table[axis]
    if values.dtype.kind in "if" and 0 < _LOG_SPAN * values.min() < values.max():
        chart.update_xaxes(log_axis(_spaced_ticks(sorted(values))))
    elif values.dtype.kind == "i" and axis == varied:
        chart.update_xaxes(tickvals=values.unique())
    for index, (model, unsorted) in enumerate(table.groupby("model", sort=False)):
        rows = unsorted.sort_values(axis)
        scores = [sweep.scored[row][1] for row in rows.index]
        if metric == "capture":
            low, high, other, about = rows["low"], rows["high"], rows["auc"], "per-unit AUC"
        else:
            low, high = np.transpose([one.test_intervals[metric] for one in scores])
            other, about = [one.train[metric] for one in scores], "training fit"
        whiskers = {"array": high - rows[metric], "arrayminus": rows[metric] - low, "thickness": 1}
        name = escape_label(run_name_title(str(model)))
        style = {"x": rows[axis], "line_color": series_colour(index), "mode": "lines+markers"}
        chart.add_scatter(y=rows[metric], error_y=whiskers, name=f"{name}, held out", **style)
        chart.add_scatter(y=other, name=f"{name}, {about}", line_dash="dot", **style)
    return chart


def _spaced_ticks(rising: Sequence[float]) -> list[float]:
    """Leave out the values whose labels would overlap on a logarithmic axis."""
    step, kept = (rising[-1] / rising[0]) ** (1 / _MAX_LOG_TICKS), [rising[0]]
    for value in rising:
        if value > kept[-1] * step:
            kept.append(value)
    return kept


def _scores_by_model(sweep: Sweep) -> dict[str, list[tuple[Trial, Scores]]]:
    """Group the scored trials by the title of their model, in the order of `Sweep.summary_table`."""
    groups: dict[str, list[tuple[Trial, Scores]]] = {}
    for trial, scores in sweep.scored:
        tuned = ", tuned" if trial.value is None else ""
        groups.setdefault(run_name_title(trial.model) + tuned, []).append((trial, scores))
    return groups


def _plot_repeats(sweep: Sweep, metric: str) -> go.Figure:
    chart = new_chart(
        f"Held-out {humanize(metric)}", "", _HEIGHT, showlegend=False, yaxis_autorange="reversed"
    )
    for index, (title, own) in enumerate(_scores_by_model(sweep).items()):
        values = [one.held_out.capture if metric == "capture" else one.test[metric] for _, one in own]
        chart.add_box(
            x=values, name=escape_label(title), boxpoints="all", pointpos=0, marker_color=series_colour(index)
        )
    return chart


def plot_sweep_means(sweep: Sweep) -> go.Figure:
    """Plot each model's mean AUC, Kappa and accuracy over the repeats, with one standard deviation."""
    chart, names = new_chart("", "Held-out mean", _HEIGHT, showlegend=True), ("auc", "kappa", "accuracy")
    for index, (title, row) in enumerate(
        zip(_scores_by_model(sweep), sweep.summary_table().to_dict("records"), strict=True)
    ):
        deviations = [row[f"{name}_deviation"] for name in names]
        chart.add_bar(
            x=list(map(humanize, names)),
            y=[row[name] for name in names],
            error_y={"array": deviations, "arrayminus": deviations, "color": GREY, "thickness": 1.5},
            name=escape_label(title),
            marker_color=series_colour(index),
        )
    return chart


def sweep_roc_charts(sweep: Sweep) -> dict[str, go.Figure]:
    """Return held-out and training ROC charts by title: a curve for each value, or the mean over the repeats."""
    charts, groups = {}, _scores_by_model(sweep)
    parts = {"held_out": "held out", "fitted": "training fit"}
    if sweep.request.experiment.repeats:
        for part, about in parts.items():
            curves = {}
            for title, own in groups.items():
                rankings = [getattr(scores, part) for _, scores in own]
                auc = np.mean([one.auc for one in rankings])
                curves[f"{title} ({auc:.3f})"] = np.mean([one.roc for one in rankings], axis=0).tolist()
            charts[f"Mean ROC, {about}"] = plot_roc_curves(curves, {})
        return charts
    for title, own in groups.items():
        for part, about in parts.items():
            chart = plot_roc({_value_title(trial): getattr(scores, part) for trial, scores in own}, {})
            charts[f"ROC of {title}, {about}"] = _colour_by_value(chart, sweep, [trial for trial, _ in own])
    return charts


def sweep_convergence_charts(sweep: Sweep) -> dict[str, go.Figure]:
    """Return charts of the best and the mean fitness at every value, for each model with a swarm, by title."""
    charts, searched = {}, [(trial, outcome.fitness) for trial, outcome in sweep.finished if outcome.fitness]
    for model in dict.fromkeys(trial.model for trial, _ in searched):
        own = [(trial, fitness) for trial, fitness in searched if trial.model == model]
        for kind in ("best", "mean"):
            chart = new_chart(
                "Iteration", f"{humanize(kind)} fitness (lower is better)", 380, showlegend=True
            )
            for trial, fitness in own:
                curve = fitness[kind]
                chart.add_scatter(
                    x=list(curve), y=list(curve.values()), name=escape_label(_value_title(trial))
                )
            title = f"{humanize(kind)} fitness of {run_name_title(model)}"
            charts[title] = _colour_by_value(chart, sweep, [trial for trial, _ in own])
    return charts


def _value_title(trial: Trial) -> str:
    if trial.value is None:
        return "Tuned"
    return f"{trial.value:,.10g}" if isinstance(trial.value, float) else str(trial.value)


def _colour_by_value(chart: go.Figure, sweep: Sweep, trials: Sequence[Trial]) -> go.Figure:
    """Colour a chart's lines, which are those of `trials`, by their values."""
    values: list[Any] = list(dict.fromkeys(trial.value for trial, _ in sweep.finished))
    for line, trial in zip(chart.data, trials, strict=True):
        line.update(line={"color": sequential_colour(values.index(trial.value), len(values)), "width": 2})
    title = {"text": escape_label(varied_title(sweep)).replace(" ", "<br>", 1), "font_size": 14}
    return chart.update_layout(legend=_SIDE_LEGEND | {"title": title})
