"""Jobs, run one after another in the worker. They belong to the server, so a refresh does not touch them."""

import logging
import math
import multiprocessing
import os
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

from slopewise.errors import InputError
from slopewise.jobs import worker
from slopewise.jobs.job import Job
from slopewise.jobs.journal import JobJournal, JournalEntry
from slopewise.jobs.scheduler import RoundRobinScheduler
from slopewise.progress import ProgressEvent
from slopewise.study.classroom import HOST_ID

_GRACE_S = 3.0  # a cancelled job that reports nothing for this long loses its worker
_MAX_ENDED_JOBS = 500
_WORKER_DIED = "The computation stopped unexpectedly, perhaps for lack of memory. Finished runs are kept."


class JobQueue:
    """The server's queue of jobs, and the worker process that runs them.

    A visitor's job is stopped once it has kept someone else waiting for `time_slice_s`. With a `journal`,
    jobs that do not finish are remembered, even across a restart.
    """

    def __init__(self, time_slice_s: float = math.inf, journal: JobJournal | None = None) -> None:
        self._journal = journal
        self._jobs: dict[tuple[str, str, str], Job] = {}
        self._scheduler, self._time_slice_s = RoundRobinScheduler(), time_slice_s
        self._changed = threading.Condition()
        self._closed = False
        self.device: worker.DeviceInfo | None = None  # known once a worker has loaded torch
        self._start_worker()
        threading.Thread(target=self._dispatch, daemon=True).start()

    def submit(self, owner: str, study_id: str, task: str, **arguments: Any) -> Job:
        """Queue a job and return it. If the study already has an active job for this task, return that one."""
        with self._changed:
            if (job := self.find(owner, study_id, task)) and job.active:
                return job
            job = Job(task, arguments, owner, study_id=study_id)
            self._scheduler.add(job)
            if self._journal:
                job.on_end = partial(self._journal.record_end, self._journal.add(owner, study_id, task))
            self._remember((owner, study_id, task), job)
            self._changed.notify()
            return job

    def record_failure(
        self, owner: str, study_id: str, task: str, error: InputError, **arguments: Any
    ) -> Job:
        """Record a job that could not be submitted as failed, so that its page says why. An active one is kept."""
        with self._changed:
            if (job := self.find(owner, study_id, task)) and job.active:
                return job
            job = Job(task, arguments, owner, "failed", str(error), study_id=study_id)
            self._remember((owner, study_id, task), job)
            return job

    def find(self, owner: str, study_id: str, task: str) -> Job | None:
        """Return a study's latest job for this task, if there is one."""
        return self._jobs.get((owner, study_id, task))

    def active(self, owner: str) -> list[Job]:
        """List an owner's running and waiting jobs, in the order in which they were submitted."""
        with self._changed:
            return [job for job in self._jobs.values() if job.owner == owner and job.active]

    def unfinished(self, owner: str) -> list[JournalEntry]:
        """List an owner's jobs that failed, were stopped or were lost with a server, and are not yet dismissed."""
        return self._journal.unfinished(owner) if self._journal else []

    def dismiss(self, entry: JournalEntry) -> None:
        """Forget an unfinished job that its owner has seen."""
        if self._journal:
            self._journal.remove(entry)

    def busy_studies(self) -> set[tuple[str, str]]:
        """Return the owners and ids of the studies that have a job waiting or running."""
        with self._changed:
            return {(owner, study_id) for (owner, study_id, _), job in self._jobs.items() if job.active}

    def queue_position(self, job: Job) -> int:
        """Return how many jobs will end before a waiting one starts, as things stand."""
        with self._changed:
            waiting = self._scheduler.waiting()
            running = sum(one.state == "running" for one in self._jobs.values())
        return running + waiting.index(job) if job in waiting else 0

    def close(self) -> None:
        """Stop the queue and kill its worker. Unfinished jobs stay in the journal for the next server."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._journal:
            self._journal.close()
        self._stop_worker()

    def _remember(self, key: tuple[str, str, str], job: Job) -> None:
        """Store a job as the newest, and forget the oldest of those that have ended."""
        self._jobs.pop(key, None)
        self._jobs[key] = job
        for old in [old for old, one in self._jobs.items() if not one.active][:-_MAX_ENDED_JOBS]:
            del self._jobs[old]

    def _start_worker(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=worker.run_worker, args=(theirs,), daemon=True)
        # Without this, the new interpreter imports from the working directory, which may be a stranger's study.
        os.environ["PYTHONSAFEPATH"] = "1"
        with theirs:
            process.start()
        self._connection, self._process = ours, process

    def _stop_worker(self) -> None:
        self._process.kill()
        self._process.join()

    def _next(self) -> Job | None:
        """Wait for the next job and start it. Return None once the queue is closed."""
        with self._changed:
            while not self._closed:
                if job := self._scheduler.start_next():
                    return job
                self._changed.wait()
            return None

    def _dispatch(self) -> None:
        """Run jobs until the queue is closed, replacing the worker whenever it has died."""
        with suppress(EOFError, OSError):
            self.device = self._connection.recv()
        while job := self._next():
            try:
                if not self._process.is_alive():
                    self._start_worker()
                self._run_job(job)
            except (EOFError, OSError):
                self._stop_worker()
                if job.cancelled_at:
                    job.end("cancelled")
                else:
                    job.end("failed", _WORKER_DIED)
            except Exception as error:  # this thread serves everyone, so it outlives any one job
                logging.getLogger(__name__).exception("%s failed", job.task)
                self._stop_worker()  # or its answers could be taken for the next job's
                job.end("failed", worker.describe_unexpected_error(error))

    def _run_job(self, job: Job) -> None:
        """Send a job to the worker and record its answers until it ends, enforcing cancels and the time slice."""
        self._connection.send((job.task, job.arguments))
        last_alone, cancel_sent = time.monotonic(), False
        while job.active:
            if not self._holds_up_others(job):
                last_alone = time.monotonic()
            elif time.monotonic() - last_alone > self._time_slice_s:
                job.cancel(
                    f"This job was stopped because others were waiting for {self._time_slice_s / 60:g} min. Whatever "
                    "had finished is kept. Try the quick budget, or fewer models."
                )
            if job.cancelled_at and not cancel_sent:
                self._connection.send(worker.CANCEL)
                cancel_sent = True
            if job.cancelled_at and time.monotonic() - job.cancelled_at > _GRACE_S:
                self._stop_worker()
            if self._connection.poll(0.1):
                answer = self._connection.recv()
                if isinstance(answer, ProgressEvent):
                    job.record(answer)
                elif isinstance(answer, worker.DeviceInfo):
                    self.device = answer
                else:
                    job.end(*answer)

    def _holds_up_others(self, job: Job) -> bool:
        with self._changed:
            return job.owner != HOST_ID and any(one.owner != job.owner for one in self._scheduler.waiting())
