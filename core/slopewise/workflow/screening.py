"""Screening a study's factors: the tables of the Factors page and of `slopewise factors`."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.geodata.factor import Factor
from slopewise.geodata.layer import Layer, cached_layer
from slopewise.geodata.outputs import OutputFolder
from slopewise.geodata.writing import export_layer
from slopewise.progress import Event, Reporter, share, silent
from slopewise.screening.classes import BREAKS, Classes, classify, method_of
from slopewise.screening.collinearity import Collinearity
from slopewise.screening.frequency import frequency_table
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.folder import Study, file_name
from slopewise.study.inputs import input_paths
from slopewise.study.results import write_table
from slopewise.units.regions import Regions
from slopewise.workflow.accounts import account_for, account_lines
from slopewise.workflow.layers import Layers, align_layers
from slopewise.workflow.mapping_units import units_of_layers
from slopewise.workflow.preparation import Prepared, prepare


@dataclass(frozen=True)
class Screening:
    """The tables of the factors in use. They describe every fold at once; models learn their own, fold by fold."""

    frequency: pd.DataFrame
    collinearity: pd.DataFrame
    correlations: pd.DataFrame
    notes: tuple[str, ...]


def screen_factors(
    study: Study | Path | str, out: Path | str | None = None, *, report: Reporter = silent
) -> Screening:
    """LPP, LF, tolerance and VIF. With `out`, the tables and every aligned factor are also written there."""
    study = study if isinstance(study, Study) else Study.open(study)
    layers: Layers | None
    if study.settings.has_data:
        prepared = prepare(study, share(report, 0, 0.6))
        report(Event("Screening factors", 0.6))
        layers, notes = prepared.layers, (*prepared.account_lines, *prepared.warnings)
        collinearity, frequency = collinearity_of(prepared), frequency_tables(prepared, study)
    else:
        layers = align_layers(study, share(report, 0, 0.6), to_train=False)
        units = units_of_layers(study, layers, silent).units
        ids, _ = units.background(np.empty(0, np.int64), np.random.default_rng(study.settings.seed))
        collinearity, frequency = Collinearity.of(units.factors, units.values(ids)), pd.DataFrame()
        notes = (
            *account_lines(account_for(study, layers)),
            "The study names no landslides, so there is no table of their frequency.",
        )
    table = collinearity.table(collinearity.names)
    if out is not None:
        rasters = layers.factors if layers else {}
        with OutputFolder(Path(out), input_paths(study)).writing() as new:
            for done, (name, layer) in enumerate(rasters.items()):
                report(Event(f"Writing {name}", 0.7 + 0.3 * done / len(rasters)))
                export_layer(layer, new / "factors" / f"{file_name(name)}.tif")
            if not frequency.empty:
                write_table(new / "frequency.csv", frequency)
            write_table(new / "collinearity.csv", table[["factor", "tolerance", "vif"]])
    flags = [f"{row.factor} is {row.flag}." for row in table.itertuples() if row.flag]
    return Screening(frequency, table, collinearity.correlations(collinearity.names), (*notes, *flags))


def collinearity_of(prepared: Prepared) -> Collinearity:
    return Collinearity.of(prepared.samples.factors, prepared.samples.values[_own_rows(prepared)])


def _own_rows(prepared: Prepared) -> NDArray[np.bool_]:
    """The rows of the study's own survey. A later period or a test inventory may be of other ground."""
    scorable = prepared.samples.scorable
    return ~scorable if prepared.layers and prepared.layers.test else scorable


def class_frequencies(
    prepared: Prepared, name: str, settings: ScreeningSettings
) -> tuple[Classes, pd.DataFrame]:
    """One factor's classes, and its table over every searched unit."""
    samples, own = prepared.samples, _own_rows(prepared)
    index = [factor.name for factor in samples.factors].index(name)
    values, slides = samples.values[:, index], own & samples.label
    # A pool is a fair sample of the ground only without the landslide rows that were added to it.
    ground = own & ~slides if samples.is_pool else own
    classes = classify(samples.factors[index], values[ground], settings)
    units = prepared.built.units
    area_m2 = units.area_m2[units.searched] if isinstance(units, Regions) else None
    return classes, frequency_table(
        classes, values[slides], samples.landslides[slides], units.census(index), area_m2
    )


def frequency_tables(prepared: Prepared, study: Study) -> pd.DataFrame:
    """Every factor's table, one below another, by the classes that `study` sets."""
    names = [factor.name for factor in prepared.samples.factors]
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # each table counts the whole grid
        found = pool.map(partial(class_frequencies, prepared), names, map(study.settings.screening_of, names))
        tables = [table for _, table in found]
    return pd.concat(tables, keys=names, names=["factor"]).reset_index("factor").reset_index(drop=True)


def choices_for(factor: Factor, settings: ScreeningSettings) -> dict[str, tuple[str, ...]]:
    """The settings that apply to a factor, each with the choices that suit it; none listed means any."""
    if factor.scale == "categorical":
        return {"encoding": ("one_hot", "frequency")}
    methods = (*BREAKS, "typed", *(["compass"] if factor.scale == "circular" else []))
    detail = {"typed": ["breaks"], "compass": []}.get(method_of(factor, settings), ["classes"])
    return {"method": methods, **dict.fromkeys(detail, ()), "encoding": ()}


def factor_map(prepared: Prepared, name: str) -> Layer | None:
    """A factor as the models see it: by cell, or with each unit's one value all over the unit."""
    units, unit_map = prepared.mapped, prepared.built.unit_map
    if units is None or unit_map is None:
        return prepared.layers.factors[name] if prepared.layers else None
    index = [factor.name for factor in units.factors].index(name)
    factor, strips = units.factors[index], units.paint(lambda values: values[:, index])
    facts: dict[str, Any] = {"scale": factor.scale, "unit": factor.unit, "classes": factor.classes}
    key = "unit factor", prepared.study.basis(), name
    return cached_layer(*key, grid=units.grid, cache=prepared.study.cache, strips=strips, **facts)
