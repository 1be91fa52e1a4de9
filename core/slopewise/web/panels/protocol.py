"""The Train page's choice of non-landslides and of validation, each drawn on the map."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.text import words
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.forms import bound, settings_form
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.tables import bullets
from slopewise.workflow.intake import adopt
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.sample_maps import DrawnSamples, drawing_grid, drawn_samples, fold_layer
from slopewise.workflow.schemes import schemes_for, validated_by

_SCHEMES = (
    "A model is scored on samples that were held out of its training. Spatial validation holds out whole regions "
    "in turn; a random split mixes neighbours, which flatters. After a change here, runs must be trained again."
)


def validation(study: Study, prepared: Prepared) -> None:
    def save(field: str, value: Any) -> None:
        adopt(study, lambda now: validated_by(now, session.prepared(now), **{field: value}))

    settings, scheme, grid = study.settings.validation, study.settings.scheme, drawing_grid(prepared)
    st.caption(_SCHEMES)
    left, right = st.columns([1, 2])
    with left:
        detail = {"spatial": ["folds"], "random": ["folds"], "holdout": ["test_share"]}.get(scheme, [])
        schemes = schemes_for(study)
        bound(
            st.selectbox,
            "Validation",
            scheme,
            partial(save, "scheme"),
            "scheme",
            options=schemes,
            format_func=words,
        )
        if detail:
            settings_form(
                settings, save, "validation", only=detail, columns=1, unset=str(prepared.folds.count)
            )
        if scheme == "temporal":
            bound(_any_date, "Test from", settings.date, partial(save, "date"), "validation/date")
        bound(
            st.number_input,
            "Seed",
            study.settings.seed,
            lambda seed: adopt(study, lambda now: now.changed(seed=seed)),
            "seed",
            min_value=0,
            help="Sets every random draw: the samples, the folds and where training starts.",
        )
        st.caption(bullets(prepared.folds.notes))
    if grid:
        with right:
            folds = fold_layer(prepared, prepared.folds, grid)
            shown = [overlays.values(folds, "Held out in")]
            shown += (
                [overlays.marked(prepared.layers.inventory.footprint, colour="#111111")]
                if prepared.layers
                else []
            )
            show_map(
                grid,
                overlays.backdrop(prepared),
                shown,
                partial(popups.of_layer, folds, "Fold"),
                "folds",
                420,
            )


_any_date = partial(st.date_input, min_value="1800-01-01", max_value="2200-01-01")


def sampling(study: Study, prepared: Prepared) -> None:
    grid = drawing_grid(prepared)

    def save(field: str, value: Any) -> None:
        def edit(now: Study) -> Study:
            now = now.changed(sampling=replace(now.settings.sampling, **{field: value}))
            if drawing_grid(current := session.prepared(now)):
                _draw(now, current)  # refuses a buffer that is too wide
            return now

        session.update(edit)

    settings = study.settings.sampling
    st.caption(
        "To learn from, a model needs places without landslides too. This choice is for training only: scores "
        "always come from non-landslides spread evenly."
    )
    left, right = st.columns([1, 2])
    with left:
        detail = {"all": [], "buffer": ["ratio", "buffer_m"]}.get(settings.method, ["ratio"])
        choices = {} if grid else {"method": ("random", "kmeans", "all")}
        settings_form(settings, save, "sampling", only=["method", *detail], choices=choices, columns=1)
        if grid is None:
            return
        drawn = _draw(study, prepared)
        counts = "**{:,}** landslide samples and **{:,}** non-landslides.".format(*drawn.counts)
        st.markdown(" ".join([counts, *drawn.notes]))
    with right:
        shown = [
            overlays.marked(drawn.non_landslides, "Non-landslide", "#0072b2"),
            overlays.marked(drawn.landslides, "Landslide", "#d55e00"),
        ]
        show_map(grid, overlays.backdrop(prepared), shown, lambda x, y: [], "samples", 420)


def _draw(study: Study, prepared: Prepared) -> DrawnSamples:
    return _drawn(study.basis(), study.cache.generation(), study.settings.sampling, prepared)


@st.cache_resource(max_entries=12, show_spinner="Drawing samples…")
def _drawn(basis: str, generation: str, settings: SamplingSettings, _prepared: Prepared) -> DrawnSamples:
    grid = drawing_grid(_prepared)
    assert grid is not None
    return drawn_samples(_prepared, grid, settings)
