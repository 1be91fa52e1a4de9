"""The three studies on which the interfaces are timed."""

import shutil
from collections.abc import Callable
from pathlib import Path

import slopewise
from benchmarks.common import REAL_DATA
from benchmarks.scale_studies import grid_study


def _large(folder: Path) -> Path:
    """Write a simulated study of 10M cells."""
    made = grid_study(folder.parent / ".made", 10_000_000)
    return (shutil.copytree(made, folder) / "cells.toml").rename(folder / "study.toml").parent


STUDIES: dict[str, Callable[[Path], Path]] = {
    "valley": lambda folder: slopewise.write_example("valley", folder),
    "balakot": lambda folder: shutil.copytree(REAL_DATA / "balakot", folder),
    "large": _large,
}


def study_folder(home: Path, name: str) -> Path:
    """Return the named study's folder under `home`, writing it unless it is there."""
    return home / name if (home / name).exists() else STUDIES[name](home / name)
