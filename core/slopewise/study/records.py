"""Stored JSON and arrays. Each file carries its format, and a newer or damaged one is refused by name."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from slopewise.errors import InputError
from slopewise.storage.atomic import write_bytes_atomic
from slopewise.versions import FORMAT_VERSION, require_supported_format

RETRAIN_HINT = "Train the run again."


class Record(BaseModel):
    """The base of everything that is kept as JSON."""

    # A field that was renamed in the code keeps its stored key as an alias.
    model_config = ConfigDict(validate_by_name=True, validate_by_alias=True, serialize_by_alias=True)

    format: int = Field(FORMAT_VERSION, le=FORMAT_VERSION)

    def write(self, path: Path, indent: int | None = None) -> None:
        write_bytes_atomic(path, self.model_dump_json(indent=indent).encode())

    @classmethod
    def read(cls, path: Path, remedy: str = RETRAIN_HINT) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            for fault in error.errors():
                if fault["loc"] == ("format",):
                    require_supported_format(fault["input"], _shown(path))
        except OSError:
            pass
        raise _damaged(path, remedy)


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    np.savez_compressed(path, allow_pickle=False, format=FORMAT_VERSION, **arrays)


@contextmanager
def open_arrays(path: Path) -> Iterator[Mapping[str, NDArray[Any]]]:
    """Arrays are unpacked when asked for, so do no more in the block than take them."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
            require_supported_format(saved["format"].item(), _shown(path))
            yield saved
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise _damaged(path, RETRAIN_HINT) from None


def _shown(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _damaged(path: Path, remedy: str) -> InputError:
    return InputError(f"{_shown(path)} is missing or damaged. {remedy}")
