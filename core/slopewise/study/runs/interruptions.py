"""Runs that were asked for and cut off. A call notes its runs first, and takes the note away when it ends."""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, Field

from slopewise.errors import CancelledError, InputError
from slopewise.storage.scratch import is_scratch_in_use, scratch_folder
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.runs.reading import read_runs
from slopewise.study.runs.writing import results_transaction
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import StudySettings, validate_settings

_NOTE = ".unfinished-{}.json"


class PendingRuns(Record):
    """One call's runs that have not finished. Its process is alive for as long as it holds `scratch`."""

    ticket: str
    scratch: str
    started: AwareDatetime
    fingerprint_digest: str = Field(alias="basis")
    device: str
    settings: dict[str, Any]  # as the study file had them
    models: list[ModelEntry]

    @property
    def names(self) -> list[str]:
        return [entry.run_name for entry in self.models]

    def study_for_restart(self, study: Study) -> Study:
        """With the models, sampling and screening of then. The last two may not fit data that has changed."""
        if self.fingerprint_digest == study.fingerprint_digest():
            study = study.with_training_settings(
                validate_settings(StudySettings, self.settings, "The interrupted run")
            )
        return study.changed(models=self.models)


def new_ticket() -> str:
    return secrets.token_hex(8)


@contextmanager
def track_pending_runs(
    study: Study, out: Path, entries: Sequence[ModelEntry], fingerprint_digest: str, device: str, ticket: str
) -> Iterator[Callable[[str], None]]:
    """Yields what to call with each finished run's name. A cancelled or refused call leaves no note."""
    study.require_writable(out)
    path = out / _NOTE.format(ticket)

    def finished(name: str) -> None:
        with suppress(OSError):  # the run's own time of finishing says the same
            _keep(_without(PendingRuns.read(path), [name]), path)

    with _unless_empty(out), scratch_folder(out) as scratch:
        note = PendingRuns(
            ticket=ticket,
            scratch=scratch.parent.name,
            started=datetime.now(UTC),
            fingerprint_digest=fingerprint_digest,
            device=device,
            settings=study.settings.to_toml_dict(),
            models=[ModelEntry(**entry.resolved_settings()) for entry in entries],
        )
        if earlier := [name for one in find_interrupted_runs(study, out) for name in one.names]:
            logging.getLogger(__name__).warning(
                "Note: interrupted earlier in %s: %s.", out, ", ".join(earlier)
            )
        note.write(path)
        supersede_interrupted_runs(study, out, note.names)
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


def find_interrupted_runs(study: Study, out: Path | None = None) -> list[PendingRuns]:
    """Oldest first. A read-only study has none: asking a lock is a write, and nobody could restart them."""
    out = out or study.results
    notes = [] if study.read_only else _of_the_dead(out)
    runs = read_runs(out) if notes else []
    left = (_without(note, [run.name for run in runs if run.finished > note.started]) for note in notes)
    return sorted((note for note in left if note.models), key=lambda note: note.started)


def supersede_interrupted_runs(study: Study, out: Path, names: Sequence[str]) -> None:
    """Strike from the notes of dead calls the runs that have finished since, and those with these names."""
    if notes := _of_the_dead(out):
        with study.locked(out):
            left = {note.ticket: _without(note, names) for note in find_interrupted_runs(study, out)}
            for note in notes:
                if (kept := left.get(note.ticket)) != note:
                    _keep(kept, out / _NOTE.format(note.ticket))


def dismiss_interrupted_runs(study: Study, ticket: str) -> None:
    """Forget a call that is no longer running. Whatever it had finished stays."""
    if any(note.ticket == ticket for note in _of_the_dead(study.results)):
        with results_transaction(study, study.results):
            (study.results / _NOTE.format(ticket)).unlink(missing_ok=True)


def _of_the_dead(out: Path) -> list[PendingRuns]:
    notes = []
    for path in out.glob(_NOTE.format("*")):
        with suppress(InputError):  # its call has just ended, or was a newer Slopewise's
            if not is_scratch_in_use(out / PendingRuns.read(path).scratch):
                notes.append(PendingRuns.read(path))  # again, as it may have ended in between
    return notes


def _without(note: PendingRuns, names: Sequence[str]) -> PendingRuns:
    return note.model_copy(update={"models": [entry for entry in note.models if entry.run_name not in names]})


def _keep(note: PendingRuns | None, path: Path) -> None:
    if note and note.models:
        note.write(path)
    else:
        path.unlink(missing_ok=True)
