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
    """What one browser can reach. The host is whoever started the server: its one user, or the teacher."""

    id: str
    library: StudyLibrary
    classroom: "Classroom | None" = None

    @property
    def is_host(self) -> bool:
        return self.id == HOST_ID

    def __contains__(self, study_id: str) -> bool:
        return study_id in self._library_of(study_id)

    def open(self, study_id: str) -> Study:
        """One of its own studies, or else a published one."""
        return self._library_of(study_id).open(study_id)

    def _library_of(self, study_id: str) -> StudyLibrary:
        return self.library if not self.classroom or study_id in self.library else self.classroom.published

    def redact_paths(self, message: str) -> str:
        """A message as this browser may see it. A visitor learns nothing of where the server keeps its files."""
        if self.classroom and not self.is_host:
            shared = self.classroom
            for folder in (
                self.library.folder,
                shared.published.folder,
                shared.teacher_library.folder,
                Cache.for_user().folder,
            ):
                for spelt in map(str, (folder.resolve(), folder.absolute())):
                    for written in spelt, repr(spelt)[1:-1]:  # an OSError doubles Windows's backslashes
                        message = message.replace(written, "…")
        return message

    def library_for_new_study(self) -> StudyLibrary:
        """Its own library, about to get a new study."""
        if self.classroom and not self.is_host and not self.library.folder.exists():
            if len(self.classroom.workspaces()) >= MAX_WORKSPACES:
                raise InputError("The classroom is full. Ask the teacher to clear old workspaces.")
            self.library.folder.mkdir(parents=True, exist_ok=True)
        self.library.require_quota()
        return self.library


@dataclass(frozen=True)
class Classroom:
    """It lies in the teacher's library. `quota_bytes` is each visitor's."""

    teacher_library: StudyLibrary
    quota_bytes: int

    @property
    def folder(self) -> Path:
        return self.teacher_library.folder / "_classroom"

    @property
    def published(self) -> StudyLibrary:
        return StudyLibrary(self.folder / "published", read_only=True, confined=True)

    @cached_property
    def teacher_token(self) -> str:
        """The key in the teacher's link. It is kept, so that the link still works after a restart."""
        path = self.folder / "teacher-token"
        if not (path.exists() and path.read_text("ascii").strip()):  # an empty one would fit everyone
            with atomic_write(path, durable=True) as scratch:
                scratch.touch(0o600)
                scratch.write_text(new_token(), "ascii")
        return path.read_text("ascii").strip()

    def is_teacher(self, token: str) -> bool:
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
        return _is_recent(self._sign_in_file(ticket))

    def sign_out(self, ticket: str) -> None:
        """End a sign-in on the server, which also ends it in the tabs that are still open."""
        self._sign_in_file(ticket).unlink(missing_ok=True)

    def _sign_in_file(self, ticket: str) -> Path:
        """An empty file stands for a sign-in. Its name depends on the teacher's key, so a new key ends them all."""
        return self.folder / "sign-ins" / digest(self.teacher_token, ticket)

    def workspace(self, token: str) -> Workspace:
        """Its folder is named by the token's hash, so that no path or message gives the token away."""
        if self.is_teacher(token):
            return Workspace(HOST_ID, self.teacher_library, self)
        name = digest(token)
        return Workspace(
            name, StudyLibrary(self.folder / "visitors" / name, self.quota_bytes, confined=True), self
        )

    def workspaces(self) -> list[Path]:
        """The folders of the visitors who have saved something."""
        return list(self.folder.glob("visitors/[!.]*"))

    def clear(self) -> None:
        for folder in self.workspaces():
            remove_folder(folder)


def new_token() -> str:
    return secrets.token_urlsafe(32)


def _is_recent(sign_in: Path) -> bool:
    try:
        return time.time() - sign_in.stat().st_mtime < 3600 * SIGN_IN_HOURS
    except FileNotFoundError:
        return False
