"""Derived files, named by the content they were made from."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

# Raise this when the same inputs would give another derived file.
RECIPE_VERSION = 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` in one step if the block ends well, and vanishes if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)


def digest(*parts: object) -> str:
    """A short name for values whose repr says all about them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Cache:
    """A folder of derived files. Deleting it loses only time."""

    folder: Path

    @classmethod
    def of_user(cls) -> "Cache":
        """The folder that SLOPEWISE_CACHE names, else the user's own cache folder."""
        return cls(Path(os.environ.get("SLOPEWISE_CACHE") or platformdirs.user_cache_dir("slopewise")))

    def path(self, *key: object, suffix: str = ".tif") -> Path:
        """Where the file made from `key` belongs. A cached file's name can be part of a key."""
        return self.folder / f"{digest(RECIPE_VERSION, *key)}{suffix}"

    def file(self, *key: object, make: Callable[[Path], object], suffix: str = ".tif") -> Path:
        """The file made from `key`; `make` writes it if it is not there yet."""
        path = self.path(*key, suffix=suffix)
        if not path.exists():
            try:
                with replacing(path) as scratch:
                    make(scratch)
            except OSError:
                # Another process made it first: a folder, or on Windows an open file, cannot be replaced.
                if not path.exists():
                    raise
        return path
