"""Detecting runs that were interrupted by a crash or a kill.

Training first writes a record of its pending runs, and removes it when it ends. A record whose process has died
therefore lists the runs that were interrupted.
"""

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

_PENDING_FILE = ".unfinished-{}.json"


class PendingRuns(Record):
    """The unfinished runs of one call of `run_study`. Its process is alive for as long as it holds `scratch`."""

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
        """Return the study with the models of the interrupted call, and with its sampling and screening.

        The last two are restored only if the fingerprint is unchanged, since they may not fit other data.
        """
        if self.fingerprint_digest == study.fingerprint_digest():
            study = study.with_training_settings(
                validate_settings(StudySettings, self.settings, "The interrupted run")
            )
        return study.changed(models=self.models)


def new_ticket() -> str:
    """Return a random id for one call of `run_study`."""
    return secrets.token_hex(8)


@contextmanager
def track_pending_runs(
    study: Study, out: Path, entries: Sequence[ModelEntry], fingerprint_digest: str, device: str, ticket: str
) -> Iterator[Callable[[str], None]]:
    """Record the entries as pending during the block, and yield a function to call with each finished name.

    A call that is cancelled or refused leaves no record. Any other failure leaves it, as a kill does.
    """
    study.require_writable(out)
    path = out / _PENDING_FILE.format(ticket)

    def finished(name: str) -> None:
        with suppress(OSError):  # if this fails, the run's finishing time still shows that it is done
            _write_or_remove(_without(PendingRuns.read(path), [name]), path)

    with _removing_if_left_empty(out), scratch_folder(out) as scratch:
        pending = PendingRuns(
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
        pending.write(path)
        supersede_interrupted_runs(study, out, pending.names)
        try:
            yield finished
        except (CancelledError, InputError, KeyboardInterrupt):
            path.unlink(missing_ok=True)
            raise


@contextmanager
def _removing_if_left_empty(out: Path) -> Iterator[None]:
    """Remove the folders on the way to `out` that the block creates and leaves empty."""
    new = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        yield
    finally:
        with suppress(OSError):
            for folder in new:
                folder.rmdir()


def find_interrupted_runs(study: Study, out: Path | None = None) -> list[PendingRuns]:
    """List the interrupted calls with their unfinished runs, oldest first.

    A read-only study has none, because testing a lock is a write, and nobody could restart them.
    """
    out = out or study.results
    records = [] if study.read_only else _orphaned_records(out)
    runs = read_runs(out) if records else []
    left = (
        _without(pending, [run.name for run in runs if run.finished > pending.started]) for pending in records
    )
    return sorted((pending for pending in left if pending.models), key=lambda pending: pending.started)


def supersede_interrupted_runs(study: Study, out: Path, names: Sequence[str]) -> None:
    """Remove from the interrupted calls the runs with these names, and those that have finished since."""
    if records := _orphaned_records(out):
        with study.locked(out):
            left = {pending.ticket: _without(pending, names) for pending in find_interrupted_runs(study, out)}
            for pending in records:
                if (kept := left.get(pending.ticket)) != pending:
                    _write_or_remove(kept, out / _PENDING_FILE.format(pending.ticket))


def dismiss_interrupted_runs(study: Study, ticket: str) -> None:
    """Forget a call that is no longer running. Whatever it had finished stays."""
    if any(pending.ticket == ticket for pending in _orphaned_records(study.results)):
        with results_transaction(study, study.results):
            (study.results / _PENDING_FILE.format(ticket)).unlink(missing_ok=True)


def _orphaned_records(out: Path) -> list[PendingRuns]:
    """Read the records of pending runs whose process is no longer alive."""
    records = []
    for path in out.glob(_PENDING_FILE.format("*")):
        with suppress(InputError):  # its call has just ended, or was a newer Slopewise's
            if not is_scratch_in_use(out / PendingRuns.read(path).scratch):
                records.append(PendingRuns.read(path))  # again, as it may have ended in between
    return records


def _without(pending: PendingRuns, names: Sequence[str]) -> PendingRuns:
    return pending.model_copy(
        update={"models": [entry for entry in pending.models if entry.run_name not in names]}
    )


def _write_or_remove(pending: PendingRuns | None, path: Path) -> None:
    """Write a record, or remove its file if no run is left in it."""
    if pending and pending.models:
        pending.write(path)
    else:
        path.unlink(missing_ok=True)
