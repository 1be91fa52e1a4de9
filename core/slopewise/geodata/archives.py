"""Unpacking zip files safely."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from slopewise.errors import InputError
from slopewise.geodata.formats import unreadable
from slopewise.geodata.limits import MAX_ZIP_BYTES, MAX_ZIP_MEMBERS, refuse_above, require_room


def is_clutter(path: PurePosixPath | Path) -> bool:
    """Whether this relative path is hidden, or one of the extras that macOS and Windows leave in folders."""
    return any(part.startswith(".") or part.lower() in ("__macosx", "thumbs.db") for part in path.parts)


def unpack(zip_path: Path, folder: Path, room_bytes: int | None = None) -> list[Path]:
    """Write the zip's files under `folder`, in their subfolders. A refused zip writes nothing."""
    try:
        with zipfile.ZipFile(zip_path) as archive:
            members = _members(archive, zip_path.name)
            require_room(sum(member.file_size for member in members.values()), room_bytes, zip_path.name)
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder, prefix=".unpacking-") as scratch:
                for relative, member in members.items():
                    target = Path(scratch, relative)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as packed, target.open("wb") as file:
                        shutil.copyfileobj(packed, file)
                for relative in members:
                    (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                    Path(scratch, relative).replace(folder / relative)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise unreadable(zip_path.name, "a zip file") from error
    except OSError as error:
        raise InputError(f"{zip_path.name} could not be unpacked: {error.strerror or error}.") from error
    return [folder / relative for relative in members]


def _members(archive: zipfile.ZipFile, name: str) -> dict[PurePosixPath, zipfile.ZipInfo]:
    members = archive.infolist()
    remedy = "Zip only the files of the study."
    refuse_above(MAX_ZIP_MEMBERS, len(members), name, "files", remedy)
    refuse_above(MAX_ZIP_BYTES, sum(member.file_size for member in members), name, "bytes unpacked", remedy)
    wanted = {}
    for member in members:
        text = member.filename.replace("\\", "/")
        path = PurePosixPath(text)
        if (
            path.is_absolute()
            or ".." in path.parts
            or ":" in text
            or stat.S_ISLNK(member.external_attr >> 16)
        ):
            raise InputError(
                f"{name} holds {text}, which is a link or lies outside the zip's folder. {remedy}"
            )
        if member.flag_bits & 1:
            raise InputError(f"{name} is protected by a password. Zip its files again without one.")
        if not text.endswith("/") and not is_clutter(path):
            wanted[path] = member
    return wanted
