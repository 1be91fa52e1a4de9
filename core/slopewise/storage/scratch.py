"""Scratch folders, which hold a lock while in use, and the removal of those that dead processes left."""

import errno
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock

from slopewise.errors import CancelledError, DiskFullError

_LOCK, _WORK = "lock", "work"
_LEFTOVER = re.compile(r"\.(writing|deleting)-\w{8}")
_UNLOCKED_S = 24 * 3600  # how long a folder that has no lock file is assumed to be in use
_DISK_FULL_CODES = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_PROBE_BYTES = 1 << 20


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty folder under `parent`, and remove it after the block.

    A failure in the block for lack of disk space is raised as DiskFullError.
    """
    with translate_disk_full(parent):
        parent.mkdir(parents=True, exist_ok=True)
        remove_stale_scratch(parent)
        outer = Path(tempfile.mkdtemp(dir=parent, prefix=".writing-"))
        work = outer / _WORK
        try:
            with FileLock(outer / _LOCK):
                work.mkdir()  # tells `remove_stale_scratch` that the lock has been taken
                try:
                    yield work
                except (CancelledError, DiskFullError):
                    raise
                except Exception:
                    _probe_disk_space(work)
                    raise
        finally:
            with suppress(OSError):  # `remove_stale_scratch` has removed it already, or will
                remove_folder(outer)


@contextmanager
def translate_disk_full(folder: Path) -> Iterator[None]:
    """Raise DiskFullError, naming `folder`, in place of an OSError that says there is no space left."""
    try:
        yield
    except OSError as error:
        if isinstance(error, DiskFullError) or error.errno not in _DISK_FULL_CODES:
            raise
        shown = Path(*takewhile(lambda part: not _LEFTOVER.fullmatch(part), folder.parts))
        raise DiskFullError(
            f"The disk is full: nothing more can be written to {shown}. Free some space and try again. "
            "What was saved before is unharmed."
        ) from error


def _probe_disk_space(work: Path) -> None:
    """Raise the system's own error if the disk is full, by appending to the largest file in `work`.

    GDAL and SQLite do not say why a write failed.
    """
    try:
        files = filter(Path.is_file, work.rglob("*"))
        with max(files, key=os.path.getsize, default=work / "probe").open("ab") as file:
            file.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        if error.errno in _DISK_FULL_CODES:
            raise


def remove_folder(folder: Path) -> None:
    """Remove a folder atomically, by renaming it first, which needs no disk space.

    If the process is killed while deleting, `remove_stale_scratch` finishes the work.
    """
    shutil.rmtree(folder.rename(folder.with_name(f".deleting-{secrets.token_hex(4)}")), ignore_errors=True)


def remove_stale_scratch(parent: Path) -> list[Path]:
    """Remove the scratch folders of dead processes under `parent`, and return those that are still in use."""
    in_use = []
    for name in filter(_LEFTOVER.fullmatch, os.listdir(parent)):  # noqa: PTH208 (a cache holds many files)
        with suppress(OSError):  # its owner or another process has just removed it
            if is_scratch_in_use(parent / name):
                in_use.append(parent / name)
            else:
                remove_folder(parent / name)
    return in_use


def is_scratch_in_use(folder: Path) -> bool:
    """Return whether a running process holds this scratch folder's lock. A pid could not tell: pids are reused."""
    if folder.name.startswith(".deleting-"):
        return False
    try:
        if not ((folder / _WORK).is_dir() and (folder / _LOCK).is_file()):
            return time.time() - folder.stat().st_mtime < _UNLOCKED_S
        with FileLock(folder / _LOCK, blocking=False):
            return False
    except FileNotFoundError:
        return False
    except OSError:  # a time-out, or another account's lock
        return True
