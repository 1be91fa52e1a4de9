"""The cache of derived files, each named by the content that it was made from."""

import os
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from slopewise.errors import InputError
from slopewise.storage.atomic import atomic_write
from slopewise.storage.digests import digest
from slopewise.storage.scratch import remove_folder, remove_stale_scratch, scratch_folder

# Raise this when the same inputs would give another derived file.
CACHE_VERSION = 2

DEFAULT_LIMIT_GB = 20
KEPT_HOURS = 6  # a file that was used this recently is kept, whatever the limit
_ENTRY = re.compile(r"[0-9a-f]{24}(\..*)?")
_GENERATION = ".generation"


@dataclass(frozen=True)
class Cache:
    """A folder of derived files. Deleting it costs only the time to make them again."""

    folder: Path

    @classmethod
    def for_user(cls) -> "Cache":
        """Return the cache in the folder that SLOPEWISE_CACHE names, or else in the user's own cache folder."""
        return cls(Path(os.environ.get("SLOPEWISE_CACHE") or platformdirs.user_cache_dir("slopewise")))

    def path(self, *key: object, suffix: str = ".tif") -> Path:
        """Return where the file made from `key` belongs, and record it as recently used if it exists.

        The file's name identifies its content, so it can be part of another file's key.
        """
        path = self.folder / f"{digest(CACHE_VERSION, *key)}{suffix}"
        with suppress(OSError):
            status, now = path.stat(), time.time_ns()
            if path.is_dir():
                os.utime(path)
            elif status.st_size:
                os.utime(
                    path, ns=(now, status.st_mtime_ns)
                )  # `file_hash` would take a new mtime for a new version
            else:
                path.unlink()  # a power cut can leave an empty file
        return path

    def file(self, *key: object, make: Callable[[Path], object], suffix: str = ".tif") -> Path:
        """Return the path of the file made from `key`, calling `make` to write it if it is not there yet."""
        path = self.path(*key, suffix=suffix)
        if not path.exists():
            try:
                with atomic_write(path) as scratch:
                    make(scratch)
            except OSError:
                # Another process made it first: a folder, or on Windows an open file, cannot be replaced.
                if not path.exists():
                    raise
        return path

    def in_use(self) -> AbstractContextManager[object]:
        """Return a context for long work, during which no process's `trim` removes a file that is asked for."""
        return scratch_folder(self.folder)

    def generation(self) -> str:
        """Return a token that changes when the cache is trimmed or emptied.

        Whatever remembers paths into the cache should include it in its own key.
        """
        path = self.folder / _GENERATION
        if not path.exists():
            with atomic_write(path) as scratch:
                scratch.write_text(secrets.token_hex(8), "ascii")
        return path.read_text("ascii")

    def trim(self, limit_bytes: float | None = None) -> int:
        """Remove the least recently used files until the rest fit, and return the bytes freed.

        The default limit is SLOPEWISE_CACHE_GB. Files that the cache did not name are neither counted nor touched.
        """
        limit_bytes = _limit_bytes() if limit_bytes is None else limit_bytes
        if not self.folder.is_dir():
            return 0
        cutoff = time.time() - 3600 * KEPT_HOURS
        for active_scratch in remove_stale_scratch(self.folder):
            with suppress(OSError):
                cutoff = min(cutoff, active_scratch.stat().st_mtime)
        # Files of one key, such as a unit map and its table, stay or go together.
        entries, sizes, used = defaultdict(list), defaultdict[str, int](int), defaultdict[str, float](float)
        for path in self.folder.iterdir():
            if _ENTRY.fullmatch(path.name):
                with suppress(OSError):
                    key = path.name[:24]
                    used[key] = max(used[key], _last_use(path))
                    sizes[key] += sum(
                        file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()
                    )
                    entries[key].append(path)
        excess, freed = sum(sizes.values()) - limit_bytes, 0
        for key in sorted(entries, key=used.__getitem__):
            with suppress(OSError):  # gone already, or on Windows open
                if freed < excess and max(map(_last_use, entries[key])) < cutoff:
                    for path in entries[key]:
                        (remove_folder if path.is_dir() else Path.unlink)(path)
                    freed += sizes[key]
        if freed:
            (self.folder / _GENERATION).unlink(missing_ok=True)
        return freed


def _last_use(path: Path) -> float:
    """Return when an entry was last used. A folder's is its modification time, as listing it counts as an access."""
    status = path.stat()
    return status.st_mtime if path.is_dir() else max(status.st_atime, status.st_mtime)


def _limit_bytes() -> float:
    """Return the size limit that SLOPEWISE_CACHE_GB sets, in bytes."""
    text = os.environ.get("SLOPEWISE_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise InputError(
            f"SLOPEWISE_CACHE_GB cannot be '{text}'. Set it to a number of gigabytes, such as 20."
        )
    return float(text) * 1e9
