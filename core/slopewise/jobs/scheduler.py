"""Whose job is next. The host's come first; visitors take turns, so that one's many jobs hold up nobody."""

from itertools import zip_longest

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.study.classroom import HOST_ID

MAX_WAITING = 60
MAX_WAITING_PER_OWNER = 3


class RoundRobinScheduler:
    """Owners stand in a line, and go to its end after each job."""

    def __init__(self) -> None:
        self._line: dict[str, list[Job]] = {}
        self._serving = ""

    def waiting(self) -> list[Job]:
        """In the order in which they will run."""
        line = self._tidied()
        hosts = line.pop(HOST_ID, [])
        return hosts + [job for turn in zip_longest(*line.values()) for job in turn if job]

    def add(self, job: Job) -> None:
        self._line = self._tidied()
        if job.owner != HOST_ID:
            if len(self._line.get(job.owner, ())) >= MAX_WAITING_PER_OWNER:
                raise InputError(
                    f"You have {MAX_WAITING_PER_OWNER} jobs waiting. Let one finish, or cancel one."
                )
            if len(self.waiting()) >= MAX_WAITING:
                raise InputError(f"{MAX_WAITING} jobs are waiting already. Try again in a few minutes.")
        self._line.setdefault(job.owner, []).append(job)

    def start_next(self) -> Job | None:
        """Start the next job, if there is one. A page may cancel any of them meanwhile."""
        self._line = self._tidied()
        for job in self.waiting():
            if job.start():
                self._serving = job.owner
                return job
        return None

    def _tidied(self) -> dict[str, list[Job]]:
        """The line without jobs that have left it, and with the owner last served at its end."""
        owners = sorted(self._line, key=lambda owner: owner == self._serving)
        line = {owner: [job for job in self._line[owner] if job.state == "queued"] for owner in owners}
        return {owner: jobs for owner, jobs in line.items() if jobs}
