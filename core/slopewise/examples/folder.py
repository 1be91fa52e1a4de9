"""Putting an example in place, whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from slopewise.errors import InputError


@contextmanager
def new_study(folder: Path, settings: dict[str, Any]) -> Iterator[Path]:
    """A scratch folder whose files move to `folder`, beside a study.toml, if the block ends well."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is not an empty folder, and its content would be at risk. Choose a new one."
        )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".writing-") as name:
            yield Path(name)
            folder.mkdir(exist_ok=True)
            for path in Path(name).iterdir():
                path.replace(folder / path.name)
        (folder / "study.toml").write_text(tomli_w.dumps({"format": 1, **settings}), encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"The example could not be written to {folder}: {error}. Choose another folder."
        ) from error
