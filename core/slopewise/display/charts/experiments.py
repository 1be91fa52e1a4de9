"""Charts of a sweep."""

import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from slopewise.display.charts import GREY, colour, figure, label
from slopewise.display.text import run_name_title, words
from slopewise.workflow.experiments.trials import Sweep

_LOG_SPAN = 50  # values that span a greater ratio get a logarithmic axis


def charts_of(sweep: Sweep) -> dict[str, go.Figure]:
    """The charts that suit a sweep, by title."""
    if sweep.request.experiment.reference:
        return {"Held-out scores of the draws": spread(sweep)}
    charts = {"Trend": trend(sweep)}
    if any(outcome.mean_fitness for _, outcome in sweep.finished):
        charts["The swarm's mean fitness"] = fitness(sweep)
    return charts


def trend(sweep: Sweep) -> go.Figure:
    table, measure, varied = sweep.table(), sweep.measure, sweep.request.varied
    axis = "units" if varied == "threshold_m2" else varied
    chart, values = figure(label(words(axis)), words(measure), 420, showlegend=True), table[axis]
    if values.dtype.kind in "if" and 0 < _LOG_SPAN * values.min() < values.max():
        chart.update_xaxes(
            type="log", tickvals=values.unique(), tickformat=",~g" if values.max() < 1 else ",d"
        )
    for index, (model, rows) in enumerate(table.groupby("model", sort=False)):
        name, line = label(run_name_title(str(model))), {"color": colour(index)}
        whiskers = {
            "array": rows["high"] - rows[measure],
            "arrayminus": rows[measure] - rows["low"],
            "thickness": 1,
        }
        chart.add_scatter(
            x=rows[axis], y=rows[measure], error_y=whiskers, name=f"{name}, held out", line=line
        )
        other, about = ("train_auc", "training fit") if measure == "auc" else ("auc", "per-unit AUC")
        chart.add_scatter(x=rows[axis], y=rows[other], name=f"{name}, {about}", line=line | {"dash": "dot"})
    return chart


def spread(sweep: Sweep) -> go.Figure:
    table, measure = sweep.table(), sweep.measure
    chart, drawn = (
        figure("", f"Held-out {words(measure)}", 420, showlegend=False),
        table[sweep.request.varied].notna(),
    )
    for index, (model, rows) in enumerate(table[drawn].groupby("model", sort=False)):
        name = f"{label(run_name_title(str(model)))}, random settings"
        chart.add_box(y=rows[measure], name=name, boxpoints="all", marker_color=colour(index))
    for model, score in zip(table["model"][~drawn], table[measure][~drawn], strict=True):
        note = f"{label(run_name_title(model))}: {score:.3f}"
        chart.add_hline(score, line={"color": GREY, "dash": "dash"}, annotation_text=note)
    return chart


def fitness(sweep: Sweep) -> go.Figure:
    curves = [(trial, outcome.mean_fitness) for trial, outcome in sweep.finished if outcome.mean_fitness]
    legend = {"orientation": "v", "y": 1, "yanchor": "top", "title": label(words(sweep.request.varied))}
    chart = figure("Iteration", "Mean fitness (lower is better)", 420, legend=legend, showlegend=True)
    values = list(dict.fromkeys(trial.value for trial, _ in curves))
    models = list(dict.fromkeys(trial.model for trial, _ in curves))
    for trial, curve in curves:
        shade = sample_colorscale("Viridis", 0.9 * values.index(trial.value) / max(len(values) - 1, 1))[0]
        line = {"color": shade, "dash": ("solid", "dot", "dash")[models.index(trial.model) % 3]}
        name = f"{trial.value}, {run_name_title(trial.model)}" if len(models) > 1 else str(trial.value)
        chart.add_scatter(x=list(curve), y=list(curve.values()), name=label(name), mode="lines", line=line)
    return chart
