"""Factors that come ready-made, as columns of a table or of the user's polygons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast

from slopewise.errors import InputError
from slopewise.geodata.factor import MeasurementScale
from slopewise.geodata.inventory.sample_table import SampleTable, merge_duplicate_rows, read_sample_table
from slopewise.geodata.source import Source
from slopewise.study.folder import Study
from slopewise.study.settings.files import FileSettings
from slopewise.study.settings.study import validate_settings
from slopewise.workflow.inputs.draft import Draft, FileAssignment


def read_factor_columns(study: Study, file: FileSettings, model_factors: Sequence[str] = ()) -> SampleTable:
    """The columns that `[[factors]]` entries name, or every usable one if there is no such entry.

    `to_score` are the factors of a trained model. They count even if constant here, and no row needs a label.
    """
    label = None if model_factors else study.settings.label
    if study.settings.table and not (label or model_factors):
        raise InputError(
            f"{study.source(file).name} has no label. Say which of its columns marks the landslides; in the "
            'study file, write label = "its name".'
        )
    listed = [factor for factor in study.settings.factors if not factor.path]
    columns = [factor.column or factor.name for factor in listed]
    scales = {
        column: cast(MeasurementScale, factor.kind)
        for column, factor in zip(columns, listed, strict=True)
        if factor.kind
    }
    table = read_sample_table(study.source(file), label, columns or model_factors or None, scales)
    if label and study.settings.table and study.settings.corrections.merge_repeats:
        table = merge_duplicate_rows(table)
    if not listed:
        return table
    named = (replace(factor, name=entry.name) for factor, entry in zip(table.factors, listed, strict=True))
    return replace(table, factors=tuple(named))


def selected_factor_columns(study: Study, draft: Draft, file: FileAssignment) -> dict[str, str | None]:
    """The factor columns of a drafted table or unit file, with their kinds: as picked, else as they would be read."""
    if entries := file.options.get("factors"):
        return {entry.get("column", entry["name"]): entry.get("kind") for entry in entries}
    if file.role == "units" and any(one.role in ("dem", "factor") for one in draft.files):
        return {}
    source = study.source(validate_settings(FileSettings, file.options_for(FileSettings), file.file_name))
    return dict(
        _usable_columns(source, source.key(), file.options.get("label") if file.role == "table" else None)
    )


@lru_cache(maxsize=16)
def _usable_columns(source: Source, version: str, label: str | None) -> dict[str, str]:
    return {factor.name: factor.scale for factor in read_sample_table(source, label).factors}


def factor_entries_for_columns(
    file: FileAssignment, before: Mapping[str, str | None], used: Sequence[str], classes: Sequence[str]
) -> list[dict[str, Any]]:
    """`[[factors]]` entries for the picked columns. A column that was not picked before is told from its content."""
    earlier = {entry.get("column", entry["name"]): entry for entry in file.options.get("factors") or ()}
    unclassed = {column: "continuous" if kind == "categorical" else kind for column, kind in before.items()}
    return [
        earlier.get(column, {"name": column, "column": column})
        | {"kind": "categorical" if column in classes else unclassed.get(column)}
        for column in used
    ]
