"""The datasets in a folder, each with a proposal for its use in a study."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from slopewise.errors import InputError
from slopewise.geodata import formats
from slopewise.geodata.archives import is_junk_file
from slopewise.geodata.columns.values import as_numbers, as_texts, match_name
from slopewise.geodata.discover.metadata import DatasetMetadata, DatasetType, preview_dataset
from slopewise.geodata.discover.proposals import (
    dataset_title,
    looks_like_elevation,
    name_suggests,
    propose_role,
)
from slopewise.geodata.read.tables import read_table, sheet_names
from slopewise.geodata.read.vector_file import layer_names, read_vector
from slopewise.geodata.source import Source

_PAPERWORK = ("readme", "license", "licence", "copying")


def discover_datasets(folder: Path, exclude: Path | None = None) -> list[DatasetMetadata]:
    """One entry for each dataset under `folder`, and for each layer or sheet, but none under `exclude`."""
    found = [
        entry
        for path in _main_files(folder)
        if exclude not in path.parents
        for entry in _examine(Source(path))
    ]
    entries = [facts for facts, _ in found]
    entries = _without_twins(entries)
    entries = _with_dem(entries, [heights for _, heights in found])
    entries = _with_inventory(entries)
    return _with_distinct_names(_one_of_each(entries))


def read_dataset_metadata(source: Source) -> DatasetMetadata:
    """The facts of one dataset, wherever it lies. Of a workbook with no sheet named, those of the fullest."""
    return _examine(source, in_parts=False)[0][0]


def column_values(source: Source, column: str) -> list[str]:
    """The different values of a column in order, as the inventory's filter takes them."""
    frame = read_table(source) if source.kind() == "table" else read_vector(source)[0]
    texts = as_texts(frame[match_name(frame.columns, column, source.name)]).dropna().unique()
    return sorted(texts, key=str.casefold if as_numbers(pd.Series(texts)) is None else _as_number)


def _as_number(text: str) -> float:
    return float(pd.to_numeric(text, errors="coerce"))


def _main_files(folder: Path) -> list[Path]:
    """Every file but the side files. A side file whose main file is missing stands in for it."""
    files = [
        path
        for path in sorted(folder.rglob("*"), key=lambda path: str(path).lower())
        if path.is_file()
        and not is_junk_file(path.relative_to(folder))
        and not path.name.lower().startswith(_PAPERWORK)
        and path.suffix.lower() not in (".toml", ".md")
    ]

    def family(path: Path) -> tuple[Path, str]:
        return path.parent, formats.dataset_stem(path.name)

    taken = {family(path) for path in files if not formats.is_sidecar(path.name)}
    orphans = {family(path): path for path in reversed(files) if family(path) not in taken}
    return [path for path in files if not formats.is_sidecar(path.name) or path in orphans.values()]


def _examine(source: Source, in_parts: bool = True) -> tuple[tuple[DatasetMetadata, bool], ...]:
    """The file's datasets, each with whether its values could be heights."""
    try:
        if in_parts and formats.is_sidecar(source.name):
            raise formats.orphan_sidecar_error(source.name)
        return _examine_version(source, source.key(), in_parts)
    except InputError as error:
        return ((_unusable(source, error), False),)


@lru_cache(maxsize=512)
def _examine_version(
    source: Source, version: str, in_parts: bool
) -> tuple[tuple[DatasetMetadata, bool], ...]:
    parts_of = {".gpkg": layer_names, ".xlsx": sheet_names}.get(source.dataset().suffix.lower())
    layers = parts_of(source) if parts_of and in_parts else []
    entries = []
    for part in [replace(source, layer=layer) for layer in layers] if len(layers) > 1 else [source]:
        try:
            seen = preview_dataset(part)
            entries.append((propose_role(seen), looks_like_elevation(seen.values)))
        except InputError as error:
            entries.append((_unusable(part, error), False))
    return tuple(entries)


def _unusable(source: Source, error: InputError) -> DatasetMetadata:
    suffix = source.path.suffix.lower()
    form: DatasetType = (
        "raster"
        if suffix in formats.RASTER_DRIVERS
        else "polygons"
        if suffix in formats.VECTOR_SUFFIXES
        else "table"
    )
    return DatasetMetadata(source, form, summary="Cannot be read", problem=str(error))


def _unused(facts: DatasetMetadata) -> DatasetMetadata:
    return replace(facts, role="unused")


def _without_twins(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """Of one layer saved in two formats, keep the shapes: they are the original, and fit any cell size."""
    best: dict[tuple[str, str], DatasetMetadata] = {}
    for facts in sorted(entries, key=lambda facts: facts.dataset_type in ("raster", "table")):
        best.setdefault((dataset_title(facts.source).casefold(), facts.role), facts)

    def is_twin(facts: DatasetMetadata) -> bool:
        kept = best[dataset_title(facts.source).casefold(), facts.role]
        return kept.source.path.suffix != facts.source.path.suffix

    return [_unused(facts) if is_twin(facts) else facts for facts in entries]


def _with_dem(entries: list[DatasetMetadata], heights: list[bool]) -> list[DatasetMetadata]:
    """When no name says DEM, take the first raster whose values could be heights."""
    if any(facts.role == "dem" for facts in entries):
        return entries
    for facts, could_be in zip(entries, heights, strict=True):
        if (
            could_be
            and (facts.role, facts.kind) == ("factor", "continuous")
            and not name_suggests(facts.name, "derived")
        ):
            return [replace(other, role="dem") if other is facts else other for other in entries]
    return entries


def _with_inventory(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """When no name says landslides, take the one file of points or polygons that has no other evident use."""
    if any(facts.role in ("inventory", "table") for facts in entries):
        return entries
    spare = [
        facts
        for facts in entries
        if (facts.role, facts.kind) == ("factor", "distance")
        and facts.dataset_type != "lines"
        and not name_suggests(facts.name, "water")
    ]
    return [replace(facts, role="inventory") if [facts] == spare else facts for facts in entries]


def _one_of_each(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """A study has one DEM, one inventory and so on, and is made either from layers or from a table."""
    roles = {facts.role for facts in entries}
    has_raster = any(facts.dataset_type == "raster" and facts.role in ("dem", "factor") for facts in entries)
    from_table = "table" in roles and not (has_raster and "inventory" in roles)
    taken, settled = set(), []
    for facts in entries:
        fits = (facts.role == "table") == from_table and facts.role not in taken
        settled.append(facts if fits else _unused(facts))
        if facts.role != "factor":
            taken.add(facts.role)
    return settled


def _with_distinct_names(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    seen, named = Counter[str](), []
    for facts in entries:
        seen[facts.name] += facts.role == "factor"
        repeated = facts.role == "factor" and seen[facts.name] > 1
        named.append(replace(facts, name=f"{facts.name}_{seen[facts.name]}") if repeated else facts)
    return named
