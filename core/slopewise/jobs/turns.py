"""Whose job is next. The host's come first; visitors take turns, so that one's many jobs hold up nobody."""

from collections import Counter
from itertools import count

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.study.classroom import HOST

MAX_WAITING = 60
MAX_WAITING_EACH = 3


class Turns:
    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._last_turn: dict[str, int] = {}
        self._clock = count(1)

    def waiting(self) -> list[Job]:
        """In the order in which they will run: round by round, and first whoever has gone longest without."""
        rounds: Counter[str] = Counter()
        order = {}
        for job in self._jobs:
            if job.state == "queued":
                rounds[job.owner] += 1
                order[job] = job.owner != HOST, rounds[job.owner], self._last_turn.get(job.owner, 0)
        return sorted(order, key=order.__getitem__)

    def add(self, job: Job) -> None:
        self._jobs = [one for one in self._jobs if one.state == "queued"]
        if job.owner != HOST:
            if sum(one.owner == job.owner for one in self._jobs) >= MAX_WAITING_EACH:
                raise InputError(f"You have {MAX_WAITING_EACH} jobs waiting. Let one finish, or cancel one.")
            if len(self._jobs) >= MAX_WAITING:
                raise InputError(f"{MAX_WAITING} jobs are waiting already. Try again in a few minutes.")
        self._jobs.append(job)

    def take(self) -> Job:
        job = self.waiting()[0]
        job.state, self._last_turn[job.owner] = "running", next(self._clock)
        return job
