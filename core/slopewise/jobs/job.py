"""One piece of background work, as the server sees it."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from slopewise.progress import ProgressEvent
from slopewise.questions import Question
from slopewise.study.runs.history import TrainingHistory

JobState = Literal["queued", "running", "done", "cancelled", "failed"]


@dataclass(eq=False)
class Job:
    """One call of a task in the worker, with its state and progress.

    `task` names a function as ``module:name``, which is called with `arguments` and `report`. `owner` is a
    workspace. `on_end` is given what the owner has yet to be told of the job's end, which is empty if all went as
    asked.
    """

    task: str
    arguments: dict[str, Any]
    owner: str
    state: JobState = "queued"
    message: str = ""
    questions: Sequence[Question] = field(default=(), kw_only=True)  # those that stopped the job
    latest_event: ProgressEvent = field(default=ProgressEvent("Starting", 0.0))
    histories: dict[str, TrainingHistory] = field(default_factory=dict)  # by run
    cancelled_at: float | None = None
    study_id: str = ""
    on_end: Callable[[str], None] = field(default=lambda problem: None, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @property
    def active(self) -> bool:
        """Whether the job is waiting or running."""
        return self.state in ("queued", "running")

    def start(self) -> bool:
        """Mark the job as running. Return False if it was cancelled first."""
        with self._lock:
            if self.state == "queued":
                self.state = "running"
            return self.active

    def cancel(self, why: str = "") -> None:
        """Cancel a waiting job at once, or ask a running one to stop. `why` becomes its message."""
        with self._lock:
            if self.active and not self.cancelled_at:
                self.cancelled_at, self.message = time.monotonic(), why
            if self.state == "queued":
                self.on_end(why)
                self.state = "cancelled"

    def end(self, state: JobState, message: str = "", questions: Sequence[Question] = ()) -> None:
        """Record the job's final state, with its message and any questions for the user."""
        with self._lock:
            self.message, self.questions = message or self.message, questions
            self.on_end("" if state == "done" else self.message)
            self.state = state

    def mark_seen(self) -> None:
        """Note that the owner has been shown how the job ended."""
        self.on_end("")

    def record(self, event: ProgressEvent) -> None:
        """Keep the latest progress event, and add any training step in it to its run's history."""
        if event.step is not None or event.swarm:
            self.histories.setdefault(event.run or "", TrainingHistory()).record(event)
        self.latest_event = event
