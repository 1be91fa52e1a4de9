"""Writing slope units as files, for `slopewise units` and for the downloads of the Units page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.arrays import Values
from slopewise.geodata.factor import Factor
from slopewise.geodata.read.placement import check_placement
from slopewise.geodata.read.rasters import grid_from_raster
from slopewise.geodata.source import Source
from slopewise.geodata.writing import write_cog, write_table
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.atomic import atomic_write
from slopewise.storage.cache import Cache
from slopewise.storage.outputs import OutputFolder
from slopewise.terrain.derive import derive_terrain
from slopewise.units.polygons import polygonize_units
from slopewise.units.regions import RegionUnits
from slopewise.units.scale import scale_quality
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.units.zonal import zonal_statistics
from slopewise.workflow.prepare.layers import align_dem
from slopewise.workflow.prepare.prepared import Prepared

NO_UNIT = 0


def cut_units(
    dem: Path | str,
    out: Path | str,
    scales: Sequence[SlopeUnitSettings] = (SlopeUnitSettings(),),
    *,
    polygons: bool = False,
    crs: str | None = None,
    cell_size: float | None = None,
    report: Reporter = silent,
) -> pd.DataFrame:
    """Cut a DEM into slope units at one or more scales, and write them as files. No study is needed.

    Each scale gives a raster of unit numbers, ``units-<threshold>.tif``. ``scales.csv`` compares the scales.

    Parameters
    ----------
    dem : Path or str
        The elevation raster.
    out : Path or str
        The folder to write to.
    scales : sequence of SlopeUnitSettings
        The settings of each scale. By default there is one, with the default settings.
    polygons : bool
        Whether to write each scale as a GeoPackage too, with statistics of each unit's elevation, slope and aspect.
    crs : str, optional
        The DEM's true CRS, in place of the one that it states.
    cell_size : float, optional
        The cell size in metres. By default it is the DEM's.
    report : callable
        Is called with each progress event.

    Returns
    -------
    DataFrame
        The table of ``scales.csv``: each scale's threshold, number of units, mean and median area, and quality.

    Raises
    ------
    InputError
        If the DEM cannot be read or placed, or a file of the user's is in the way in `out`.

    Examples
    --------
    >>> scales = [slopewise.SlopeUnitSettings(count=count) for count in (500, 2000)]  # doctest: +SKIP
    >>> table = slopewise.cut_units("valley/dem.tif", "units", scales)  # doctest: +SKIP
    """
    source, cache, rows = Source(Path(dem), crs=crs), Cache.for_user(), []
    report(ProgressEvent("Reading the DEM", 0.0))
    check_placement([source])
    layer = align_dem(source, grid_from_raster(source, cell_size), cache)
    unit_maps = [
        cut_slope_units(
            layer,
            settings,
            cache,
            sub_reporter(report, 0.5 * done / len(scales), 0.5 * (done + 1) / len(scales)),
        )
        for done, settings in enumerate(scales)
    ]
    with OutputFolder(Path(out), source.files()).staging() as new:
        for done, unit_map in enumerate(unit_maps):
            report(ProgressEvent("Writing units", 0.5 + 0.5 * done / len(scales)))
            stem = f"units-{unit_map.threshold_m2:.15g}"
            write_unit_raster(new / f"{stem}.tif", unit_map)
            if polygons:
                terrain = derive_terrain(layer, ["elevation", "slope", "aspect"], cache)
                _write_polygons(
                    new / f"{stem}.gpkg",
                    unit_map,
                    _attribute_table(*zonal_statistics(unit_map, terrain, cache)),
                )
            quality = scale_quality(layer, unit_map, cache)
            rows.append(
                {
                    "threshold_m2": unit_map.threshold_m2,
                    "units": unit_map.count,
                    "mean_area_m2": unit_map.area_m2.mean(),
                    "median_area_m2": np.median(unit_map.area_m2),
                    "aspect_variance": quality.variance,
                    "contrast": quality.contrast,
                }
            )
        table = pd.DataFrame(rows)
        write_table(new / "scales.csv", table)
    return table


def write_unit_raster(path: Path, unit_map: UnitMap) -> None:
    """Write each cell's unit number as a cloud-optimized GeoTIFF, with `NO_UNIT` outside every unit."""
    write_cog(path, unit_map.labels.grid, unit_map.labels.strips(), dtype="int32", nodata=NO_UNIT)


def write_study_units(path: Path, prepared: Prepared) -> None:
    """Write the study's units as a GeoPackage of polygons, with their landslide counts and the factors in use."""
    units, unit_map = prepared.study_units.units, prepared.study_units.unit_map
    assert isinstance(units, RegionUnits) and unit_map is not None
    columns = _attribute_table(units.factors, units.table)
    landslides = pd.Series(prepared.landslides_by_unit, name="landslides")
    _write_polygons(path, unit_map, pd.concat([landslides, columns], axis=1))


def _attribute_table(factors: Sequence[Factor], values: Values) -> pd.DataFrame:
    """Tabulate the units' factor values, with categorical ones as the names of their classes."""
    return pd.DataFrame(
        {
            factor.name: pd.Series(column).map(dict(enumerate(factor.classes))) if factor.classes else column
            for factor, column in zip(factors, values.T, strict=True)
        }
    )


def _write_polygons(path: Path, unit_map: UnitMap, columns: pd.DataFrame) -> None:
    """Write the units as a GeoPackage with these attributes. A column whose name is taken gets a number."""
    frame = polygonize_units(unit_map)
    for index, name in enumerate(columns):
        # A GeoPackage keeps two names for itself, and ignores letter case.
        taken = {"fid", "geom", *(column.casefold() for column in frame)}
        frame[f"{name}_{index}" if name.casefold() in taken else name] = columns.iloc[:, index]
    with atomic_write(path) as scratch:
        frame.to_file(scratch, layer="units", driver="GPKG")
