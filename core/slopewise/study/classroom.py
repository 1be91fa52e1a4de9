"""A shared server's folders: a private workspace for each browser, and the studies published to all."""

import secrets
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slopewise.errors import InputError
from slopewise.storage.atomic import atomic_write
from slopewise.storage.cache import Cache
from slopewise.storage.digests import digest
from slopewise.storage.scratch import remove_folder
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary

MAX_WORKSPACES = 200  # a browser that drops its cookie gets a new one, with a new quota
HOST_ID = "host"
SIGN_IN_HOURS = 12  # a school day, so that a forgotten sign-in has ended by the next


@dataclass(frozen=True)
class Workspace:
    """The studies that one browser can reach.

    The host is whoever started the server: its single user, or the teacher of a classroom.
    """

    id: str
    library: StudyLibrary
    classroom: "Classroom | None" = None

    @property
    def is_host(self) -> bool:
        return self.id == HOST_ID

    def __contains__(self, study_id: str) -> bool:
        return study_id in self._library_of(study_id)

    def open(self, study_id: str) -> Study:
        """Open one of the workspace's own studies, or else a published one."""
        return self._library_of(study_id).open(study_id)

    def _library_of(self, study_id: str) -> StudyLibrary:
        return self.library if not self.classroom or study_id in self.library else self.classroom.published

    def redact_paths(self, message: str) -> str:
        """Hide the server's folders in a message, unless this browser is the host's."""
        if self.classroom and not self.is_host:
            classroom = self.classroom
            for folder in (
                self.library.folder,
                classroom.published.folder,
                classroom.teacher_library.folder,
                Cache.for_user().folder,
            ):
                for spelling in map(str, (folder.resolve(), folder.absolute())):
                    for written in spelling, repr(spelling)[1:-1]:  # an OSError doubles Windows's backslashes
                        message = message.replace(written, "…")
        return message

    def library_for_new_study(self) -> StudyLibrary:
        """Return the workspace's library, after checking that the classroom and the quota allow another study."""
        if self.classroom and not self.is_host and not self.library.folder.exists():
            if len(self.classroom.workspaces()) >= MAX_WORKSPACES:
                raise InputError("The classroom is full. Ask the teacher to clear old workspaces.")
            self.library.folder.mkdir(parents=True, exist_ok=True)
        self.library.require_quota()
        return self.library


@dataclass(frozen=True)
class Classroom:
    """A shared server's workspaces, published studies and teacher sign-ins.

    They are stored inside the teacher's library. `quota_bytes` is the disk space that each visitor may use.
    """

    teacher_library: StudyLibrary
    quota_bytes: int

    @property
    def folder(self) -> Path:
        return self.teacher_library.folder / "_classroom"

    @property
    def published(self) -> StudyLibrary:
        """The read-only library of the studies that the teacher has published."""
        return StudyLibrary(self.folder / "published", read_only=True, confined=True)

    @cached_property
    def teacher_token(self) -> str:
        """The secret in the teacher's link. It is stored, so that the link still works after a restart."""
        path = self.folder / "teacher-token"
        if not (path.exists() and path.read_text("ascii").strip()):  # an empty token would admit anyone
            with atomic_write(path, durable=True) as scratch:
                scratch.touch(0o600)
                scratch.write_text(new_token(), "ascii")
        return path.read_text("ascii").strip()

    def is_teacher(self, token: str) -> bool:
        """Return whether a token is the teacher's, comparing in constant time."""
        return secrets.compare_digest(token.encode(), self.teacher_token.encode())

    def sign_in(self, ticket: str = "") -> str:
        """Return a ticket that makes its holder the teacher for `SIGN_IN_HOURS`. A valid one is renewed."""
        ticket = ticket if self.is_signed_in(ticket) else new_token()
        path = self._sign_in_file(ticket)
        path.parent.mkdir(exist_ok=True)
        path.touch()
        for other in path.parent.iterdir():
            if not _is_recent(other):
                other.unlink(missing_ok=True)
        return ticket

    def is_signed_in(self, ticket: str) -> bool:
        """Return whether a ticket was issued or renewed within the last `SIGN_IN_HOURS`."""
        return _is_recent(self._sign_in_file(ticket))

    def sign_out(self, ticket: str) -> None:
        """End a sign-in on the server, which also ends it in the tabs that are still open."""
        self._sign_in_file(ticket).unlink(missing_ok=True)

    def _sign_in_file(self, ticket: str) -> Path:
        """Return the empty file that records a sign-in.

        Its name depends on the teacher's token, so a new token ends every sign-in.
        """
        return self.folder / "sign-ins" / digest(self.teacher_token, ticket)

    def workspace(self, token: str) -> Workspace:
        """Return the workspace of the browser that holds a token.

        A visitor's folder is named by the token's hash, so that no path or message gives the token away.
        """
        if self.is_teacher(token):
            return Workspace(HOST_ID, self.teacher_library, self)
        name = digest(token)
        return Workspace(
            name, StudyLibrary(self.folder / "visitors" / name, self.quota_bytes, confined=True), self
        )

    def workspaces(self) -> list[Path]:
        """List the folders of the visitors who have saved something."""
        return list(self.folder.glob("visitors/[!.]*"))

    def clear(self) -> None:
        """Delete every visitor's workspace. Published studies stay."""
        for folder in self.workspaces():
            remove_folder(folder)


def new_token() -> str:
    """Return a new random secret that is safe to put in a URL or a cookie."""
    return secrets.token_urlsafe(32)


def _is_recent(sign_in: Path) -> bool:
    """Return whether a sign-in's file exists and is younger than `SIGN_IN_HOURS`."""
    try:
        return time.time() - sign_in.stat().st_mtime < 3600 * SIGN_IN_HOURS
    except FileNotFoundError:
        return False
