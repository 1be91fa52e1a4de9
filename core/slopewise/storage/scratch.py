"""Scratch folders, which a lock shows to be in use, and sweeping up those of processes that died."""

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
_UNLOCKED_S = 24 * 3600  # how long a folder that has no lock to ask is taken to be in use
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_PROBE_BYTES = 1 << 20


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder under `parent`, gone after the block. A failure for lack of room is DiskFullError."""
    with translate_disk_full(parent):
        parent.mkdir(parents=True, exist_ok=True)
        remove_stale_scratch(parent)
        outer = Path(tempfile.mkdtemp(dir=parent, prefix=".writing-"))
        work = outer / _WORK
        try:
            with FileLock(outer / _LOCK):
                work.mkdir()  # tells a sweep that the lock has been taken
                try:
                    yield work
                except (CancelledError, DiskFullError):
                    raise
                except Exception:
                    _ask_for_room(work)
                    raise
        finally:
            with suppress(OSError):  # a sweep came first, or will come
                remove_folder(outer)


@contextmanager
def translate_disk_full(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, DiskFullError) or error.errno not in _NO_ROOM:
            raise
        shown = Path(*takewhile(lambda part: not _LEFTOVER.fullmatch(part), folder.parts))
        raise DiskFullError(
            f"The disk is full: nothing more can be written to {shown}. Free some space and try again. "
            "What was saved before is unharmed."
        ) from error


def _ask_for_room(work: Path) -> None:
    """GDAL and SQLite hide why a write failed. Going on with the largest file makes the system say it."""
    try:
        files = filter(Path.is_file, work.rglob("*"))
        with max(files, key=os.path.getsize, default=work / "probe").open("ab") as file:
            file.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise


def remove_folder(folder: Path) -> None:
    """Remove a folder in one step, which needs no room. A sweep finishes what a kill leaves."""
    shutil.rmtree(folder.rename(folder.with_name(f".deleting-{secrets.token_hex(4)}")), ignore_errors=True)


def remove_stale_scratch(parent: Path) -> list[Path]:
    """Remove the scratch folders of dead processes, and return those of living ones."""
    living = []
    for name in filter(_LEFTOVER.fullmatch, os.listdir(parent)):  # noqa: PTH208 (a cache holds many files)
        with suppress(OSError):  # its owner or another sweep has just removed it
            if is_scratch_in_use(parent / name):
                living.append(parent / name)
            else:
                remove_folder(parent / name)
    return living


def is_scratch_in_use(folder: Path) -> bool:
    """Whether a living process holds this scratch folder. A pid could not tell, as pids are reused."""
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
