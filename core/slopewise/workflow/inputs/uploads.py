"""Storing uploaded files. No file is ever overwritten, so a bad upload cannot harm a working study."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from slopewise.errors import InputError
from slopewise.geodata.archives import check_unpacked_size, extract_zip, is_junk_file
from slopewise.geodata.formats import dataset_stem, is_required_file, is_sidecar
from slopewise.geodata.limits import MAX_INPUT_FILES, check_limit, check_quota
from slopewise.storage.scratch import scratch_folder
from slopewise.study.folder import Study
from slopewise.study.scenarios import read_scenarios
from slopewise.workflow.inputs.batches import UploadBatch
from slopewise.workflow.inputs.draft import read_draft
from slopewise.workflow.inputs.replacements import scenarios_by_path

_MAX_NAME_BYTES = 200


def store_uploads(
    study: Study, uploads: Iterable[tuple[str, IO[bytes]]], room_bytes: int | None = None
) -> list[Path]:
    """Store the files as one new batch, and return their main files, even those that the study had already.

    `room_bytes` is the most that they may add to the disk.
    """
    with study.locked(), scratch_folder(study.folder) as scratch:
        left = room_bytes
        for name, content in uploads:
            size = _write_upload(name, content, scratch, left)
            left = None if left is None else left - size
        arrived = sorted(filter(Path.is_file, scratch.rglob("*")))
        if not arrived:
            raise InputError("The upload holds no files. Check the zip and add it again.")
        batch = UploadBatch(study.folder, scratch, referenced_paths(study.reload()))
        batch.plan(arrived)
        check_unpacked_size([*arrived, *batch.copies.values()], room_bytes, "The upload")
        check_input_file_limit(study, "With this upload the study", len(arrived) + len(batch.copies))
        return batch.commit()


def referenced_paths(study: Study) -> set[Path]:
    """Return every file that the saved study or one of its scenarios names, whether or not it is in use."""
    paths = *scenarios_by_path(study), *study.settings.collect_paths()
    return {study.folder / path for path in paths}


def check_input_file_limit(study: Study, name: str, more: int = 0) -> None:
    """Refuse a study whose folder would hold too many files with `more` added, since the Data page opens every one."""
    files = (path for path in study.folder.rglob("*") if study.results not in path.parents and path.is_file())
    count = sum(not is_junk_file(path.relative_to(study.folder)) for path in files)
    check_limit(MAX_INPUT_FILES, count + more, name, "files", "Keep only the files that it needs.")


def _write_upload(name: str, content: IO[bytes], folder: Path, room_bytes: int | None) -> int:
    """Write one upload, unpacked if it is a zip, and return the bytes that it takes."""
    check_limit(_MAX_NAME_BYTES, len(name.encode()), f"{name:.30}...", "bytes in its name", "Rename it.")
    path = folder / re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.|^$', "_", name)
    if path.exists():
        raise InputError(f"The upload holds {path.name} twice. Add one at a time.")
    check_quota(content.seek(0, os.SEEK_END), room_bytes, name)
    content.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
    if path.suffix.lower() != ".zip":
        return path.stat().st_size
    files = extract_zip(path, folder / (path.stem.rstrip(". ") or "zip"), room_bytes)
    path.unlink()
    return sum(file.stat().st_size for file in files)


def remove_upload(study: Study, path: Path) -> None:
    """Delete a file that the study does not use, with its side files unless another file shares them."""
    if not path.resolve().is_relative_to(study.folder.resolve()):
        raise InputError(f"{path.name} lies outside the study's folder, and is left as it is.")
    read_scenarios(study)  # a damaged file of scenarios may name this one
    if path in referenced_paths(study) | {study.folder / used for used in read_draft(study).paths_in_use()}:
        raise InputError(
            f"{path.name} is in use, by the study, its exposure or a scenario. Stop using it first."
        )
    family = [other for other in path.parent.iterdir() if dataset_stem(other.name) == dataset_stem(path.name)]
    shared = any(other != path and not is_sidecar(other.name) for other in family)
    with study.locked():
        for file in [path] if shared else sorted(family, key=lambda file: not is_required_file(file.name)):
            file.unlink()
