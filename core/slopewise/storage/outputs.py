"""Writing results into a folder of the user's, where only what Slopewise itself wrote may be replaced.

Each file that is written leaves an empty marker in the hidden folder `.slopewise`, named by digests of the file's
name and content. Markers need no lock, move with the folder, and are made before the file takes its place.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from slopewise.errors import InputError
from slopewise.storage.digests import canonical_digest, file_hash
from slopewise.storage.integrity import fsync_path
from slopewise.storage.scratch import scratch_folder

MARKER_FOLDER = ".slopewise"
# A GIS leaves pyramids and statistics beside a raster, and would show them in place of a new one's.
GIS_CACHE_SUFFIXES = ".ovr", ".aux.xml"
_SQLITE_HEADER_BYTES = 100


@dataclass(frozen=True)
class OutputFolder:
    """A folder of results, in which only files that Slopewise wrote and nobody has changed may be replaced.

    Every writer goes through it, and names files by their path inside the folder. `inputs` are never replaced,
    whoever wrote them. `is_unmarked_output` recognises Slopewise's own files among those that have no marker.
    """

    path: Path
    inputs: Collection[Path] = ()
    is_unmarked_output: Callable[[Path], bool] = lambda file: False

    def is_generated(self, name: Path | str) -> bool:
        """Return whether a file is there exactly as Slopewise wrote it."""
        file, markers = self.path / name, self._markers(name)
        if file.is_symlink() or not file.is_file() or _has_waiting_edits(file):
            return False
        return self._marker(name, file) in markers if markers else self.is_unmarked_output(file)

    def require_replaceable(self, *names: Path | str) -> None:
        """Refuse if writing these files would destroy anything of the user's. Call it before long work."""
        for name in names:
            file = self.path / name
            for folder in file.parents:
                if os.path.lexists(folder) and not folder.is_dir():
                    raise InputError(f"{folder} is a file, where a folder is needed. Choose another folder.")
            if not os.path.lexists(file):
                continue
            if file.exists() and any(path.exists() and file.samefile(path) for path in self.inputs):
                raise InputError(
                    f"{file} is an input of the study, and would be overwritten. Choose another folder."
                )
            if not self.is_generated(name):
                why = "has been changed since Slopewise wrote it" if self._markers(name) else "is in the way"
                raise InputError(
                    f"{file} {why}, and would be overwritten. Move, rename or delete it, or choose another folder."
                )
            try:
                file.rename(file)  # which Windows refuses while the file is open
            except PermissionError as error:
                raise InputError(f"{file} is open in another program. Close it and try again.") from error

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield a scratch folder whose files all move here if the block succeeds and none of them is refused.

        The old files are all removed first, so a killed process never leaves a mix of old and new. A file that is
        already there with the same bytes is left alone.
        """
        self.require_replaceable(f"{MARKER_FOLDER}/any")
        with scratch_folder(self.path) as scratch:
            yield scratch
            written = sorted(file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file())
            changed = [name for name in written if not _has_same_bytes(self.path / name, scratch / name)]
            self.require_replaceable(*changed)
            fsync_path(scratch)
            for name in written:
                self.mark_generated(name, scratch / name)
            for name in changed:
                self._unlink(name)
            for name in changed:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).replace(self.path / name)
            for name in written:
                for marker in set(self._markers(name)) - {self._marker(name, self.path / name)}:
                    marker.unlink(missing_ok=True)

    def mark_generated(self, name: Path | str, content: Path | None = None) -> None:
        """Record a file as Slopewise's own, with the bytes that it has or that `content` is about to give it."""
        marker = self._marker(name, content or self.path / name)
        marker.parent.mkdir(exist_ok=True)
        marker.touch()

    def remove(self, name: Path | str) -> None:
        """Delete a file if it is Slopewise's own, and leave it otherwise."""
        with suppress(InputError):
            self.require_replaceable(name)
            self._unlink(name)
            for marker in self._markers(name):
                marker.unlink(missing_ok=True)

    def _unlink(self, name: Path | str) -> None:
        """Delete a file, with the pyramids and statistics that a GIS has left beside it."""
        if (self.path / name).exists():
            for ending in ("", *GIS_CACHE_SUFFIXES):
                (self.path / f"{name}{ending}").unlink(missing_ok=True)

    def _marker(self, name: Path | str, content: Path) -> Path:
        """Return the path of the marker for a file of this name with the bytes of `content`."""
        return self.path / MARKER_FOLDER / f"{_name_digest(name)}-{_content_digest(content)[:32]}"

    def _markers(self, name: Path | str) -> list[Path]:
        """List the markers that exist for a file of this name, whatever its content."""
        return list((self.path / MARKER_FOLDER).glob(f"{_name_digest(name)}-*"))


def _name_digest(name: Path | str) -> str:
    return canonical_digest(Path(name).as_posix())[:12]


def _content_digest(file: Path) -> str:
    """Hash a file. A GeoPackage's header is left out, since a GIS rewrites it without changing any data."""
    if file.suffix != ".gpkg":
        return file_hash(file)
    with file.open("rb") as content:
        content.seek(_SQLITE_HEADER_BYTES)
        return hashlib.file_digest(content, "sha256").hexdigest()


def _has_waiting_edits(file: Path) -> bool:
    """Return whether a GIS has saved changes to a GeoPackage that are still in its write-ahead log."""
    log = file.with_name(f"{file.name}-wal")
    return log.is_file() and log.stat().st_size > 0


def _has_same_bytes(old: Path, new: Path) -> bool:
    return old.is_file() and old.stat().st_size == new.stat().st_size and file_hash(old) == file_hash(new)
