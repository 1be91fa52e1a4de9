"""The maps as GIS layers, each with the QGIS style that draws it as the report does."""

import shutil
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from slopewise.display.symbology import SCORE_RAMP, UNCERTAINTY_RAMP
from slopewise.geodata.writing import export_layer, write_cog
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.definitions import LANDSLIDE, hex_to_rgba
from slopewise.report.data import ReportData, ReportMapData
from slopewise.report.maps import HATCHINGS
from slopewise.report.templates import render_template
from slopewise.study.runs import reading
from slopewise.units.polygons import polygonize_units
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.maps.lookup import count_landslides_by_unit
from slopewise.workflow.maps.polygons import mask_polygons, zone_polygons
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.maps.zones import map_tags
from slopewise.workflow.slope_units import write_study_units

GEOPACKAGE = "layers.gpkg"
_GEOPACKAGE_VERSION = "1.2"  # of the GeoPackage format; older GIS programs warn about later ones
_NO_SCORE = 255


def write_gis_layers(data: ReportData, map_data: ReportMapData, folder: Path) -> None:
    """Write a run's rasters and its GeoPackage to a new folder, each with a QGIS style.

    QGIS reads a raster's style from the .qml file beside it, and a GeoPackage's from the package itself.
    """
    folder.mkdir()
    zones, tags = map_data.zones, map_tags(data.study, data.run.name) | {"SHOWN_ON": map_data.zones.shown_on}
    shutil.copyfile(zones.path, folder / reading.ZONES_FILE)
    # Written anew, since the run or the study may have been renamed, or its trigger stated, after training.
    write_cog(
        folder / reading.SUSCEPTIBILITY_FILE,
        zones.grid,
        read_strips(zones.scores_path, zones.grid),
        tags=tags,
    )
    export_layer(map_data.uncertainty, folder / "uncertainty_overview.tif")
    # Only whole numbers can carry a colour table, which every GIS shows without a style.
    percent = ((rows, np.round(100 * scores)) for rows, scores in read_strips(zones.scores_path, zones.grid))
    colours = {step: hex_to_rgba(colour) for step, (_, colour) in enumerate(SCORE_RAMP.stops(101))}
    path = folder / "susceptibility_percent.tif"
    write_cog(path, zones.grid, percent, dtype="uint8", nodata=_NO_SCORE, colours=colours, tags=tags)
    styles = {
        "zones": render_template("classes.qml", zones=zones.legend_zones),
        "susceptibility": render_template("ramp.qml", stops=SCORE_RAMP.stops(11)),
        "uncertainty_overview": render_template("ramp.qml", stops=UNCERTAINTY_RAMP.stops(6)),
    }
    for name, style in styles.items():
        (folder / f"{name}.qml").write_text(style, "utf-8")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # the report and the map say so
        _write_geopackage(data, map_data, folder / GEOPACKAGE, tags)


def _write_geopackage(data: ReportData, map_data: ReportMapData, path: Path, tags: dict[str, str]) -> None:
    """Write the zones, the units and the masks as layers of one GeoPackage, with their styles."""
    zones, unit_map = map_data.zones, map_data.zones.unit_map
    layers = {
        "zones": (
            zone_polygons(zones),
            render_template("polygons.qml", zones=zones.legend_zones, outlined=False),
        )
    }
    if unit_map:
        if zones.is_switched:
            units = polygonize_units(unit_map)
            units["landslides"] = count_landslides_by_unit(data.prepared, unit_map)
        else:  # the study's own units have their factor values too
            write_study_units(path, data.prepared)
            units = gpd.read_file(path)
            path.unlink()
        units = _with_zones(units, zones, unit_map)
        layers["units"] = units, render_template("polygons.qml", zones=zones.legend_zones, outlined=True)
    for name, mask in map_data.overlays.items():
        layers[name] = mask_polygons(mask), render_template("hatching.qml", hatching=HATCHINGS[name])
    metadata = tags | {"NOTES": " ".join([*data.warnings, *zones.notes])}
    for name, (frame, _) in layers.items():
        frame.to_file(
            path,
            layer=name,
            driver="GPKG",
            layer_metadata=metadata,
            dataset_options={"VERSION": _GEOPACKAGE_VERSION},
        )
    styles = pd.DataFrame(
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": name,
            "f_geometry_column": "geom",
            "styleName": name,
            "styleQML": style,
            "styleSLD": "",
            "useAsDefault": True,
            "description": "As in the report",
            "owner": "",
            "ui": "",
            "update_time": pd.Timestamp(data.run.finished).floor("s"),
        }
        for name, (_, style) in layers.items()
    )
    pyogrio.write_dataframe(styles, path, layer="layer_styles", driver="GPKG", layer_options={"FID": "id"})


def _with_zones(units: gpd.GeoDataFrame, zones: ZonedMap, unit_map: UnitMap) -> gpd.GeoDataFrame:
    """Add each unit's score and highest zone, read from the rasters.

    A unit counts as a mapped landslide only if all of it is one.
    """
    scores, ranks = np.full(unit_map.count + 1, np.nan, np.float32), np.zeros(unit_map.count + 1, np.uint8)
    strips = zip(read_strips(zones.scores_path, zones.grid), read_strips(zones.path, zones.grid), strict=True)
    for (rows, score), (_, code) in strips:
        numbers = np.fmax(unit_map.labels.read(rows), 0).astype(np.intp)
        scores[numbers] = score
        np.maximum.at(ranks, numbers.ravel(), np.where(code == LANDSLIDE.code, 1, 2 * code).ravel())
    codes = np.where(ranks == 1, LANDSLIDE.code, ranks // 2)[1:]
    names = {zone.code: zone.name for zone in zones.zones}
    columns = {"score": scores[1:], "code": codes, "zone": [names.get(code) for code in codes]}
    units = units.rename(columns=lambda name: f"{name} (factor)" if name.casefold() in columns else name)
    for place, (name, values) in enumerate(columns.items(), 1):
        units.insert(place, name, values)
    return units
