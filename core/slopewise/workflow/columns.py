"""Factors that come ready-made, as columns of a table or of the user's polygons."""

from dataclasses import replace
from typing import cast

from slopewise.geodata.factor import Scale
from slopewise.geodata.samples import SampleTable, read_samples
from slopewise.study.files import FileSettings
from slopewise.study.folder import Study


def read_columns(study: Study, file: FileSettings) -> SampleTable:
    """The columns that `[[factors]]` entries name, or every usable one if there is no such entry."""
    listed = [factor for factor in study.settings.factors if not factor.path]
    columns = [factor.column or factor.name for factor in listed]
    scales = {
        column: cast(Scale, factor.kind)
        for column, factor in zip(columns, listed, strict=True)
        if factor.kind
    }
    label = study.settings.label if study.settings.table else None
    table = read_samples(study.source(file), label, columns or None, scales)
    if not listed:
        return table
    named = (replace(factor, name=entry.name) for factor, entry in zip(table.factors, listed, strict=True))
    return replace(table, factors=tuple(named))
