"""Listing the datasets in a folder, each with a proposal for its role in a study."""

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

_DOCUMENTATION_NAMES = ("readme", "license", "licence", "copying")
# The formats that can hold several datasets in one file, each with the function that names them.
_LAYER_LISTERS = {".gpkg": layer_names, ".xlsx": sheet_names}


def discover_datasets(folder: Path, exclude: Path | None = None) -> list[DatasetMetadata]:
    """Describe each dataset under `folder`, and propose roles that together make one study.

    Each layer of a GeoPackage and each sheet of a workbook is a dataset. Files under `exclude` are skipped.
    """
    inspected = [
        entry
        for path in _main_files(folder)
        if exclude not in path.parents
        for entry in _inspect(Source(path))
    ]
    entries = [metadata for metadata, _ in inspected]
    entries = _without_duplicates(entries)
    entries = _with_dem(entries, [could_be_dems for _, could_be_dems in inspected])
    entries = _with_inventory(entries)
    return _with_distinct_names(_with_unique_roles(entries))


def read_dataset_metadata(source: Source) -> DatasetMetadata:
    """Describe one dataset, wherever it lies. Of a workbook with no sheet named, describe the largest sheet."""
    return _inspect(source, split_layers=False)[0][0]


def column_values(source: Source, column: str) -> list[str]:
    """List the distinct values of a column in their natural order, spelt as the inventory's filter takes them."""
    frame = read_table(source) if source.kind() == "table" else read_vector(source)[0]
    texts = as_texts(frame[match_name(frame.columns, column, source.name)]).dropna().unique()
    return sorted(texts, key=str.casefold if as_numbers(pd.Series(texts)) is None else _as_number)


def _as_number(text: str) -> float:
    return float(pd.to_numeric(text, errors="coerce"))


def _main_files(folder: Path) -> list[Path]:
    """List every file except sidecars, junk and documentation. A sidecar stands in for a missing main file."""
    files = [
        path
        for path in sorted(folder.rglob("*"), key=lambda path: str(path).lower())
        if path.is_file()
        and not is_junk_file(path.relative_to(folder))
        and not path.name.lower().startswith(_DOCUMENTATION_NAMES)
        and path.suffix.lower() not in (".toml", ".md")
    ]

    def dataset_id(path: Path) -> tuple[Path, str]:
        return path.parent, formats.dataset_stem(path.name)

    taken = {dataset_id(path) for path in files if not formats.is_sidecar(path.name)}
    orphans = {dataset_id(path): path for path in reversed(files) if dataset_id(path) not in taken}
    return [path for path in files if not formats.is_sidecar(path.name) or path in orphans.values()]


def _inspect(source: Source, split_layers: bool = True) -> tuple[tuple[DatasetMetadata, bool], ...]:
    """Return the metadata of each dataset in a file, paired with whether its values could be elevations."""
    try:
        if split_layers and formats.is_sidecar(source.name):
            raise formats.orphan_sidecar_error(source.name)
        return _inspect_version(source, source.key(), split_layers)
    except InputError as error:
        return ((_unreadable(source, error), False),)


@lru_cache(maxsize=512)
def _inspect_version(
    source: Source, version: str, split_layers: bool
) -> tuple[tuple[DatasetMetadata, bool], ...]:
    """Do the work of `_inspect`, once for each `version` of the content."""
    list_layers = _LAYER_LISTERS.get(source.dataset().suffix.lower())
    layers = list_layers(source) if list_layers and split_layers else []
    entries = []
    for part in [replace(source, layer=layer) for layer in layers] if len(layers) > 1 else [source]:
        try:
            preview = preview_dataset(part)
            entries.append((propose_role(preview), looks_like_elevation(preview.values)))
        except InputError as error:
            entries.append((_unreadable(part, error), False))
    return tuple(entries)


def _unreadable(source: Source, error: InputError) -> DatasetMetadata:
    """Return the entry for a file that cannot be read, with the type that its suffix suggests."""
    suffix = source.path.suffix.lower()
    dataset_type: DatasetType = (
        "raster"
        if suffix in formats.RASTER_DRIVERS
        else "polygons"
        if suffix in formats.VECTOR_SUFFIXES
        else "table"
    )
    return DatasetMetadata(source, dataset_type, summary="Cannot be read", problem=str(error))


def _unused(metadata: DatasetMetadata) -> DatasetMetadata:
    return replace(metadata, role="unused")


def _without_duplicates(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """Keep the vector file of a layer that was saved in two formats: it is the original, and fits any cell size."""
    best: dict[tuple[str, str], DatasetMetadata] = {}
    for metadata in sorted(entries, key=lambda metadata: metadata.dataset_type in ("raster", "table")):
        best.setdefault((dataset_title(metadata.source).casefold(), metadata.role), metadata)

    def is_duplicate(metadata: DatasetMetadata) -> bool:
        kept = best[dataset_title(metadata.source).casefold(), metadata.role]
        return kept.source.path.suffix != metadata.source.path.suffix

    return [_unused(metadata) if is_duplicate(metadata) else metadata for metadata in entries]


def _with_dem(entries: list[DatasetMetadata], could_be_dems: list[bool]) -> list[DatasetMetadata]:
    """If no name suggests a DEM, propose the first raster whose values could be elevations."""
    if any(metadata.role == "dem" for metadata in entries):
        return entries
    for metadata, could_be_dem in zip(entries, could_be_dems, strict=True):
        if (
            could_be_dem
            and (metadata.role, metadata.kind) == ("factor", "continuous")
            and not name_suggests(metadata.name, "derived")
        ):
            return [replace(other, role="dem") if other is metadata else other for other in entries]
    return entries


def _with_inventory(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """If no name suggests landslides, propose the only file of points or polygons that has no other evident use."""
    if any(metadata.role in ("inventory", "table") for metadata in entries):
        return entries
    candidates = [
        metadata
        for metadata in entries
        if (metadata.role, metadata.kind) == ("factor", "distance")
        and metadata.dataset_type != "lines"
        and not name_suggests(metadata.name, "water")
    ]
    return [
        replace(metadata, role="inventory") if [metadata] == candidates else metadata for metadata in entries
    ]


def _with_unique_roles(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """Keep the first DEM, the first inventory and so on, and mark the others as unused.

    A study is made either from layers or from a table of samples, so only one of the two kinds is kept.
    """
    roles = {metadata.role for metadata in entries}
    has_raster = any(
        metadata.dataset_type == "raster" and metadata.role in ("dem", "factor") for metadata in entries
    )
    from_table = "table" in roles and not (has_raster and "inventory" in roles)
    taken, settled = set(), []
    for metadata in entries:
        fits = (metadata.role == "table") == from_table and metadata.role not in taken
        settled.append(metadata if fits else _unused(metadata))
        if metadata.role != "factor":
            taken.add(metadata.role)
    return settled


def _with_distinct_names(entries: list[DatasetMetadata]) -> list[DatasetMetadata]:
    """Add a number to the name of each factor that repeats an earlier one."""
    seen, named = Counter[str](), []
    for metadata in entries:
        seen[metadata.name] += metadata.role == "factor"
        repeated = metadata.role == "factor" and seen[metadata.name] > 1
        named.append(
            replace(metadata, name=f"{metadata.name}_{seen[metadata.name]}") if repeated else metadata
        )
    return named
