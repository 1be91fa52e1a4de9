"""Unpacking zip files safely."""

import io
import os
import re
import shutil
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from slopewise.errors import DiskFullError, InputError
from slopewise.geodata.formats import ZIP_SUFFIXES, unreadable_file_error
from slopewise.geodata.limits import MAX_ZIP_BYTES, MAX_ZIP_DEPTH, MAX_ZIP_MEMBERS, check_limit, check_quota
from slopewise.storage.scratch import scratch_folder

_ZIP_LESS_HINT = "Zip only the files of the study."
_END_RECORD = struct.Struct("<10xH10x")  # holds the number of members
_MAX_DIRECTORY_BYTES = 1000 * MAX_ZIP_MEMBERS
# Windows refuses these, and GDAL reads some of them as syntax.
UNSAFE_NAME = re.compile(r'[:<>"|?*\x00-\x1f]')


def is_junk_file(path: PurePosixPath | Path) -> bool:
    """Return whether a relative path is hidden, or is one of the extras that macOS and Windows leave in folders."""
    return any(part.startswith(".") or part.lower() in ("__macosx", "thumbs.db") for part in path.parts)


class _BoundedDirectoryFile(io.FileIO):
    """A zip file on disk that refuses large reads until its members have been listed.

    zipfile loads the whole directory in one read before the members can be counted, and a vast one exhausts memory.
    """

    is_listed = False

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.is_listed and size and size > _MAX_DIRECTORY_BYTES:
            name = Path(str(self.name)).name
            raise InputError(f"{name} lists over {MAX_ZIP_MEMBERS:,} files. {_ZIP_LESS_HINT}")
        return super().read(size)


@contextmanager
def open_zip(path: Path, kind: str = "a zip file") -> Iterator[zipfile.ZipFile]:
    """Open a zip whose stated sizes are within the limits, and raise any failure to read it as an InputError.

    Read its members in pieces of a known size, since `read()` inflates a member before it compares the stated size.
    `kind` says in the message what the file should have been.
    """
    try:
        with _BoundedDirectoryFile(path) as file, zipfile.ZipFile(file) as archive:
            members, file.is_listed = archive.infolist(), True
            check_limit(MAX_ZIP_MEMBERS, len(members), path.name, "files", _ZIP_LESS_HINT)
            check_limit(MAX_ZIP_BYTES, _unpacked_size(members), path.name, "bytes unpacked", _ZIP_LESS_HINT)
            if _stated_member_count(file) not in (len(members), 0xFFFF):
                raise zipfile.BadZipFile("The list of members is damaged.")
            if any(member.flag_bits & 1 for member in members):
                raise InputError(f"{path.name} is protected by a password. Save it again without one.")
            # zipfile unpacks bzip2 and LZMA with no bound on memory.
            if any(
                member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members
            ):
                raise InputError(
                    f"{path.name} uses an unusual compression method. Zip it again with the standard one, Deflate."
                )
            yield archive
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, ValueError) as error:
        raise unreadable_file_error(path.name, kind) from error
    except DiskFullError:
        raise
    except OSError as error:
        raise InputError(f"{path.name} could not be unpacked: {error.strerror or error}.") from error


def _stated_member_count(file: io.FileIO) -> int:
    """Return the number of members that the zip's end record states.

    zipfile never compares it, so one flipped bit in the directory can hide the remaining files without an error.
    """
    file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 17)))
    tail = file.read()
    return int(_END_RECORD.unpack_from(tail, tail.rindex(b"PK\5\6"))[0])


def _unpacked_size(members: Iterable[zipfile.ZipInfo]) -> int:
    return sum(member.file_size for member in members)


def extract_zip(zip_path: Path, folder: Path, room_bytes: int | None = None) -> list[Path]:
    """Unpack a zip into the new `folder`, keeping its subfolders, and return the files.

    A zip that is refused writes nothing. `room_bytes` is what is left of the user's quota, if there is one.
    """
    with open_zip(zip_path) as archive:
        members = _members_to_extract(archive, zip_path.name)
        check_quota(_unpacked_size(members.values()), room_bytes, zip_path.name)
        with scratch_folder(folder.parent) as scratch:
            for relative, member in members.items():
                (scratch / relative).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, (scratch / relative).open("xb") as file:
                    shutil.copyfileobj(packed, file)
            scratch.rename(folder)
    return [folder / relative for relative in members]


def check_unpacked_size(files: Iterable[Path], room_bytes: int | None, name: str) -> None:
    """Refuse files that together are past the limits of a zip, or do not fit in `room_bytes`.

    Zips and KMZ files among them are unpacked when they are read, so what they hold counts too.
    """
    size = count = 0
    for file in files:
        size += file.stat().st_size
        if file.suffix.lower() in ZIP_SUFFIXES:
            with open_zip(file) as archive:
                size, count = size + _unpacked_size(archive.infolist()), count + len(archive.infolist())
            check_limit(MAX_ZIP_MEMBERS, count, name, "files inside zips", _ZIP_LESS_HINT)
    check_limit(MAX_ZIP_BYTES, size, name, "bytes unpacked", _ZIP_LESS_HINT)
    check_quota(size, room_bytes, name)


def _members_to_extract(archive: zipfile.ZipFile, name: str) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """Return the files of a zip by relative path, without junk. Refuse links and unsafe names."""
    wanted = {}
    for member in archive.infolist():
        archive.open(member).close()  # compares its two headers, so that a damaged name hides no file
        text = member.filename.replace("\\", "/")
        path = PurePosixPath(text)
        if (
            path.is_absolute()
            or ".." in path.parts
            or ":" in text
            or stat.S_ISLNK(member.external_attr >> 16)
        ):
            raise InputError(
                f"{name} holds {text}, which is a link or lies outside the zip's folder. {_ZIP_LESS_HINT}"
            )
        check_limit(
            MAX_ZIP_DEPTH, len(path.parts) - 1, name, "levels of folders inside each other", _ZIP_LESS_HINT
        )
        if not (text.endswith("/") or is_junk_file(path) or text.endswith("Icon\r")):
            if UNSAFE_NAME.search(text):
                raise InputError(f"{name} holds {text!r}, a name that Windows does not allow. Rename it.")
            if path in wanted:
                raise InputError(f"{name} holds two files called {text!r}. Rename or remove one of them.")
            wanted[path] = member
    return wanted
