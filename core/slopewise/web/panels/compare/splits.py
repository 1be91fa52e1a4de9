"""A random split beside held-out regions: the two fold maps, and the same models scored on each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from slopewise.display.charts.splits import RANDOM, REGIONS, plot_split_comparison
from slopewise.display.names import humanize, run_name_title
from slopewise.jobs import tasks
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.text import format_metres
from slopewise.web import session
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import MapPane, show_maps
from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets import charts
from slopewise.web.widgets.progress import show_job_status
from slopewise.workflow.maps.samples import display_grid, fold_layer
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.training.split_comparison import (
    DEFAULT_COMPARED_MODELS,
    FoldSeparation,
    SplitScores,
    read_split_scores,
    spatial_and_random_folds,
    with_spatial_validation,
)


def show_split_comparison(study: Study, runs: Sequence[Run]) -> None:
    """Draw the fold maps of held-out regions and of a random split, and the chosen models' scores on each."""
    regional = with_spatial_validation(study)
    prepared = session.get_prepared(regional)
    if prepared.samples.xy is None:
        st.info(
            "Regions cannot be held out, because the samples have no coordinates. Choose the table's x and y columns "
            "on the Data page."
        )
        return
    job = session.latest_job(tasks.SPLIT_COMPARISON_TASK)
    options = list(dict.fromkeys([*DEFAULT_COMPARED_MODELS, *(run.name for run in runs)]))
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        names = st.pills(
            "Models to score both ways",
            options,
            selection_mode="multi",
            default=DEFAULT_COMPARED_MODELS,
            format_func=lambda name: escape_markdown(run_name_title(name)),
            label_visibility="collapsed",
        )
    scores = {run_name_title(name): one for name, one in read_split_scores(study, names).items()}
    idle = len(scores) == len(names) or bool(job and job.active)
    if button.button("Score both ways", type="primary", disabled=idle):
        session.submit_job(tasks.SPLIT_COMPARISON_TASK, needs_room=False, study=study, names=names)
        st.rerun()
    with st.container():
        show_job_status(job, title=run_name_title)
    splits = _cached_folds(regional.fingerprint_digest(), prepared)
    left, right = st.columns([2, 3], gap="medium")
    with right:
        _show_fold_maps(prepared, splits)
    with left:
        if scores:
            charts.show_chart(
                plot_split_comparison(scores, f"Held-out {humanize(runs[0].ranking_metric)}"), "splits"
            )
            st.markdown(_describe_gaps(scores))
        else:
            st.markdown(
                "**Does a random split make a model look better than it is?** Score the same models on the same "
                "samples, once with whole regions held out and once with random folds. Only the split differs."
                "\n\nLogistic regression is a simple model, and a random forest a flexible one. "
                "Your runs do not change."
            )


@st.cache_resource(max_entries=12, show_spinner=False)
def _cached_folds(fingerprint: str, _prepared: Prepared) -> tuple[FoldSeparation, FoldSeparation]:
    return spatial_and_random_folds(_prepared)


def _show_fold_maps(prepared: Prepared, splits: tuple[FoldSeparation, FoldSeparation]) -> None:
    grid, panes = display_grid(prepared), []
    assert grid is not None
    for title, split in zip((REGIONS, RANDOM), splits, strict=True):
        folds = fold_layer(prepared, split.folds, grid)
        shown = replace(overlays.layer_overlay(folds, ""), title=None)
        panes.append(MapPane(title, [shown], partial(popups.describe_layer_at, folds, "Fold")))
    show_maps(grid, overlays.hillshade_overlay(prepared), panes, "splits", 285)
    regions, mixed = splits
    st.markdown(
        "Each colour is held out in turn. The typical distance from a held-out landslide to the nearest one in "
        f"training is **{format_metres(regions.median_distance_m)}** with regions, and "
        f"**{format_metres(mixed.median_distance_m)}** with a random split. Neighbouring places are alike, so a "
        "random split tests a model on ground that it almost knows. Only regions show how it does somewhere new."
    )


def _describe_gaps(scores: Mapping[str, SplitScores]) -> str:
    """Say how much a random split adds to the scores.

    It says no more than the figures show: a flexible model often gains most, but not always.
    """
    if not any(one.is_above_interval for one in scores.values()):
        return "Here a random split raises no score beyond its 95% interval, which is the pale bar."
    most, *others = sorted(scores, key=lambda title: -scores[title].gap)
    finding = f"A random split adds **{scores[most].gap:.3f}** to {escape_markdown(most)}"
    if others and (least := scores[others[-1]].gap) > 0:
        finding += f" and {least:.3f} to {escape_markdown(others[-1])}"
    return f"{finding}, though the map is no better. The pale bar is the 95% interval."
