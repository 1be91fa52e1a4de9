"""The panels of the Factors page."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slopewise.display.charts import data as data_charts
from slopewise.display.names import factor_title, factor_titles, humanize
from slopewise.geodata.factor import Factor, find_slope
from slopewise.screening.classes import classification_method
from slopewise.screening.collinearity import Collinearity
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.folder import Study, safe_file_name
from slopewise.terrain.registry import TERRAIN_FACTORS
from slopewise.web import session
from slopewise.web.controls import require_control
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.markdown import escape_markdown
from slopewise.web.widgets import charts
from slopewise.web.widgets.forms import show_bound_widget, show_field_widget, show_settings_form
from slopewise.web.widgets.tables import show_table, show_table_downloads
from slopewise.workflow.inputs.editing import validate_and_save
from slopewise.workflow.maps.sample_tables import frequency_ratio_sample_table
from slopewise.workflow.prepare.mapping_units import is_factor_enabled
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.screening import (
    class_frequencies,
    compute_collinearity,
    factor_display_layer,
    frequency_tables,
    screening_choices,
    with_screening,
)
from slopewise.workflow.settings_edits import with_factors_enabled, with_terrain_factors


def show_frequency_ratio(study: Study, prepared: Prepared) -> None:
    """Draw a chosen factor's classes with their frequency ratios, as a map, a chart and a table."""
    factors = {factor.name: factor for factor in prepared.samples.factors}
    selector, *controls = st.columns(3)
    start, titles = find_slope(prepared.samples.factors) or 0, factor_titles(factors)
    factor = factors[selector.selectbox("Factor", factors, start, format_func=titles.__getitem__)]
    settings = study.settings.screening_of(factor.name)
    _show_screening_settings(study, factor, ["method", "classes", "breaks"], controls)
    about = TERRAIN_FACTORS[factor.name].summary if factor.name in study.settings.terrain_factors else ""
    st.caption(f"{about} {_frequency_terms(prepared)}")
    classes, table = class_frequencies(prepared, factor.name, settings)

    layer, title = factor_display_layer(prepared, factor.name), titles[factor.name]
    left, right = st.columns([2, 3]) if layer else charts.responsive_columns("frequency")
    with right if layer else left:
        charts.show_chart(data_charts.plot_landslide_frequency(table), f"frequency {factor.name}")
    if layer:
        with left:
            shown, popup = (
                [overlays.classified_overlay(layer, classes, title)],
                partial(popups.describe_layer_at, layer, title),
            )
            show_map(layer.grid, overlays.hillshade_overlay(prepared), shown, popup, "factor", 400)
    with st.container() if layer else right, show_table(table, safe_file_name(f"frequency-{factor.name}")):
        show_table_downloads(partial(frequency_tables, prepared, study), "frequency", "All factors")
    with st.expander("What the models are shown"), st.container(width=320):
        _show_screening_settings(study, factor, ["encoding"], [st.container()])
    with st.expander("Every sample's quantified values"):
        st.caption(
            "This table gives each sample the quantified frequency ratio of its classes, as in the slope-unit "
            "paper. Do not train a model on it: the ratios count the test landslides too, so its scores would be "
            "too high."
        )
        show_table_downloads(
            partial(frequency_ratio_sample_table, prepared, study), "quantified-samples", "Quantified samples"
        )


def _frequency_terms(prepared: Prepared) -> str:
    """Return Markdown that explains the abbreviations of the frequency table."""
    shares = "**LPP** is a class's share of the landslides, and **SUP** its share of the"
    ratio = "**LF** is the **frequency ratio**, LPP divided by SUP."
    if prepared.has_unequal_units:
        return (
            f"{shares} units, whatever their size. {ratio} Large units hold more landslides by size alone, so "
            "judge a class by the **frequency ratio by area** (blue), which is LPP divided by its share of the "
            "ground. Above 1, the class is prone to landslides."
        )
    return (
        f"{shares} {'searched ground' if prepared.mapped_units else 'rows'}. {ratio} Above 1, the class has more "
        "than its share of landslides."
    )


def _show_screening_settings(
    study: Study, factor: Factor, names: Sequence[str], places: Sequence[DeltaGenerator]
) -> None:
    """Draw those of the named `[screening]` settings that apply to the factor, one in each of `places`."""

    def save(field: str, value: Any) -> None:
        session.update_study(
            lambda now: with_screening(now, session.get_prepared(now), factor.name, **{field: value})
        )

    settings = study.settings.screening.get(factor.name, ScreeningSettings())
    if settings.breaks:
        settings = replace(settings, method=settings.method or "typed")
    listed = next((one.encoding for one in study.settings.factors if one.name == factor.name), None)
    choices = screening_choices(factor, settings)
    usual = {"categorical": humanize("one_hot"), "circular": "Sine and cosine"}.get(
        factor.scale, humanize("zscore")
    )
    defaults = {
        "method": f"{humanize(classification_method(factor, ScreeningSettings()))} (default)",
        "encoding": f"{humanize(listed)} (default)" if listed else f"{usual} (most models)",
    }
    shown = [field for field in fields(settings) if field.name in choices and field.name in names]
    for field, column in zip(shown, places, strict=False):
        name = field.name
        with column:
            key = f"screening/{factor.name}/{name}"
            show_field_widget(
                field,
                getattr(settings, name),
                partial(save, name),
                key,
                choices[name],
                defaults.get(name, ""),
            )


def show_collinearity(study: Study, prepared: Prepared) -> None:
    """Draw the factors' tolerances and correlations, and offer to drop those that repeat others."""
    collinearity = _cached_collinearity(study.path, study.fingerprint_digest(), prepared)
    table, worst = collinearity.table(collinearity.names), collinearity.factors_to_drop(collinearity.names)
    titles = factor_titles(collinearity.names)
    if worst:
        names = ", ".join(titles[name] for name in worst)
        st.warning(
            escape_markdown(
                "Some factors repeat the information in others, or have the same value everywhere. "
                f"The rest pass this check if you drop: {names}."
            )
        )
        st.button(
            "Drop the worst until all pass",
            type="primary",
            on_click=session.guard_callback(_enable_factors),
            args=(worst, False),
            disabled=study.read_only,
        )
    else:
        st.success(
            "No factor repeats the others: every tolerance is 0.1 or more, so every VIF is 10 or less."
        )
    left, right = charts.responsive_columns("collinearity", (2, 3))
    with left:
        show_table(
            table if worst else table.drop(columns="flag"), "collinearity", {"factor": titles.__getitem__}
        )
        st.caption(
            "**Tolerance** is the share of a factor's variation that the other factors do not explain. **VIF**, the "
            "variance inflation factor, is 1 divided by the tolerance."
        )
    with right:
        matrix = collinearity.correlations(collinearity.names)
        charts.show_chart(data_charts.plot_correlation_matrix(matrix, list(titles.values())), "correlations")
        st.caption(
            "The chart gives the correlation (Pearson's r) of each pair of factors: near 1 or -1, they carry the "
            "same information. For classes and compass directions it is the canonical correlation, which is never "
            "negative."
        )


@st.cache_resource(max_entries=6, show_spinner=False)
def _cached_collinearity(path: object, fingerprint: str, _prepared: Prepared) -> Collinearity:
    return compute_collinearity(_prepared)


def show_factor_toggles(study: Study, prepared: Prepared) -> None:
    """Draw a switch for each factor, which includes it in the models or leaves it out."""
    columns, titles = (
        st.columns(4),
        factor_titles(factor.name for factor in prepared.study_units.available_factors),
    )
    for index, factor in enumerate(prepared.study_units.available_factors):
        with columns[index % len(columns)]:
            show_bound_widget(
                st.toggle,
                escape_markdown(titles[factor.name]),
                is_factor_enabled(study, factor),
                partial(_enable_factors, [factor.name]),
                f"use/{factor.name}",
                disabled=bool(factor.family) and not study.settings.screening_of(factor.family).use,
            )


def _enable_factors(names: list[str], enabled: bool) -> None:
    study = session.current_study()
    prepared = session.get_prepared(study)
    validate_and_save(study, lambda now: with_factors_enabled(now, prepared, names, enabled))


def show_terrain_settings(study: Study) -> None:
    """Draw the choice of factors to derive from the DEM, and the scales at which they are measured."""

    def save_names(names: list[str]) -> None:
        validate_and_save(study, lambda now: with_terrain_factors(now, chosen, names))

    def save_scale(field: str, value: float) -> None:
        validate_and_save(
            study,
            lambda now: now.changed(terrain_scales=replace(now.settings.terrain_scales, **{field: value})),
        )

    chosen = list(study.settings.terrain_factors)
    show_bound_widget(
        st.multiselect,
        require_control("terrain", "study").label,
        chosen,
        save_names,
        "terrain",
        options=TERRAIN_FACTORS,
        format_func=factor_title,
    )
    with st.expander("Terrain scales"):
        show_settings_form(study.settings.terrain_scales, save_scale, "terrain_scales")
