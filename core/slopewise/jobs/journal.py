"""A file for each job, so that its owner learns of one that failed or was lost when the server stopped."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime

from slopewise.errors import InputError, SlopewiseError
from slopewise.storage.scratch import is_scratch_in_use, scratch_folder
from slopewise.study.records import Record


class JournalEntry(Record):
    """The record of one job. Its server is alive for as long as it holds the scratch folder that `server` names."""

    id: str
    owner: str
    study_id: str
    task: str
    submitted: AwareDatetime
    server: str
    problem: str = ""  # why it ended unfinished; empty if it has not ended


class JobJournal:
    """A folder of entries, each kept until its job has succeeded or its owner has been told why it did not.

    Several servers may share the folder.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._server, self._closed = folder, "", False
        self._held = ExitStack()
        with _logging_failure():
            self._server = self._held.enter_context(scratch_folder(folder)).parent.name

    def add(self, owner: str, study_id: str, task: str) -> JournalEntry:
        """Record a new job. It takes the place of earlier attempts at the same task on the same study."""
        for earlier in self.unfinished(owner):
            if (earlier.study_id, earlier.task) == (study_id, task):
                self.remove(earlier)
        entry = JournalEntry(
            id=secrets.token_hex(8),
            owner=owner,
            study_id=study_id,
            task=task,
            submitted=datetime.now(UTC),
            server=self._server,
        )
        self._write(entry)
        return entry

    def record_end(self, entry: JournalEntry, problem: str) -> None:
        """Keep why a job did not finish, or forget the job if there is nothing to tell."""
        if not problem:
            self.remove(entry)
        elif not self._closed:  # the worker's end is then the server's doing
            self._write(entry.model_copy(update={"problem": problem}))

    def remove(self, entry: JournalEntry) -> None:
        """Delete an entry, if it is still there."""
        with _logging_failure():
            self._path(entry).unlink(missing_ok=True)

    def unfinished(self, owner: str) -> list[JournalEntry]:
        """List an owner's jobs that had a problem or whose server has stopped, oldest first."""
        entries = []
        for path in self._folder.glob(f"{owner}-*.json"):
            with suppress(InputError):  # its job has just ended, or it is a newer Slopewise's
                entry = JournalEntry.read(path)
                if entry.problem or not self._is_alive(entry.server):
                    entries.append(entry)
        return sorted(entries, key=lambda entry: entry.submitted)

    def close(self) -> None:
        """Leave the entries of the jobs that have not ended for the next server to find."""
        self._closed = True
        self._held.close()

    def _is_alive(self, server: str) -> bool:
        return server == self._server or (bool(server) and is_scratch_in_use(self._folder / server))

    def _write(self, entry: JournalEntry) -> None:
        with _logging_failure():
            entry.write(self._path(entry))

    def _path(self, entry: JournalEntry) -> Path:
        return self._folder / f"{entry.owner}-{entry.id}.json"


@contextmanager
def _logging_failure() -> Iterator[None]:
    """Log a failure to write, and do not raise it.

    A full or read-only disk must not stop the queue, since a job may be how a study gets off that disk.
    """
    try:
        yield
    except (OSError, SlopewiseError) as error:
        logging.getLogger(__name__).warning("The list of jobs could not be saved: %s", error)
