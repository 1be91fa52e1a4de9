"""The tables of an export, which the report prints and the workbook holds in full."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import pandas as pd

from slopewise.display.columns import COLUMNS
from slopewise.display.map_columns import MAP_COLUMNS
from slopewise.display.names import factor_title, factor_titles, held_out_titles, humanize, run_name_title
from slopewise.geodata.writing import to_xlsx_bytes
from slopewise.report.data import ReportData, ReportMapData
from slopewise.text import format_number
from slopewise.workflow.runs import comparison
from slopewise.workflow.scenarios.tables import compare_scenarios

# A report cannot explain a heading on hover, so some are spelt out.
_SPELT_OUT = {
    "held out": ("Run or baseline", None),
    "lpp": ("LPP %", "%.1f"),
    "sup": ("SUP %", "%.1f"),
    "flag": ("Finding", None),
    "loss": ("Loss of capture", "%.3f"),
    "low": ("Lowest fold", "%.3f"),
    "high": ("Highest fold", "%.3f"),
    "rank": ("Rank", "%.0f"),
    "unit": ("Unit", "%.0f"),
    "bytes": ("Bytes", "localized"),
    "sha256": ("SHA-256", None),
    "coverage": ("Covers %", "%.0f"),
}
_COLUMNS = {name: column[:2] for name, column in (COLUMNS | MAP_COLUMNS).items()} | _SPELT_OUT


def _format_spec(column: str) -> str:
    """Return a column's number format as `format` takes it, with no negative zero.

    >>> _format_spec("change_km2"), _format_spec("units"), _format_spec("f1")
    ('+z,.2f', ',.0f', 'z.3f')
    """
    style = _COLUMNS.get(column, ("", None))[1] or "%.3f"
    return ",.0f" if style == "localized" else re.sub(r"%(\+?)", r"\1z", style)


@dataclass(frozen=True)
class ReportTable:
    """A table of the report. `title` also names its sheet in the workbook."""

    title: str
    frame: pd.DataFrame

    @property
    def headings(self) -> list[str]:
        return [_COLUMNS[name][0] if name in _COLUMNS else humanize(name) for name in self.frame]

    @property
    def is_number(self) -> list[bool]:
        """Whether each column holds numbers."""
        return [dtype.kind in "fiu" for dtype in self.frame.dtypes]

    def rows(self) -> Iterator[list[str]]:
        """Yield the rows as printed text. A missing value is blank."""
        formats: list[Callable[[Any], str]] = [
            partial(format_number, spec=_format_spec(name)) if is_number else str
            for name, is_number in zip(self.frame, self.is_number, strict=True)
        ]
        for row in self.frame.itertuples(index=False):
            yield ["" if pd.isna(cell) else show(cell) for cell, show in zip(row, formats, strict=True)]

    def head(self, count: int) -> "ReportTable":
        return ReportTable(self.title, self.frame.head(count))

    def without(self, *columns: str) -> "ReportTable":
        return ReportTable(self.title, self.frame.drop(columns=list(columns), errors="ignore"))

    def split(self, column: str) -> dict[str, "ReportTable"]:
        """Split the table into one for each value of a column."""
        groups = self.frame.groupby(column, sort=False)
        return {str(name): ReportTable(str(name), group.drop(columns=column)) for name, group in groups}


def build_report_tables(data: ReportData) -> dict[str, ReportTable]:
    """Build the tables that apply to the study, keyed by the names that the templates use."""
    runs, run, screening = data.runs, data.run, data.screening
    tables = _map_tables(data, data.map_data) if data.map_data else {}
    held_out = comparison.held_out_table(runs).assign(**{"held out": held_out_titles(runs)})
    tables["held_out"] = ReportTable("Held-out scores", held_out)
    for part, title in (("test", "Held out"), ("train", "Training fit")):
        metrics = comparison.split_metrics_table(runs, part).drop(columns=["seconds", "rank_score"])
        tables[part] = ReportTable(title, _with_run_titles(metrics, "run"))
        intervals = comparison.split_metrics_table(runs, part, intervals=True)
        tables[f"{part}_intervals"] = ReportTable(
            f"{title}, 95% intervals", _with_run_titles(intervals, "run")
        )
    if len(run.periods) > 1:
        tables["periods"] = ReportTable("Periods", pd.DataFrame(map(asdict, run.periods)))
    units = {one.name: f" ({one.unit})" for one in data.prepared.samples.factors if one.unit}
    for name, title, frame in (
        ("importance", "Importance", pd.DataFrame(map(asdict, data.explanation.importances))),
        ("frequency", "Factor classes", screening.frequency),
        ("collinearity", "Collinearity", screening.collinearity),
    ):
        titled = factor_titles(frame["factor"])
        titles = [titled[one] + units.get(one, "") * (name == "frequency") for one in frame["factor"]]
        tables[name] = ReportTable(title, frame.assign(factor=titles))
    input_log = [
        (factor_title(one.title), one.file, 100 * one.coverage if one.coverage else None, " ".join(one.notes))
        for one in data.prepared.input_log
    ]
    inputs = pd.DataFrame(input_log, columns=["input", "file", "coverage", "what_was_done"])
    tables["data"] = ReportTable("Data", inputs.astype({"coverage": float}))
    tables["inputs"] = ReportTable("Input files", pd.DataFrame(map(dict, data.provenance.inputs)))
    versions = pd.DataFrame(data.provenance.versions.items(), columns=["software", "version"])
    return tables | {"versions": ReportTable("Versions", versions)}


def build_workbook(data: ReportData, tables: dict[str, ReportTable]) -> bytes:
    """Return an Excel workbook of the unrounded tables, after a sheet with the run's details, warnings and notes."""
    settings, run, map_data = data.study.settings, data.run, data.map_data
    about = [
        ("Study", settings.name),
        ("Run", run_name_title(run.name)),
        ("Trained", f"{run.finished:%Y-%m-%d %H:%M} UTC"),
        ("Trigger", settings.trigger),
        ("Data", settings.credit),
        *(("Warning", warning) for warning in data.warnings),
        *(("Note", note) for note in (*(map_data.zones.notes if map_data else ()), *data.notes)),
    ]
    sheets = {table.title: table.frame.set_axis(table.headings, axis=1) for table in tables.values()}
    return to_xlsx_bytes({"About": pd.DataFrame(about, columns=["About", "Text"]).dropna()} | sheets)


def _map_tables(data: ReportData, map_data: ReportMapData) -> dict[str, ReportTable]:
    tables, exposure = {"zones": ReportTable("Zones", map_data.zones.table)}, map_data.exposure
    if exposure:
        tables["exposure"] = ReportTable("Exposure by zone", exposure.by_zone)
    if map_data.mask_exposure is not None and len(map_data.mask_exposure):
        tables["beside_zones"] = ReportTable("Exposure beside the zones", map_data.mask_exposure)
    if exposure and len(exposure.by_district):
        tables["districts"] = ReportTable("Exposure by district", exposure.district_totals)
        tables["district_zones"] = ReportTable("Exposure by district and zone", exposure.by_district)
    if map_data.most_exposed is not None and len(map_data.most_exposed):
        tables["most_exposed"] = ReportTable("Most exposed places", map_data.most_exposed)
    if map_data.scenario_results:
        tables["scenarios"] = ReportTable(
            "Scenarios", compare_scenarios(data.study, map_data.scenario_results)
        )
    units = {
        one.scenario.name: one.changed_units for one in map_data.scenario_results if len(one.changed_units)
    }
    if units:
        listed = pd.concat(units, names=["scenario"]).reset_index("scenario").reset_index(drop=True)
        tables["scenario_units"] = ReportTable("Units that scenarios change", listed)
    return tables


def _with_run_titles(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    return frame.assign(**{column: frame[column].map(run_name_title)})
