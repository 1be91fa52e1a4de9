"""Jobs, run one after another in the worker. They belong to the server, so a refresh does not touch them."""

import multiprocessing
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Literal

from slopewise.jobs import worker
from slopewise.progress import Event
from slopewise.study.history import History

_GRACE_S = 3.0  # a cancelled job that reports nothing for this long loses its worker


@dataclass
class Job:
    """`task` names a function as ``module:name``; it gets `arguments` and `report`."""

    task: str
    arguments: dict[str, Any]
    state: Literal["queued", "running", "done", "cancelled", "failed"] = "queued"
    message: str = ""
    latest: Event = field(default=Event("Waiting for its turn", 0.0))
    histories: dict[str, History] = field(default_factory=dict)  # by run
    cancelled_at: float | None = None

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    def cancel(self) -> None:
        self.cancelled_at = self.cancelled_at or time.monotonic()
        if self.state == "queued":
            self.state = "cancelled"

    def record(self, event: Event) -> None:
        if event.step is not None or event.swarm:
            self.histories.setdefault(event.run or "", History()).record(event)
        self.latest = event


class JobQueue:
    def __init__(self) -> None:
        self._jobs: dict[tuple[str, str], Job] = {}
        self._waiting: SimpleQueue[Job | None] = SimpleQueue()
        self._closed = False
        self.device: worker.Device | None = None  # known once a worker has loaded torch
        self._start_worker()
        threading.Thread(target=self._dispatch, daemon=True).start()

    def submit(self, study_id: str, task: str, **arguments: Any) -> Job:
        """A study has one job for each task: asking again while it is active changes nothing."""
        job = self.find(study_id, task)
        if not (job and job.active):
            job = self._jobs[study_id, task] = Job(task, arguments)
            self._waiting.put(job)
        return job

    def find(self, study_id: str, task: str) -> Job | None:
        return self._jobs.get((study_id, task))

    def close(self) -> None:
        self._closed = True
        self._waiting.put(None)
        self._stop_worker()

    def _start_worker(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=worker.serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def _stop_worker(self) -> None:
        self._process.kill()
        self._process.join()

    def _dispatch(self) -> None:
        with suppress(EOFError, OSError):
            self.device = self._connection.recv()
        while (job := self._waiting.get()) and not self._closed:
            if job.cancelled_at:
                continue
            if not self._process.is_alive():
                self._start_worker()
            job.state, job.latest = "running", Event("Starting", 0.0)
            try:
                self._follow(job)
            except (EOFError, OSError):
                self._stop_worker()
                job.message = (
                    "The worker stopped unexpectedly, perhaps for lack of memory. Finished runs are kept."
                )
                job.state = "cancelled" if job.cancelled_at else "failed"

    def _follow(self, job: Job) -> None:
        self._connection.send((job.task, job.arguments))
        told = False
        while job.active:
            if job.cancelled_at and not told:
                self._connection.send(worker.CANCEL)
                told = True
            if job.cancelled_at and time.monotonic() - job.cancelled_at > _GRACE_S:
                self._stop_worker()
            if self._connection.poll(0.1):
                answer = self._connection.recv()
                if isinstance(answer, Event):
                    job.record(answer)
                elif isinstance(answer, worker.Device):
                    self.device = answer
                else:
                    state, job.message = answer
                    job.state = state
