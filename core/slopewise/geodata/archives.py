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

_FEWER = "Zip only the files of the study."
_END_RECORD = struct.Struct("<10xH10x")  # holds the number of members
_MOST_LIST_BYTES = 1000 * MAX_ZIP_MEMBERS
# Windows refuses these, and GDAL reads some of them as syntax.
UNSAFE_NAME = re.compile(r'[:<>"|?*\x00-\x1f]')


def is_junk_file(path: PurePosixPath | Path) -> bool:
    """Whether this relative path is hidden, or one of the extras that macOS and Windows leave in folders."""
    return any(part.startswith(".") or part.lower() in ("__macosx", "thumbs.db") for part in path.parts)


class _ShortReads(io.FileIO):
    """zipfile takes in the whole list of members, in one read, before they can be counted."""

    is_listed = False

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.is_listed and size and size > _MOST_LIST_BYTES:
            raise InputError(f"{Path(str(self.name)).name} lists over {MAX_ZIP_MEMBERS:,} files. {_FEWER}")
        return super().read(size)


@contextmanager
def open_zip(path: Path, kind: str = "a zip file") -> Iterator[zipfile.ZipFile]:
    """A zip whose stated sizes are within the limits. Read its members in pieces of a known size."""
    try:
        with _ShortReads(path) as file, zipfile.ZipFile(file) as archive:
            members, file.is_listed = archive.infolist(), True
            check_limit(MAX_ZIP_MEMBERS, len(members), path.name, "files", _FEWER)
            check_limit(MAX_ZIP_BYTES, _size(members), path.name, "bytes unpacked", _FEWER)
            if _stated_count(file) not in (len(members), 0xFFFF):
                raise zipfile.BadZipFile("The list of members is damaged.")
            if any(member.flag_bits & 1 for member in members):
                raise InputError(f"{path.name} is protected by a password. Save it again without one.")
            # zipfile unpacks bzip2 and LZMA with no bound on memory.
            if any(
                member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members
            ):
                raise InputError(f"{path.name} uses an unusual compression. Zip it again with Deflate.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, ValueError) as error:
        raise unreadable_file_error(path.name, kind) from error
    except DiskFullError:
        raise
    except OSError as error:
        raise InputError(f"{path.name} could not be unpacked: {error.strerror or error}.") from error


def _stated_count(file: io.FileIO) -> int:
    file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 17)))
    tail = file.read()
    return int(_END_RECORD.unpack_from(tail, tail.rindex(b"PK\5\6"))[0])


def _size(members: Iterable[zipfile.ZipInfo]) -> int:
    return sum(member.file_size for member in members)


def extract_zip(zip_path: Path, folder: Path, room_bytes: int | None = None) -> list[Path]:
    """Make the new `folder`, with the zip's files in their subfolders. A refused zip writes nothing."""
    with open_zip(zip_path) as archive:
        members = _wanted(archive, zip_path.name)
        check_quota(_size(members.values()), room_bytes, zip_path.name)
        with scratch_folder(folder.parent) as scratch:
            for relative, member in members.items():
                (scratch / relative).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, (scratch / relative).open("xb") as file:
                    shutil.copyfileobj(packed, file)
            scratch.rename(folder)
    return [folder / relative for relative in members]


def check_unpacked_size(files: Iterable[Path], room_bytes: int | None, name: str) -> None:
    """Zips and KMZ files among `files` are unpacked when they are read, so what they hold counts too."""
    size = count = 0
    for file in files:
        size += file.stat().st_size
        if file.suffix.lower() in ZIP_SUFFIXES:
            with open_zip(file) as archive:
                size, count = size + _size(archive.infolist()), count + len(archive.infolist())
            check_limit(MAX_ZIP_MEMBERS, count, name, "files in zips", _FEWER)
    check_limit(MAX_ZIP_BYTES, size, name, "bytes unpacked", _FEWER)
    check_quota(size, room_bytes, name)


def _wanted(archive: zipfile.ZipFile, name: str) -> dict[PurePosixPath, zipfile.ZipInfo]:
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
                f"{name} holds {text}, which is a link or lies outside the zip's folder. {_FEWER}"
            )
        check_limit(MAX_ZIP_DEPTH, len(path.parts) - 1, name, "folders inside each other", _FEWER)
        if not (text.endswith("/") or is_junk_file(path) or text.endswith("Icon\r")):
            if UNSAFE_NAME.search(text) or path in wanted:
                raise InputError(
                    f"{name} holds {text!r} twice, or under a name that Windows refuses. Rename it."
                )
            wanted[path] = member
    return wanted
