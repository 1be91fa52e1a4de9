"""The panels of the Exposure page."""

from functools import partial

import pandas as pd
import shapely
import streamlit as st

from slopewise.display.charts import exposure as exposure_charts
from slopewise.display.map_columns import ASSET_TITLES, MAP_COLUMNS
from slopewise.geodata.grid import Grid
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.controls import require_control
from slopewise.web.maps import overlays
from slopewise.web.maps.leaflet import show_map
from slopewise.web.panels import file_choice, shown_on
from slopewise.web.panels.file_choice import EXPOSURE_FORMS, POPULATION_UNITS
from slopewise.web.widgets import charts
from slopewise.web.widgets.forms import show_bound_widget
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.progress import page_progress_bar
from slopewise.web.widgets.tables import bullet_list, show_table, show_table_downloads
from slopewise.workflow.inputs.editing import add_files, set_exposure
from slopewise.workflow.maps import exposure as workflow
from slopewise.workflow.maps.exposure import Exposure, format_amount
from slopewise.workflow.maps.lookup import score_at
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared

_LISTED_UNITS = 20


def show_exposure_inputs(study: Study, grid: Grid) -> None:
    """Draw the choice of files to count. A choice is saved only if its file can be placed on the map."""
    settings, files = (
        study.settings.exposure,
        file_choice.list_file_options(study, sum(EXPOSURE_FORMS.values(), ())),
    )

    def save(key: str, value: object) -> None:
        set_exposure(study, grid, key, value)

    def save_file(key: str, title: str | None) -> None:
        save(key, files[title].file if title else None)

    with st.expander(
        "What to count",
        expanded=st.session_state.setdefault(f"{session.study_id()}/choosing", not settings.has_assets),
    ):
        for column, (key, forms) in zip(st.columns(len(EXPOSURE_FORMS)), EXPOSURE_FORMS.items(), strict=True):
            file = getattr(settings, key)
            chosen = file_choice.file_title(file) if file else None
            titles = [title for title, one in files.items() if one.metadata.dataset_type in forms]
            with column:
                show_bound_widget(
                    st.selectbox,
                    require_control(key, "exposure").label,
                    chosen,
                    partial(save_file, key),
                    f"exposure/{key}",
                    options=list(dict.fromkeys([None, *titles, chosen])),
                    format_func=lambda title: title or "None",
                    placeholder="None",
                )
                if key == "population" and file:
                    show_bound_widget(
                        st.selectbox,
                        require_control("population_per", "exposure").label,
                        settings.population_per,
                        partial(save, "population_per"),
                        "exposure/per",
                        options=POPULATION_UNITS,
                        format_func=POPULATION_UNITS.get,
                    )
                if key == "districts" and chosen in files:
                    show_bound_widget(
                        st.selectbox,
                        require_control("district_name", "exposure").label,
                        settings.district_name,
                        partial(save, "district_name"),
                        "exposure/name",
                        options=list(
                            dict.fromkeys([None, *files[chosen].metadata.columns, settings.district_name])
                        ),
                        format_func=lambda name: name or "Choose automatically",
                        placeholder="Choose automatically",
                    )
        file_choice.show_extra_file_uploader(study, "exposure", partial(add_files, propose=False))


def require_exposure(study: Study, zones: ZonedMap) -> Exposure:
    """Count what lies in each zone, or stop the page if the study has nothing to count."""
    with page_progress_bar() as report:
        exposure = workflow.count_exposure(study, zones, report)
    if exposure is None:
        st.info(
            "Add a file of buildings, roads or population, and choose it above, to see what lies in each zone. "
            "The map and the report do not need them."
        )
        st.stop()
    return exposure


def show_exposure_summary(exposure: Exposure, zones: ZonedMap) -> None:
    """Show the total of each asset that lies in a high zone or on a mapped landslide."""
    show_warnings(zones.warnings)
    if not zones.high_zones:
        return
    for column, name in zip(st.columns(len(ASSET_TITLES)), exposure.assets, strict=False):
        exposed, total = exposure.exposed_totals[name], exposure.map_totals[name]
        share = f"{exposed / total:.0%} of the {format_amount(name, total)} on the map"
        column.metric(
            f"{ASSET_TITLES[name]} exposed",
            format_amount(name, exposed),
            share,
            "off",
            delta_arrow="off",
            border=True,
        )
    st.caption(f"Exposed means in a high zone or on a mapped landslide. {workflow.EXPOSURE_NOTE}")


def show_cells_and_units(study: Study, run: Run, prepared: Prepared, zones: ZonedMap) -> None:
    """Say how the counts differ between cells and units, beside the switch between them."""
    text, switch = st.columns([2, 1], gap="medium", vertical_alignment="center")
    with switch:
        shown_on.show_switch(study, run, zones, with_score=False)
    if zones.high_zones:
        text.markdown(workflow.compare_cells_and_units(study, run, prepared, zones))


def show_exposure_by_zone(exposure: Exposure, zones: ZonedMap) -> None:
    """Draw the table and the chart of assets by zone."""
    table, chart = st.columns(2, gap="medium")
    with table:
        show_table(exposure.by_zone, "exposure_by_zone", columns=MAP_COLUMNS)
    with chart:
        titles = {"area_km2": "Area"} | {name: ASSET_TITLES[name] for name in exposure.assets}
        charts.show_chart(
            exposure_charts.plot_exposure_shares(exposure.by_zone, titles, zones.legend_zones), "shares"
        )
    st.caption(bullet_list(exposure.notes))


def show_exposure_in_masks(study: Study, prepared: Prepared, zones: ZonedMap) -> None:
    """Draw the table of assets within the runout of debris and on unsearched ground, if there is any."""
    with st.spinner("Following debris downhill…"):
        table = workflow.count_exposure_in_masks(study, prepared, zones)
    if not table.empty:
        st.subheader("What the zones leave out")
        st.caption(
            "Debris can reach ground below a high zone, and scores are less certain where nobody may have looked "
            "for landslides. What is counted here is also counted in the zones above."
        )
        show_table(table, "exposure_beside_zones", columns=MAP_COLUMNS)


def show_exposure_by_district(exposure: Exposure) -> None:
    """Draw the table of assets by district, or say how to get one."""
    if exposure.by_district.empty:
        st.info("Choose a file of districts above to count by district.")
        return
    show_table(exposure.district_totals, "exposure_of_districts", columns=MAP_COLUMNS)
    show_table_downloads(
        lambda: exposure.by_district, "exposure_by_district_and_zone", "By district and zone,"
    )


def show_most_exposed(study: Study, prepared: Prepared, zones: ZonedMap, exposure: Exposure) -> None:
    """Draw the map and the table of the units that hold most of a chosen exposed asset."""
    by = st.segmented_control(
        "Rank by",
        exposure.assets,
        default=exposure.assets[0],
        required=True,
        format_func=ASSET_TITLES.__getitem__,
    )
    table = workflow.rank_units_by_exposure(study, zones, by)
    if table.empty:
        st.info("None of these lies in a high zone or on a mapped landslide.")
        return
    top, unit_map = table.head(_LISTED_UNITS), zones.unit_map
    things = "units" if unit_map else f"squares of about {workflow.RANKING_SQUARE_M} m"
    st.caption(
        f"Of {len(table):,} {things}, the {len(top)} most exposed are ringed on the map. The table counts only what "
        "lies in a high zone or on a mapped landslide."
    )
    shown = [
        overlays.zone_overlay(zones, 0.6),
        *([overlays.unit_outline_overlay(unit_map)] if unit_map else []),
    ]
    rings = shapely.points(top[["x", "y"]].to_numpy()).tolist()
    describe = partial(_describe_place, zones, table)
    show_map(zones.grid, overlays.hillshade_overlay(prepared), shown, describe, "exposure", 480, shapes=rings)
    hidden = ["x", "y"] * bool(zones.grid.crs) + ["unit"] * (not unit_map)
    show_table(top.drop(columns=hidden), "most_exposed", columns=MAP_COLUMNS)
    show_table_downloads(lambda: table, "exposure_ranked", "Whole list,")


def _describe_place(zones: ZonedMap, table: pd.DataFrame, x: float, y: float) -> list[tuple[str, str]]:
    """Return the rows of the popup at a place: its zone, and its unit's rank and exposed assets."""
    zone = score_at(zones, x, y)[1]
    rows = [("Zone", zone.name if zone else workflow.NOT_MAPPED)]
    for unit in table[table["unit"] == workflow.unit_at(zones, x, y)].to_dict("records"):
        rows.append(("Rank", f"{unit['rank']:,} of {len(table):,}"))
        rows += [
            (f"{title} exposed", format_amount(name, unit[name]))
            for name, title in ASSET_TITLES.items()
            if name in unit
        ]
    return rows
