"""Checking a study that came from someone else, before anything opens it as the user's own."""

import json
import math
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata import limits
from slopewise.geodata.archives import open_zip
from slopewise.geodata.checks.crs_text import crs_references_file
from slopewise.geodata.checks.rasters import open_validated_raster
from slopewise.geodata.formats import external_reference_error, unreadable_file_error
from slopewise.geodata.grid import Grid
from slopewise.geodata.limits import check_limit
from slopewise.models.registry import MODELS
from slopewise.study.folder import Study
from slopewise.study.runs import reading
from slopewise.workflow.experiments.registry import EXPERIMENTS
from slopewise.workflow.experiments.requests import read_request

_RESULT_SUFFIXES = ".json", ".request", ".toml", ".csv", ".npz", ".safetensors", ".tif"
# GDAL takes any other text for the name of a file or a URL.
_CODE_OR_WKT = re.compile(r"\w+:\w+|[A-Z_]+\[.*\]", re.DOTALL)
_REMEDY = "Ask for a zip made on the Report page."


def validate_record_files(files: list[Path]) -> None:
    """Refuse a TOML or JSON file that is too large, cannot be parsed, or has a CRS that names a file."""
    for file in files:
        check_limit(limits.MAX_RECORD_BYTES, file.stat().st_size, file.name, "bytes", _REMEDY)
        try:
            text = file.read_text("utf-8-sig")
            content = tomllib.loads(text) if file.suffix == ".toml" else json.loads(text)
            if any(map(crs_references_file, _crs_texts(content))):
                raise external_reference_error(file.name)
        except (ValueError, RecursionError) as error:
            raise unreadable_file_error(file.name, "TOML" if file.suffix == ".toml" else "JSON") from error


def _crs_texts(content: Any) -> Iterator[str]:
    """Yield the text of every "crs" key in parsed content, at any depth."""
    if isinstance(content, dict) and isinstance(content.get("crs"), str):
        yield content["crs"]
    if isinstance(content, dict | list):
        for part in content.values() if isinstance(content, dict) else content:
            yield from _crs_texts(part)


def is_file_in_study(study: Study, written: str, start: Path | None = None) -> bool:
    """Return whether a path leads to a file without ever leaving the study's folder.

    The path is relative to `start`, which is by default the study's folder.
    """
    path, windows = start or study.folder, PureWindowsPath(written)
    if windows.anchor or len(written) > 1000 or any(len(part.encode()) > 255 for part in windows.parts):
        return False
    for part in windows.parts:
        path = path.parent if part == ".." else path / part
        if not (path.is_relative_to(study.folder) and path.exists()):
            return False
    return path.is_file()


def validate_imported_runs(study: Study) -> list[reading.Run]:
    """Check the results of an unpacked study, and return its runs.

    Pages trust these files as Slopewise's own, so each has to be what Slopewise writes. Files of other types are
    deleted.
    """
    files = sorted(filter(Path.is_file, (study.results, *study.results.rglob("*"))))
    for file in files:
        if file.suffix not in _RESULT_SUFFIXES:
            file.unlink()  # such as the side files that a GIS leaves, which GDAL would follow
    validate_record_files([file for file in files if file.suffix in (".json", ".request", ".toml")])
    for file in files:
        if file.suffix == ".npz":
            _require_bounded_arrays(file)
        elif file.suffix == ".request":
            _require_known_experiment(file)
    runs = reading.read_runs(study.results)
    for reason in reading.unreadable_runs(study.results).values():
        raise InputError(reason)
    for run in runs:
        if run.model not in MODELS:
            raise InputError(f"The run '{run.name}' is of an unknown model. Upgrade Slopewise.")
        _require_valid_maps(run.folder(study.results), run.grid)
    return runs


def _require_bounded_arrays(file: Path) -> None:
    """Refuse an .npz file that is too large, or whose arrays are not numbers of the size that they state.

    NumPy allocates an array of the stated shape before it reads any of it.
    """
    name, kind = f"{file.parent.name}/{file.name}", "a run's arrays"
    with open_zip(file, kind) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit(limits.MAX_ARRAY_BYTES, size, name, "bytes unpacked", _REMEDY)
        for member in archive.infolist():
            with archive.open(member) as content:
                if np.lib.format.read_magic(content) != (1, 0):
                    raise unreadable_file_error(name, kind)
                shape, _, dtype = np.lib.format.read_array_header_1_0(content)
                if (
                    dtype.kind not in "biuf"
                    or math.prod(shape) * dtype.itemsize != member.file_size - content.tell()
                ):
                    raise unreadable_file_error(name, kind)


def _require_known_experiment(file: Path) -> None:
    """Refuse a request for an unknown experiment, since the name in a request becomes the name of a file."""
    if file.stem not in EXPERIMENTS or read_request(file).name != file.stem:
        raise unreadable_file_error(file.name, "an experiment")


def _require_valid_maps(folder: Path, grid: Grid | None) -> None:
    """Refuse a run whose grid is too large or names a file as its CRS, or whose rasters do not lie on that grid."""
    if grid:
        name = f"The run '{folder.name}'"
        check_limit(limits.MAX_GRID_CELLS, grid.size, name, "cells", _REMEDY)
        check_limit(limits.MAX_GRID_SIDE, max(grid.shape), name, "cells along one side", _REMEDY)
        if grid.crs is not None and not _CODE_OR_WKT.fullmatch(grid.crs):
            raise external_reference_error(name)
    for file in {
        *folder.rglob("*.tif"),
        *([folder / reading.SUSCEPTIBILITY_FILE, folder / reading.ZONES_FILE] if grid else []),
    }:
        name = f"{folder.name}/{file.name}"
        with open_validated_raster(file, "GTiff", name) as dataset:
            if not grid or (dataset.count, dataset.shape, dataset.transform) != (
                1,
                grid.shape,
                grid.transform,
            ):
                raise unreadable_file_error(name, "the run's map")
