"""Runs that were asked for and cut off. A call notes its runs first, and takes the note away when it ends."""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime

from slopewise.errors import CancelledError, InputError
from slopewise.geodata.scratch import is_in_use, scratch_folder
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.results import read_runs
from slopewise.study.run_writing import changing
from slopewise.study.settings import StudySettings, checked

_NOTE = ".unfinished-{}.json"


class Unfinished(Record):
    """One call's runs that have not finished. Its process is alive for as long as it holds `scratch`."""

    ticket: str
    scratch: str
    started: AwareDatetime
    basis: str
    device: str
    settings: dict[str, Any]  # as the study file had them
    models: list[ModelEntry]

    @property
    def names(self) -> list[str]:
        return [entry.run_name for entry in self.models]

    def study_for_restart(self, study: Study) -> Study:
        """With the models, sampling and screening of then. The last two may not fit data that has changed."""
        if self.basis == study.basis():
            study = study.learning_as(checked(StudySettings, self.settings, "The interrupted run"))
        return study.changed(models=self.models)


def new_ticket() -> str:
    return secrets.token_hex(8)


@contextmanager
def under_way(
    study: Study, out: Path, entries: Sequence[ModelEntry], basis: str, device: str, ticket: str
) -> Iterator[Callable[[str], None]]:
    """Yields what to call with each finished run's name. A cancelled or refused call leaves no note."""
    study.require_writable(out)
    path = out / _NOTE.format(ticket)

    def finished(name: str) -> None:
        with suppress(OSError):  # the run's own time of finishing says the same
            _keep(_without(Unfinished.read(path), [name]), path)

    with _unless_empty(out), scratch_folder(out) as scratch:
        note = Unfinished(
            ticket=ticket,
            scratch=scratch.parent.name,
            started=datetime.now(UTC),
            basis=basis,
            device=device,
            settings=study.settings.written(),
            models=[ModelEntry(**entry.resolved()) for entry in entries],
        )
        if earlier := [name for one in interrupted(study, out) for name in one.names]:
            logging.getLogger(__name__).warning(
                "Note: interrupted earlier in %s: %s.", out, ", ".join(earlier)
            )
        note.write(path)
        take_over(study, out, note.names)
        try:
            yield finished
        except (CancelledError, InputError, KeyboardInterrupt):
            path.unlink(missing_ok=True)
            raise


@contextmanager
def _unless_empty(out: Path) -> Iterator[None]:
    """Folders that were made for the note alone go with it."""
    new = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        yield
    finally:
        with suppress(OSError):
            for folder in new:
                folder.rmdir()


def interrupted(study: Study, out: Path | None = None) -> list[Unfinished]:
    """Oldest first. A read-only study has none: asking a lock is a write, and nobody could restart them."""
    out = out or study.results
    notes = [] if study.read_only else _of_the_dead(out)
    runs = read_runs(out) if notes else []
    left = (_without(note, [run.name for run in runs if run.finished > note.started]) for note in notes)
    return sorted((note for note in left if note.models), key=lambda note: note.started)


def take_over(study: Study, out: Path, names: Sequence[str]) -> None:
    """Strike from the notes of dead calls the runs that have finished since, and those with these names."""
    if notes := _of_the_dead(out):
        with study.locked(out):
            left = {note.ticket: _without(note, names) for note in interrupted(study, out)}
            for note in notes:
                if (kept := left.get(note.ticket)) != note:
                    _keep(kept, out / _NOTE.format(note.ticket))


def dismiss(study: Study, ticket: str) -> None:
    """Forget a call that is no longer running. Whatever it had finished stays."""
    if any(note.ticket == ticket for note in _of_the_dead(study.results)):
        with changing(study, study.results):
            (study.results / _NOTE.format(ticket)).unlink(missing_ok=True)


def _of_the_dead(out: Path) -> list[Unfinished]:
    notes = []
    for path in out.glob(_NOTE.format("*")):
        with suppress(InputError):  # its call has just ended, or was a newer Slopewise's
            if not is_in_use(out / Unfinished.read(path).scratch):
                notes.append(Unfinished.read(path))  # again, as it may have ended in between
    return notes


def _without(note: Unfinished, names: Sequence[str]) -> Unfinished:
    return note.model_copy(update={"models": [entry for entry in note.models if entry.run_name not in names]})


def _keep(note: Unfinished | None, path: Path) -> None:
    if note and note.models:
        note.write(path)
    else:
        path.unlink(missing_ok=True)
