"""Hashes of values and of files."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from slopewise.errors import InputError


def digest(*parts: object) -> str:
    """Hash values by their repr, which must describe them fully. Use it only for caches: a repr can change."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def canonical_digest(*parts: object) -> str:
    """Hash values that JSON can hold. The result is the same on every system and in every release."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file's bytes. The file is read again only when it has changed."""
    try:
        status = path.stat()
        return _hash_version(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ino))
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}. Check its permissions.") from error


@lru_cache(maxsize=4096)
def _hash_version(path: Path, version: tuple[int, ...]) -> str:
    """Hash a file once for each `version`: its size, modification time and inode.

    Rasters of one grid that were unzipped together share their size and time, so only the inode tells them apart.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
