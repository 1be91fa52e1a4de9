"""The report's charts. They are static vector images, so they print sharply and need no script."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slopewise.display.charts import GREY, series_colour
from slopewise.display.names import factor_title, run_name_title
from slopewise.evaluation.scores import CURVE_STEPS, RankingScores
from slopewise.report.drawing import INK, new_figure, truncate_text
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.runs.importance import RunExplanation

WIDTH_MM = 174
_MAX_RUNS = 6
_MAX_FACTORS = 20
_MAX_RESPONSES = 6
_DASHES = ("dashed", "dashdot", (0, (6, 2)))


def zone_shares_figure(zones: ZonedMap) -> Figure:
    """Plot each zone's share of the ground and of the held-out landslides, as two stacked bars."""
    figure = new_figure(WIDTH_MM, 30, layout="constrained")
    axes, table = figure.subplots(), zones.table.dropna(subset="pc")
    left = np.zeros(2)
    for zone, shares in zip(
        reversed(zones.scored_zones), table[["pc", "pl_held_out"]].to_numpy(), strict=True
    ):
        bars = axes.barh(
            [1, 0], shares, 0.8, left, color=zone.colour, edgecolor=GREY, lw=0.4, label=zone.name
        )
        labels = [f"{share:.0f}%" if share >= 3.5 else "" for share in shares]
        axes.bar_label(bars, labels, label_type="center", color="white" if zone in zones.high_zones else INK)
        left += shares
    axes.set(xlim=(0, 100.1), xticks=[], yticks=[1, 0], yticklabels=["Ground", "Unseen landslides"])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.legend(loc="outside lower right", ncols=len(zones.scored_zones), handlelength=1.2)
    return figure


def held_out_curves_figure(runs: Sequence[Run]) -> Figure:
    """Plot the runs' held-out capture and ROC curves. The first run is the reported one, and gives the baselines."""
    figure = new_figure(WIDTH_MM, 76, layout="constrained")
    lines: list[tuple[str, RankingScores, dict[str, Any]]] = [
        (
            run_name_title(run.name),
            run.scores.held_out,
            {"color": series_colour(index), "lw": 1.1 if index else 2},
        )
        for index, run in enumerate(runs[:_MAX_RUNS])
    ]
    lines += [
        (name, ranking, {"color": GREY, "lw": 1, "linestyle": dash})
        for (name, ranking), dash in zip(runs[0].baselines.items(), _DASHES, strict=False)
    ]
    ground = "area" if runs[0].grid else "samples"
    panels = (
        ("capture_curve", "capture", f"Share of the {ground}, highest scores first", "Landslides captured"),
        ("roc", "auc", "False alarms (share of non-landslide samples)", "Landslides found"),
    )
    for axes, (curve, area, x_title, y_title) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.6, linestyle="dotted")
        drawn = [
            axes.plot([0, *CURVE_STEPS], [0, *getattr(one, curve)], **style)[0] for _, one, style in lines
        ]
        names = [f"{truncate_text(name, 22)} ({getattr(one, area):.3f})" for name, one, _ in lines]
        axes.legend(drawn, names, loc="lower right", fontsize=7)
        axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel=x_title, ylabel=y_title)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    return figure


def importance_figure(explanation: RunExplanation) -> Figure:
    """Plot the permutation importance of the leading factors, with its range over the folds."""
    importances = explanation.importances[:_MAX_FACTORS]
    figure = new_figure(WIDTH_MM, 14 + 4.2 * len(importances), layout="constrained")
    axes, places = figure.subplots(), range(len(importances))
    axes.barh(places, [one.loss for one in importances], 0.7, color=series_colour(0))
    axes.hlines(places, [one.low for one in importances], [one.high for one in importances], INK, lw=0.7)
    axes.set_yticks(places, [truncate_text(factor_title(one.factor), 36) for one in importances])
    axes.set(
        xlabel="How much worse the model ranks the ground when the factor is shuffled (loss of capture)",
        ylim=(len(importances) - 0.4, -0.6),
    )
    return figure


def response_curves_figure(explanation: RunExplanation) -> Figure:
    """Plot the mean score against each of the most important factors, all on one scale."""
    curves = {one.factor: one for one in explanation.responses}
    shown = [curves[one.factor] for one in explanation.importances if one.factor in curves][:_MAX_RESPONSES]
    rows = (len(shown) + 2) // 3
    figure = new_figure(WIDTH_MM, 50 * rows, layout="constrained")
    for place, curve in enumerate(shown, 1):
        axes, title = figure.add_subplot(rows, 3, place), truncate_text(factor_title(curve.factor), 26)
        if all(isinstance(level, str) for level in curve.levels):
            axes.barh(range(len(curve.levels)), curve.scores, color=series_colour(0), alpha=0.35)
            for row, level in enumerate(curve.levels):
                axes.text(0.015, row, truncate_text(str(level), 36), va="center", size=6, in_layout=False)
            axes.set(xlim=(0, 1), ylim=(len(curve.levels) - 0.4, -0.6), yticks=[], xlabel="Mean score")
        else:
            axes.plot(curve.levels, curve.scores, color=series_colour(0), marker="o", markersize=2)
            axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.set(ylim=(0, 1), ylabel="Mean score")
        axes.set_title(f"{title} ({curve.unit})" if curve.unit else title, fontsize=8, fontweight="bold")
    return figure
