"""Putting an example in place, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slopewise.errors import DiskFullError, InputError
from slopewise.storage.integrity import fsync_path, verify_geotiff
from slopewise.storage.scratch import scratch_folder
from slopewise.study.folder import STUDY_FILE, write_settings
from slopewise.versions import FORMAT_VERSION


@contextmanager
def stage_example_study(folder: Path, settings: dict[str, Any]) -> Iterator[Path]:
    """Yield a scratch folder whose files move to `folder`, with a study.toml, if the block raises nothing."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is not an empty folder, so the example could overwrite files in it. Choose a new folder."
        )
    try:
        with scratch_folder(folder.parent) as scratch:
            yield scratch
            write_settings(scratch / STUDY_FILE, {"format": FORMAT_VERSION, **settings})
            files = sorted(scratch.iterdir(), key=lambda path: path.name == STUDY_FILE)
            for path in files:
                verify_geotiff(path)
            fsync_path(scratch)
            if folder.exists():  # it may be a shell's working folder, so it is filled, the study file last
                for path in files:
                    path.rename(folder / path.name)
            else:
                scratch.rename(folder)
    except DiskFullError:
        raise
    except OSError as error:
        raise InputError(
            f"The example could not be written to {folder}: {error.strerror or error}. Choose another folder."
        ) from error
