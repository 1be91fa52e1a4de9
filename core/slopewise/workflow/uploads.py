"""Keeping uploaded files. No file is ever overwritten, so a bad upload cannot harm a working study."""

import filecmp
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from slopewise.errors import InputError
from slopewise.geodata.archives import unpack
from slopewise.geodata.formats import dataset_stem, is_side_file
from slopewise.geodata.limits import require_room
from slopewise.study.folder import Study
from slopewise.study.scenarios import read_scenarios
from slopewise.workflow.draft import read_draft


def store_uploads(
    study: Study, uploads: Iterable[tuple[str, IO[bytes]]], room_bytes: int | None = None
) -> None:
    """Files join the newest batch, where a late side file finds its layer, unless a name there is taken."""
    with tempfile.TemporaryDirectory(dir=study.folder, prefix=".uploading-") as name:
        scratch = Path(name)
        for given, content in uploads:
            path = scratch / re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", given)
            used = sum(file.stat().st_size for file in scratch.rglob("*") if file.is_file())
            left = None if room_bytes is None else room_bytes - used
            require_room(content.seek(0, 2), left, given)
            content.seek(0)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            if path.suffix.lower() == ".zip":
                unpack(path, scratch / (path.stem.rstrip(". ") or "zip"), left)
                path.unlink()
        arrived = [path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()]
        if not arrived:
            raise InputError("The upload holds no files. Check the zip and add it again.")
        numbers = [int(batch.name) for batch in study.folder.glob("files/*") if batch.name.isdecimal()]
        batch = study.folder / "files" / str(max(numbers, default=1))
        taken = [path for path in arrived if (batch / path).exists()]
        if not all(filecmp.cmp(scratch / path, batch / path, shallow=False) for path in taken):
            batch, taken = batch.with_name(str(int(batch.name) + 1)), []
        for path in set(arrived).difference(taken):
            (batch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).rename(batch / path)


def remove_upload(study: Study, path: Path) -> None:
    """Delete a file that the study does not use, with its side files unless another file shares them."""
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
    for file in [path] if shared else family:
        file.unlink()
