"""Screening a study's factors: their frequency and collinearity tables, and the editing of their classes."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.geodata.layer import Layer, cached_layer
from slopewise.geodata.writing import export_layer, write_table
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.screening.classes import BREAK_METHODS, FactorClasses, classification_method, classify_factor
from slopewise.screening.collinearity import Collinearity
from slopewise.screening.frequency import frequency_table
from slopewise.screening.settings import ScreeningSettings
from slopewise.storage.outputs import OutputFolder
from slopewise.study.folder import Study, safe_file_name
from slopewise.study.inputs import input_paths
from slopewise.units.regions import RegionUnits
from slopewise.workflow.prepare.input_log import build_input_log, format_input_log
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.mapping_units import build_units_from_layers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import align_layers, prepare


@dataclass(frozen=True)
class ScreeningResult:
    """The screening tables of the factors in use, with notes on the inputs and on collinear factors.

    The tables describe all folds at once. A model that uses frequencies computes its own, fold by fold.
    """

    frequency: pd.DataFrame
    collinearity: pd.DataFrame
    correlations: pd.DataFrame
    notes: tuple[str, ...]


def screen_factors(
    study: Study | Path | str, out: Path | str | None = None, *, report: Reporter = silent
) -> ScreeningResult:
    """Tabulate how landslides are spread over each factor's classes, and how collinear the factors are.

    Parameters
    ----------
    study : Study, Path or str
        The study, or the path of its file or folder.
    out : Path or str, optional
        A folder for ``frequency.csv``, ``collinearity.csv`` and a GeoTIFF of each aligned factor. By default these
        are not written.
    report : callable
        Is called with each progress event.

    Returns
    -------
    ScreeningResult
        `frequency` has each class's share of the landslides (LPP) and its frequency ratio (LF), and is empty if the
        study has no landslides. `collinearity` has each factor's tolerance and variance inflation factor (VIF),
        and `correlations` the correlation of each pair.

    Raises
    ------
    InputError
        If a file or a setting cannot be used, or a file of the user's is in the way in `out`.

    Examples
    --------
    >>> print(slopewise.screen_factors("valley").collinearity)  # doctest: +SKIP
    """
    study = study if isinstance(study, Study) else Study.open(study)
    layers: AlignedLayers | None
    if study.settings.has_data:
        prepared = prepare(study, sub_reporter(report, 0, 0.6))
        report(ProgressEvent("Screening factors", 0.6))
        layers, notes = prepared.layers, (*prepared.input_log_lines, *prepared.warnings)
        collinearity, frequency = compute_collinearity(prepared), frequency_tables(prepared, study)
    else:
        layers = align_layers(study, sub_reporter(report, 0, 0.6), require_inventory=False)
        units = build_units_from_layers(study, layers, silent).units
        ids, _ = units.background(np.empty(0, np.int64), np.random.default_rng(study.settings.seed))
        collinearity, frequency = Collinearity.from_values(units.factors, units.values(ids)), pd.DataFrame()
        notes = (
            *format_input_log(build_input_log(study, layers)),
            "The study names no landslides, so there is no table of their frequency.",
        )
    table = collinearity.table(collinearity.names)
    if out is not None:
        rasters = layers.factors if layers else {}
        with OutputFolder(Path(out), input_paths(study)).staging() as new:
            for done, (name, layer) in enumerate(rasters.items()):
                report(ProgressEvent(f"Writing {name}", 0.7 + 0.3 * done / len(rasters)))
                export_layer(layer, new / "factors" / f"{safe_file_name(name)}.tif")
            if not frequency.empty:
                write_table(new / "frequency.csv", frequency)
            write_table(new / "collinearity.csv", table[["factor", "tolerance", "vif"]])
    flags = [f"{row.factor} is {row.flag}." for row in table.itertuples() if row.flag]
    return ScreeningResult(frequency, table, collinearity.correlations(collinearity.names), (*notes, *flags))


def compute_collinearity(prepared: Prepared) -> Collinearity:
    """Measure the collinearity of the factors over the samples of the study's main inventory."""
    return Collinearity.from_values(
        prepared.samples.factors, prepared.samples.values[_main_inventory_rows(prepared)]
    )


def _main_inventory_rows(prepared: Prepared) -> NDArray[np.bool_]:
    """Select the samples of the main inventory, since a later period or a test inventory may cover other ground."""
    scorable = prepared.samples.scorable
    return ~scorable if prepared.layers and prepared.layers.test else scorable


def class_frequencies(
    prepared: Prepared, name: str, settings: ScreeningSettings
) -> tuple[FactorClasses, pd.DataFrame]:
    """Classify one factor, and tabulate the landslides and the searched units in each class."""
    samples, rows = prepared.samples, _main_inventory_rows(prepared)
    index = [factor.name for factor in samples.factors].index(name)
    values, slides = samples.values[:, index], rows & samples.label
    # A subsample represents the ground fairly only without the landslide rows that were added to it.
    ground = rows & ~slides if samples.is_subsampled else rows
    classes = classify_factor(samples.factors[index], values[ground], settings)
    units = prepared.study_units.units
    area_m2 = units.area_m2[units.searched] if isinstance(units, RegionUnits) else None
    return classes, frequency_table(
        classes, values[slides], samples.landslides[slides], units.iter_factor_values(index), area_m2
    )


def frequency_tables(prepared: Prepared, study: Study) -> pd.DataFrame:
    """Stack the frequency tables of all factors, using the classes that `study` sets."""
    names = [factor.name for factor in prepared.samples.factors]
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # each table counts the whole grid
        results = pool.map(
            partial(class_frequencies, prepared), names, map(study.settings.screening_of, names)
        )
        tables = [table for _, table in results]
    return pd.concat(tables, keys=names, names=["factor"]).reset_index("factor").reset_index(drop=True)


def screening_choices(factor: Factor, settings: ScreeningSettings) -> dict[str, tuple[str, ...]]:
    """Return the settings that apply to a factor, each with the choices that suit it. No choices means any."""
    if factor.scale == "categorical":
        return {"encoding": ("one_hot", "frequency")}
    methods = (*BREAK_METHODS, "typed", *(["compass"] if factor.scale == "circular" else []))
    detail = {"typed": ["breaks"], "compass": []}.get(classification_method(factor, settings), ["classes"])
    return {"method": methods, **dict.fromkeys(detail, ()), "encoding": ()}


def factor_display_layer(prepared: Prepared, name: str) -> Layer | None:
    """Return a factor as the models see it: by cell, or with each unit's one value all over the unit."""
    units, unit_map = prepared.mapped_units, prepared.study_units.unit_map
    if units is None or unit_map is None:
        return prepared.layers.factors[name] if prepared.layers else None
    index = [factor.name for factor in units.factors].index(name)
    factor, strips = units.factors[index], units.rasterize(lambda values: values[:, index])
    metadata: dict[str, Any] = {"scale": factor.scale, "unit": factor.unit, "classes": factor.classes}
    key = "unit factor", prepared.study.fingerprint_digest(), name
    return cached_layer(*key, grid=units.grid, cache=prepared.study.cache, strips=strips, **metadata)


def with_screening(study: Study, prepared: Prepared, name: str, **changes: Any) -> Study:
    """Return the study with a factor's `[screening]` changed. Settings that give it no classes are refused.

    Typed breaks start from those in use. Emptying them, or choosing the default method, returns to that method.
    """
    factor = next((one for one in prepared.samples.factors if one.name == name), None)
    if factor is None:
        raise InputError(f"Not saved: the factor {name} has meanwhile been removed or switched off.")
    before = study.settings.screening.get(name, ScreeningSettings())
    if changes.get("breaks") == () or changes.get("method", "") is None:
        changes |= {"method": None, "breaks": ()}
    elif changes.get("method") == "typed" and not before.breaks:
        changes = {"breaks": _starting_breaks(prepared, name, before)} | changes
    classify_factor(factor, np.empty(0, np.float32), replace(before, **changes))
    return study.with_screening([name], **changes)


def _starting_breaks(prepared: Prepared, name: str, settings: ScreeningSettings) -> tuple[float, ...]:
    """Return the breaks of a factor's classes as their names round them, or natural ones for a compass."""
    method = "natural_breaks" if settings.method in (None, "compass", "typed") else settings.method
    classes, _ = class_frequencies(prepared, name, replace(settings, method=method))
    return tuple(dict.fromkeys(float(f"{value:.4g}") for value in classes.breaks or (0,)))
