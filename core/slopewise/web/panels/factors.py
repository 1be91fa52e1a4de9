"""The Factors page's parts."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import streamlit as st

from slopewise.display.charts import data as data_charts
from slopewise.display.text import factor_title, words
from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.screening.classes import method_of
from slopewise.screening.collinearity import Collinearity
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.folder import Study
from slopewise.terrain import TERRAIN
from slopewise.web import charts, session
from slopewise.web.forms import bound, field_widget, settings_form
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import show_map
from slopewise.web.picks import with_picks
from slopewise.web.tables import downloads, show_table
from slopewise.web.text import plain
from slopewise.workflow.intake import adopt
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.screening import (
    choices_for,
    class_frequencies,
    collinearity_of,
    factor_map,
    frequency_tables,
)


def frequency(study: Study, prepared: Prepared) -> None:
    factors = {factor.name: factor for factor in prepared.samples.factors}
    picker, controls = st.columns([1, 3])
    start = list(factors).index("slope") if "slope" in factors else 0
    factor = factors[picker.selectbox("Factor", factors, start, format_func=factor_title)]
    settings = study.settings.screening_of(factor.name)
    with controls:
        _class_controls(study, factor)
    if factor.name in study.settings.terrain_factors:
        st.caption(TERRAIN[factor.name].summary)
    classes, table = class_frequencies(prepared, factor.name, settings)

    layer, title = factor_map(prepared, factor.name), factor_title(factor.name)
    left, right = st.columns(2) if layer else (None, st.container())
    if layer and left:
        with left:
            shown = [overlays.classed(layer, classes, title)]
            show_map(
                layer.grid,
                overlays.backdrop(prepared),
                shown,
                partial(popups.of_layer, layer, title),
                "factor",
                440,
            )
    with right:
        charts.show(data_charts.frequency(table), "frequency")
    show_table(table, "frequency-of-factor")
    downloads(partial(frequency_tables, prepared, study), "frequency", "All factors")


def _class_controls(study: Study, factor: Factor) -> None:
    def save(field: str, value: Any) -> None:
        def edit(now: Study) -> Study:
            if now.basis() != study.basis() and factor.name not in _offered(now):
                raise InputError(f"Not saved: the factor {factor.name} has meanwhile been removed.")
            return now.screened([factor.name], **{field: value})

        session.update(edit)

    settings = study.settings.screening.get(factor.name, ScreeningSettings())
    listed = next((one.encoding for one in study.settings.factors if one.name == factor.name), None)
    choices = choices_for(factor, settings)
    usual = {"categorical": words("one_hot"), "circular": "Sine and cosine"}.get(
        factor.scale, words("zscore")
    )
    defaults = {
        "method": f"{words(method_of(factor, replace(settings, method=None)))} (default)",
        "encoding": f"{words(listed)} (default)" if listed else f"{usual} (most models)",
    }
    shown = [field for field in fields(settings) if field.name in choices]
    for field, column in zip(shown, st.columns(3), strict=False):
        name = field.name
        with column:
            key = f"screening/{factor.name}/{name}"
            field_widget(
                field,
                getattr(settings, name),
                partial(save, name),
                key,
                choices[name],
                defaults.get(name, ""),
            )


def _offered(study: Study) -> list[str]:
    return [factor.name for factor in session.prepared(study).built.offered]


def collinearity(study: Study, prepared: Prepared) -> None:
    products = _collinearity(study.path, study.basis(), prepared)
    table, worst = products.table(products.names), products.worst_first(products.names)
    if worst:
        names = ", ".join(map(factor_title, worst))
        st.warning(plain(f"Some factors repeat what others say, or say nothing. All pass without: {names}."))
        st.button(
            "Drop the worst until all pass",
            type="primary",
            on_click=session.guarded(_switch),
            args=(worst, False),
            disabled=study.read_only,
        )
    else:
        st.success("Every factor has a tolerance of 0.1 or more, and so a VIF of 10 or less.")
    left, right = st.columns([2, 3])
    with left:
        show_table(table, "collinearity", {"factor": factor_title})
    with right:
        matrix = products.correlations(products.names)
        charts.show(data_charts.correlations(matrix, list(map(factor_title, products.names))), "correlations")
        st.caption(
            "Pearson's r. Where classes or a bearing take part, the canonical correlation, which has no sign."
        )
        downloads(lambda: matrix.rename_axis("factor").reset_index(names="name"), "correlations")


@st.cache_resource(max_entries=6, show_spinner=False)
def _collinearity(path: object, basis: str, _prepared: Prepared) -> Collinearity:
    return collinearity_of(_prepared)


def switches(study: Study, prepared: Prepared) -> None:
    columns = st.columns(4)
    for index, factor in enumerate(prepared.built.offered):
        with columns[index % len(columns)]:
            use = study.settings.screening_of(factor.name).use
            bound(
                st.toggle,
                plain(factor_title(factor.name)),
                use,
                partial(_switch, [factor.name]),
                f"use/{factor.name}",
            )


def _switch(names: list[str], use: bool) -> None:
    study = session.open_study()
    if gone := [name for name in names if name not in _offered(study)]:
        raise InputError(f"Not saved: the factor {gone[0]} has meanwhile been removed.")
    adopt(study, lambda now: now.screened(names, use=use))


def terrain(study: Study) -> None:
    def save_names(names: list[str]) -> None:
        def edit(now: Study) -> Study:
            wanted = with_picks(now.settings.terrain_factors, chosen, names)
            return now.changed(terrain=[name for name in TERRAIN if name in wanted])

        adopt(study, edit)

    def save_scale(field: str, value: float) -> None:
        adopt(
            study,
            lambda now: now.changed(terrain_scales=replace(now.settings.terrain_scales, **{field: value})),
        )

    chosen = list(study.settings.terrain_factors)
    bound(
        st.multiselect,
        "Derived from the DEM",
        chosen,
        save_names,
        "terrain",
        options=TERRAIN,
        format_func=factor_title,
    )
    settings_form(study.settings.terrain_scales, save_scale, "terrain_scales")
