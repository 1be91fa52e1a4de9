"""Choosing which columns of a drafted table or unit file serve as factors."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from slopewise.geodata.inventory.sample_table import read_sample_table
from slopewise.geodata.source import Source
from slopewise.study.folder import Study
from slopewise.study.settings.files import FileSettings
from slopewise.study.settings.study import validate_settings
from slopewise.workflow.inputs.draft import Draft, FileAssignment


def selected_factor_columns(study: Study, draft: Draft, file: FileAssignment) -> dict[str, str | None]:
    """Return the factor columns of a drafted table or unit file, each with its kind.

    These are the user's selection if there is one, and otherwise the columns that would be read by default.
    """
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
    """Return the scale of each column that is read by default. `version` only keys the cache to the file's content."""
    return {factor.name: factor.scale for factor in read_sample_table(source, label).factors}


def factor_entries_for_columns(
    file: FileAssignment, before: Mapping[str, str | None], used: Sequence[str], classes: Sequence[str]
) -> list[dict[str, Any]]:
    """Build the `[[factors]]` entries for the `used` columns, of which `classes` are categorical.

    `before` is the earlier selection. A column that it lacks gets no kind, which is then inferred from its content.
    """
    earlier = {entry.get("column", entry["name"]): entry for entry in file.options.get("factors") or ()}
    unclassed = {column: "continuous" if kind == "categorical" else kind for column, kind in before.items()}
    return [
        earlier.get(column, {"name": column, "column": column})
        | {"kind": "categorical" if column in classes else unclassed.get(column)}
        for column in used
    ]
