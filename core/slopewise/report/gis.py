"""The maps as GIS layers, each with the QGIS style that draws it as the report does."""

import shutil
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from slopewise.geodata.writing import export_layer, write_cog
from slopewise.mapping.maps import read_strips
from slopewise.mapping.zones import LANDSLIDE, rgba
from slopewise.report.findings import Findings, Mapped
from slopewise.report.maps import HATCHINGS, SCORE, UNCERTAINTY
from slopewise.report.templates import render
from slopewise.study import results
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.maps.polygons import marked_polygons, zone_polygons
from slopewise.workflow.maps.zoned import ZonedMap, map_tags
from slopewise.workflow.unit_export import write_study_units

PACKAGE = "layers.gpkg"
_VERSION = "1.2"  # of the GeoPackage format; older GIS programs warn about later ones
_NO_SCORE = 255


def write_gis(findings: Findings, mapped: Mapped, folder: Path) -> None:
    """QGIS reads a raster's style from the .qml beside it, and a GeoPackage's from the package itself."""
    folder.mkdir()
    zones, tags = mapped.zones, map_tags(findings.study, findings.run.name)
    shutil.copyfile(zones.path, folder / results.ZONES)
    # Written anew, since the run or the study may have been renamed, or its trigger stated, after training.
    write_cog(folder / results.SUSCEPTIBILITY, zones.grid, read_strips(zones.scores, zones.grid), tags=tags)
    export_layer(mapped.uncertainty, folder / "uncertainty_overview.tif")
    # Only whole numbers can carry a colour table, which every GIS shows without a style.
    percent = ((rows, np.round(100 * scores)) for rows, scores in read_strips(zones.scores, zones.grid))
    colours = {step: rgba(colour) for step, (_, colour) in enumerate(SCORE.stops(101))}
    path = folder / "susceptibility_percent.tif"
    write_cog(path, zones.grid, percent, dtype="uint8", nodata=_NO_SCORE, colours=colours, tags=tags)
    styles = {
        "zones": render("classes.qml", zones=zones.top_down),
        "susceptibility": render("ramp.qml", stops=SCORE.stops(11)),
        "uncertainty_overview": render("ramp.qml", stops=UNCERTAINTY.stops(6)),
    }
    for name, style in styles.items():
        (folder / f"{name}.qml").write_text(style, "utf-8")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # the report and the map say so
        _write_package(findings, mapped, folder / PACKAGE, tags)


def _write_package(findings: Findings, mapped: Mapped, path: Path, tags: dict[str, str]) -> None:
    zones, unit_map = mapped.zones, findings.prepared.built.unit_map
    layers = {"zones": (zone_polygons(zones), render("polygons.qml", zones=zones.top_down, outlined=False))}
    if unit_map:
        write_study_units(path, findings.prepared)
        units = _with_zones(gpd.read_file(path), zones, unit_map)
        layers["units"] = units, render("polygons.qml", zones=zones.top_down, outlined=True)
        path.unlink()
    for name, marked in mapped.overlays.items():
        layers[name] = marked_polygons(marked), render("hatching.qml", style=HATCHINGS[name])
    about = tags | {"NOTES": " ".join([*findings.warnings, *zones.notes])}
    for name, (frame, _) in layers.items():
        frame.to_file(
            path, layer=name, driver="GPKG", layer_metadata=about, dataset_options={"VERSION": _VERSION}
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
            "update_time": pd.Timestamp(findings.run.finished).floor("s"),
        }
        for name, (_, style) in layers.items()
    )
    pyogrio.write_dataframe(styles, path, layer="layer_styles", driver="GPKG", layer_options={"FID": "id"})


def _with_zones(units: gpd.GeoDataFrame, zones: ZonedMap, unit_map: UnitMap) -> gpd.GeoDataFrame:
    """Each unit's score and highest zone, read from the rasters. It is a mapped landslide only if all of it is."""
    scores, ranks = np.full(unit_map.count + 1, np.nan, np.float32), np.zeros(unit_map.count + 1, np.uint8)
    strips = zip(read_strips(zones.scores, zones.grid), read_strips(zones.path, zones.grid), strict=True)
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
