"""The order of jobs. The host's come first, and visitors' go round robin, so that nobody's many jobs hold up others."""

from itertools import zip_longest

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.study.classroom import HOST_ID

MAX_WAITING = 60
MAX_WAITING_PER_OWNER = 3


class RoundRobinScheduler:
    """The waiting jobs by owner. An owner goes to the back of the queue after each job."""

    def __init__(self) -> None:
        self._jobs_by_owner: dict[str, list[Job]] = {}
        self._last_owner = ""

    def waiting(self) -> list[Job]:
        """List the waiting jobs in the order in which they will run."""
        by_owner = self._still_waiting()
        hosts = by_owner.pop(HOST_ID, [])
        return hosts + [job for round_ in zip_longest(*by_owner.values()) for job in round_ if job]

    def add(self, job: Job) -> None:
        """Queue a job. Raise `InputError` if it is a visitor's, and that visitor or the queue has too many waiting."""
        self._jobs_by_owner = self._still_waiting()
        if job.owner != HOST_ID:
            if len(self._jobs_by_owner.get(job.owner, ())) >= MAX_WAITING_PER_OWNER:
                raise InputError(
                    f"You have {MAX_WAITING_PER_OWNER} jobs waiting. Let one finish, or cancel one."
                )
            if len(self.waiting()) >= MAX_WAITING:
                raise InputError(f"{MAX_WAITING} jobs are waiting already. Try again in a few minutes.")
        self._jobs_by_owner.setdefault(job.owner, []).append(job)

    def start_next(self) -> Job | None:
        """Start the next job, if there is one. A page may cancel any of them meanwhile."""
        self._jobs_by_owner = self._still_waiting()
        for job in self.waiting():
            if job.start():
                self._last_owner = job.owner
                return job
        return None

    def _still_waiting(self) -> dict[str, list[Job]]:
        """Return the jobs that are still queued, by owner, with the owner who was served last at the end."""
        owners = sorted(self._jobs_by_owner, key=lambda owner: owner == self._last_owner)
        by_owner = {
            owner: [job for job in self._jobs_by_owner[owner] if job.state == "queued"] for owner in owners
        }
        return {owner: jobs for owner, jobs in by_owner.items() if jobs}
