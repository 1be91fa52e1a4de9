"""Keeping uploaded files. No file is ever overwritten, so a bad upload cannot harm a working study."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import IO

from slopewise.errors import InputError
from slopewise.geodata.archives import is_clutter, require_room_for_all, unpack
from slopewise.geodata.formats import dataset_stem, is_needed, is_side_file
from slopewise.geodata.limits import MAX_INPUT_FILES, refuse_above, require_room
from slopewise.geodata.scratch import scratch_folder
from slopewise.geodata.wholeness import flush
from slopewise.study.folder import Study
from slopewise.study.scenarios import read_scenarios
from slopewise.workflow.draft import read_draft

_LONGEST_NAME_BYTES = 200


def store_uploads(
    study: Study, uploads: Iterable[tuple[str, IO[bytes]]], room_bytes: int | None = None
) -> None:
    """Keep the files as one new batch. `room_bytes` is the most that they may add to the disk."""
    with study.locked(), scratch_folder(study.folder) as scratch:
        left = room_bytes
        for given, content in uploads:
            size = _receive(given, content, scratch, left)
            left = None if left is None else left - size
        arrived = sorted(filter(Path.is_file, scratch.rglob("*")))
        if not arrived:
            raise InputError("The upload holds no files. Check the zip and add it again.")
        require_room_for_all(arrived, room_bytes, "The upload")
        require_few_inputs(study, "With this upload the study", len(arrived))
        flush(scratch)
        _keep(scratch, [path.relative_to(scratch) for path in arrived], study.folder / "files")


def require_few_inputs(study: Study, name: str, more: int = 0) -> None:
    """The Data page looks into every file of the study's folder."""
    files = (path for path in study.folder.rglob("*") if study.results not in path.parents and path.is_file())
    count = sum(not is_clutter(path.relative_to(study.folder)) for path in files)
    refuse_above(MAX_INPUT_FILES, count + more, name, "files", "Keep only the files that it needs.")


def _receive(given: str, content: IO[bytes], folder: Path, room_bytes: int | None) -> int:
    """Write one upload, unpacked if it is a zip, and return the bytes that it takes."""
    refuse_above(
        _LONGEST_NAME_BYTES, len(given.encode()), f"{given:.30}...", "bytes in its name", "Rename it."
    )
    path = folder / re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.|^$', "_", given)
    if path.exists():
        raise InputError(f"The upload holds {path.name} twice. Add one at a time.")
    require_room(content.seek(0, os.SEEK_END), room_bytes, given)
    content.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
    if path.suffix.lower() != ".zip":
        return path.stat().st_size
    files = unpack(path, folder / (path.stem.rstrip(". ") or "zip"), room_bytes)
    path.unlink()
    return sum(file.stat().st_size for file in files)


def _keep(scratch: Path, arrived: list[Path], home: Path) -> None:
    """The new batch appears in one step. Only late parts of an earlier dataset go to that one's batch."""
    numbers = sorted(int(batch.name) for batch in home.glob("*") if re.fullmatch("[0-9]{1,9}", batch.name))
    newest = {
        _family(path.relative_to(batch)): batch
        for batch in (home / str(number) for number in numbers)
        for path in filter(Path.is_file, batch.rglob("*"))
    }
    for family, group in groupby(sorted(arrived, key=_family), _family):
        # What the dataset cannot be read without comes last, so a kill never leaves it readable but incomplete.
        paths, batch = sorted(group, key=lambda path: is_needed(path.name)), newest.get(family)
        if batch and _belong_to(batch, scratch, paths):
            for path in paths:
                if (batch / path).exists():
                    (scratch / path).unlink()
                else:
                    (scratch / path).rename(batch / path)
    if any(map(Path.is_file, scratch.rglob("*"))):
        home.mkdir(exist_ok=True)
        scratch.rename(home / str(max(numbers, default=0) + 1))


def _belong_to(batch: Path, scratch: Path, paths: list[Path]) -> bool:
    """Whether these are the same dataset's files. One in another format must not share, or bring, a .prj."""
    there = [path for path in paths if (batch / path).exists()]
    is_taken = any(
        dataset_stem(file.name) == dataset_stem(paths[0].name) and not is_side_file(file.name)
        for file in filter(Path.is_file, (batch / paths[0].parent).iterdir())
    )
    if is_taken and not all(path in there or is_side_file(path.name) for path in paths):
        return False
    return all(filecmp.cmp(scratch / path, batch / path, shallow=False) for path in there)


def _family(path: Path) -> tuple[Path, str]:
    return path.parent, dataset_stem(path.name)


def remove_upload(study: Study, path: Path) -> None:
    """Delete a file that the study does not use, with its side files unless another file shares them."""
    if not path.resolve().is_relative_to(study.folder.resolve()):
        raise InputError(f"{path.name} lies outside the study's folder, and is left as it is.")
    of_scenarios = [
        file for one in read_scenarios(study) for change in one.changes for file in change.files()
    ]
    saved = (*study.files(), *study.settings.exposure.files(), *of_scenarios)
    drafted = [study.folder / use["path"] for use in read_draft(study).uses()]
    if path in (*drafted, *(study.source(file).path for file in saved)):
        raise InputError(
            f"{path.name} is in use, by the study, its exposure or a scenario. Stop using it first."
        )
    family = [other for other in path.parent.iterdir() if dataset_stem(other.name) == dataset_stem(path.name)]
    shared = any(other != path and not is_side_file(other.name) for other in family)
    with study.locked():
        for file in [path] if shared else sorted(family, key=lambda file: not is_needed(file.name)):
            file.unlink()
