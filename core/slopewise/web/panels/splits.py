"""A random split beside held-out regions: the two fold maps, and the same models scored on each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from slopewise.display.charts.splits import RANDOM, REGIONS, gaps
from slopewise.display.text import run_name_title, words
from slopewise.geodata.wording import metres
from slopewise.study.folder import Study
from slopewise.study.results import Run
from slopewise.web import charts, session
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import Pane, show_maps
from slopewise.web.progress import follow
from slopewise.web.text import plain
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.sample_maps import drawing_grid, fold_layer
from slopewise.workflow.splits import (
    SIMPLE_AND_FLEXIBLE,
    Split,
    SplitScores,
    both_splits,
    by_regions,
    saved_split_scores,
)

_COMPARE = "slopewise.workflow.splits:compare_splits"


def random_against_regions(study: Study, runs: Sequence[Run]) -> None:
    regional = by_regions(study)
    prepared = session.prepared(regional)
    if prepared.samples.xy is None:
        st.info("With no coordinates, no region can be held out. Name the table's x and y on the Data page.")
        return
    job = session.job(_COMPARE)
    offered = list(dict.fromkeys([*SIMPLE_AND_FLEXIBLE, *(run.name for run in runs)]))
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        names = st.pills(
            "Models to score both ways",
            offered,
            selection_mode="multi",
            default=SIMPLE_AND_FLEXIBLE,
            format_func=lambda name: plain(run_name_title(name)),
            label_visibility="collapsed",
        )
    scores = {run_name_title(name): found for name, found in saved_split_scores(study, names).items()}
    idle = len(scores) == len(names) or bool(job and job.active)
    if button.button("Score both ways", type="primary", disabled=idle):
        session.submit(_COMPARE, needs_room=False, study=study, names=names)
        st.rerun()
    with st.container():
        follow(job, title=run_name_title)
    splits = _splits(regional.basis(), prepared)
    left, right = st.columns([2, 3], gap="medium")
    with right:
        _maps(prepared, splits)
    with left:
        if scores:
            charts.show(gaps(scores, f"Held-out {words(runs[0].measure)}"), "splits")
            st.markdown(_finding(scores))
        else:
            st.markdown(
                "**Does a random split flatter a model?** Score the same models on the same samples, once with "
                "whole regions held out and once with random folds. Only the split differs.\n\nLogistic "
                "regression is a simple model, and a random forest a flexible one. Your runs do not change."
            )


@st.cache_resource(max_entries=12, show_spinner=False)
def _splits(basis: str, _prepared: Prepared) -> tuple[Split, Split]:
    return both_splits(_prepared)


def _maps(prepared: Prepared, splits: tuple[Split, Split]) -> None:
    grid, panes = drawing_grid(prepared), []
    assert grid is not None
    for title, split in zip((REGIONS, RANDOM), splits, strict=True):
        folds = fold_layer(prepared, split.folds, grid)
        shown = replace(overlays.values(folds, ""), title=None)
        panes.append(Pane(title, [shown], partial(popups.of_layer, folds, "Fold")))
    show_maps(grid, overlays.backdrop(prepared), panes, "splits", 285)
    regions, mixed = splits
    st.markdown(
        "Each colour is held out in turn. From a held-out landslide to the nearest one in training it is "
        f"typically **{metres(regions.neighbour_m)}** with regions, and **{metres(mixed.neighbour_m)}** with a random "
        "split. Neighbours are alike, so a random split tests a model on ground that it has all but seen. Only "
        "regions say how it does somewhere new."
    )


def _finding(scores: Mapping[str, SplitScores]) -> str:
    """No more than the figures show: a flexible model often gains most, but not always."""
    if not any(one.is_clear for one in scores.values()):
        return "Here a random split lifts no score above its 95% interval, the pale bar."
    most, *others = sorted(scores, key=lambda title: -scores[title].gap)
    finding = f"A random split adds **{scores[most].gap:.3f}** to {plain(most)}"
    if others and (least := scores[others[-1]].gap) > 0:
        finding += f" and {least:.3f} to {plain(others[-1])}"
    return f"{finding}, with no better map. The pale bar is the 95% interval."
