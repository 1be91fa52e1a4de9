"""Stored JSON and arrays. Each file states its format, and a newer or damaged one is refused with its name."""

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
    """The base class of everything that is stored as JSON."""

    # A field that was renamed in the code keeps its stored key as an alias.
    model_config = ConfigDict(validate_by_name=True, validate_by_alias=True, serialize_by_alias=True)

    format: int = Field(FORMAT_VERSION, le=FORMAT_VERSION)

    def write(self, path: Path, indent: int | None = None) -> None:
        """Write the record to a file atomically."""
        write_bytes_atomic(path, self.model_dump_json(indent=indent).encode())

    @classmethod
    def read(cls, path: Path, remedy: str = RETRAIN_HINT) -> Self:
        """Read a record. If the file is missing or damaged, raise an `InputError` that ends with `remedy`."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            for fault in error.errors():
                if fault["loc"] == ("format",):
                    require_supported_format(fault["input"], _display_name(path))
        except OSError:
            pass
        raise _damaged_file_error(path, remedy)


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Write named arrays to a compressed .npz file, together with the version of the format."""
    np.savez_compressed(path, allow_pickle=False, format=FORMAT_VERSION, **arrays)


@contextmanager
def open_arrays(path: Path) -> Iterator[Mapping[str, NDArray[Any]]]:
    """Open the arrays that `save_arrays` wrote.

    They are decompressed on access. Do nothing else in the block, since its errors are reported as a damaged
    file.
    """
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
            require_supported_format(saved["format"].item(), _display_name(path))
            yield saved
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise _damaged_file_error(path, RETRAIN_HINT) from None


def _display_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _damaged_file_error(path: Path, remedy: str) -> InputError:
    return InputError(f"{_display_name(path)} is missing or damaged. {remedy}")
