"""Hashes of values and of files."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from slopewise.errors import InputError


def digest(*parts: object) -> str:
    """A short name for values whose repr says all about them. It may change with the code, so it is for caches."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def canonical_digest(*parts: object) -> str:
    """A short name for values that JSON can hold. It is the same on every system and in every release."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def file_hash(path: Path) -> str:
    try:
        status = path.stat()
        return _hash_version(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ino))
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}. Check its permissions.") from error


@lru_cache(maxsize=4096)
def _hash_version(path: Path, version: tuple[int, ...]) -> str:
    """Rasters of one grid that were unzipped together share their size and time, but not their inode."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
