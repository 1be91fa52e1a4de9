"""The Train page's choice of non-landslides and of validation, each drawn on the map."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.names import humanize
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.web import session
from slopewise.web.controls import FEWER_SAMPLES_LABEL, require_control
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.messages import page_markdown
from slopewise.web.widgets.forms import show_bound_widget, show_settings_form
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.editing import validate_and_save
from slopewise.workflow.maps.samples import (
    TrainingSampleLayers,
    display_grid,
    fold_layer,
    training_sample_layers,
)
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.training.validation_schemes import available_schemes, with_validation

_SCHEMES = (
    "A model is scored on samples that were held out of its training. Spatial validation holds out whole regions "
    "in turn. A random split puts test samples next to training samples, so its scores are too high. After a "
    "change here, runs must be trained again."
)


def show_validation_settings(study: Study, prepared: Prepared) -> None:
    """Draw the choice of validation scheme and seed, beside a map of the folds."""

    def save(field: str, value: Any) -> None:
        validate_and_save(
            study, lambda now: with_validation(now, session.get_prepared(now), **{field: value})
        )

    settings, scheme, grid = study.settings.validation, study.settings.scheme, display_grid(prepared)
    st.caption(_SCHEMES)
    left, right = st.columns([1, 2])
    with left:
        detail = {"spatial": ["folds"], "random": ["folds"], "holdout": ["test_share"]}.get(scheme, [])
        schemes = available_schemes(study)
        show_bound_widget(
            st.selectbox,
            require_control("scheme", "validation").label,
            scheme,
            partial(save, "scheme"),
            "scheme",
            options=schemes,
            format_func=humanize,
        )
        if detail:
            show_settings_form(
                settings, save, "validation", only=detail, columns=1, placeholder=str(prepared.folds.count)
            )
        if scheme == "temporal":
            show_bound_widget(
                _any_date,
                require_control("date", "validation").label,
                settings.date,
                partial(save, "date"),
                "validation/date",
            )
        show_bound_widget(
            st.number_input,
            require_control("seed", "study").label,
            study.settings.seed,
            lambda seed: validate_and_save(study, lambda now: now.changed(seed=seed)),
            "seed",
            min_value=0,
            help="The seed fixes every random choice: the samples, the folds and where training starts.",
        )
        st.caption(bullet_list(prepared.folds.notes))
    if grid:
        with right:
            folds = fold_layer(prepared, prepared.folds, grid)
            shown = [overlays.layer_overlay(folds, "Held out in")]
            shown += (
                [overlays.mask_overlay(prepared.layers.inventory.footprint, colour="#111111")]
                if prepared.layers
                else []
            )
            show_map(
                grid,
                overlays.hillshade_overlay(prepared),
                shown,
                partial(popups.describe_layer_at, folds, "Fold"),
                "folds",
                420,
            )


_any_date = partial(st.date_input, min_value="1800-01-01", max_value="2200-01-01")


def show_sampling_settings(study: Study, prepared: Prepared) -> None:
    """Draw the choice of non-landslides to train on, beside a map of the samples."""
    grid = display_grid(prepared)

    def save(field: str, value: Any) -> None:
        def edit(now: Study) -> Study:
            now = now.changed(sampling=replace(now.settings.sampling, **{field: value}))
            if display_grid(current := session.get_prepared(now)):
                _sample_layers(now, current)  # refuses a buffer that is too wide
            return now

        session.update_study(edit)

    settings = study.settings.sampling
    st.caption(
        "A model also needs places without landslides to learn from. This choice affects only training: models "
        "are always scored on non-landslides that are spread evenly."
    )
    left, right = st.columns([1, 2])
    with left:
        detail = {"all": [], "buffer": ["ratio", "buffer_m"]}.get(settings.method, ["ratio"])
        choices = {} if grid else {"method": ("random", "kmeans", "all")}
        show_settings_form(settings, save, "sampling", only=["method", *detail], choices=choices, columns=1)
        with st.expander(FEWER_SAMPLES_LABEL):
            show_settings_form(settings, save, "sampling", only=["share"], columns=1)
        if grid is None:
            return
        drawn = _sample_layers(study, prepared)
        counts = "Training uses **{:,}** landslide samples and **{:,}** non-landslides.".format(*drawn.counts)
        st.markdown(" ".join([counts, *map(page_markdown, drawn.notes)]))
    with right:
        shown = [
            overlays.mask_overlay(drawn.non_landslides, "Non-landslide", "#0072b2"),
            overlays.mask_overlay(drawn.landslides, "Landslide", "#d55e00"),
        ]
        show_map(grid, overlays.hillshade_overlay(prepared), shown, lambda x, y: [], "samples", 420)


def _sample_layers(study: Study, prepared: Prepared) -> TrainingSampleLayers:
    return _cached_sample_layers(
        study.fingerprint_digest(), study.cache.generation(), study.settings.sampling, prepared
    )


@st.cache_resource(max_entries=12, show_spinner="Drawing samples…")
def _cached_sample_layers(
    fingerprint: str, generation: str, settings: SamplingSettings, _prepared: Prepared
) -> TrainingSampleLayers:
    grid = display_grid(_prepared)
    assert grid is not None
    return training_sample_layers(_prepared, grid, settings)
