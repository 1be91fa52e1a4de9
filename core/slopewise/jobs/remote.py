"""What runs on a cluster's workers. The scheduler imports this too, so it loads nothing heavy by itself."""

import hashlib
import pickle
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from distributed import Status, get_worker

from slopewise.errors import CancelledError, InputError
from slopewise.progress import ProgressEvent, Reporter

PROGRESS_TOPIC = "slopewise-progress"
PROGRESS_INTERVAL_S = 0.25


def _source_digest() -> str:
    sources = sorted(
        path.read_text("utf-8")
        for path in Path(__file__).parents[1].rglob("*.py")
        if "_app" not in path.parts
    )
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:12]


# Names the code itself, since two checkouts can share a version number and still score differently.
CODE_DIGEST = _source_digest()


def require_same_code(machine: str, theirs: object, ours: str) -> None:
    """Raise `InputError` unless the `CODE_DIGEST` of another machine is the same as ours."""
    if theirs != ours:
        has = "another version of Slopewise" if isinstance(theirs, str) else "no usable Slopewise"
        raise InputError(f"{machine} has {has}. Install the same one there as here, and start it again.")


def run_remote_call(code: str, work: bytes, arguments: bytes, key: str | None) -> Any:
    """Run one pickled call on a worker. If given the task's `key`, report progress under it.

    Nothing is unpickled unless the caller's `code` digest matches this worker's.
    """
    machine = f"The worker {get_worker().address}"
    require_same_code(machine, CODE_DIGEST, code)
    from slopewise.models.tensors import single_threaded

    try:
        function, (args, kwargs) = _unpickle_function(work), pickle.loads(arguments)
    except InputError as error:
        raise InputError(f"{machine}: {error}") from None
    # Dask runs a task on every core already. One thread also keeps training from starting worker processes.
    with single_threaded():
        return function(*args, **kwargs, **({"report": _reporter(key)} if key else {}))


@lru_cache(maxsize=2)
def _unpickle_function(work: bytes) -> Callable[..., Any]:
    """Unpickle a function and keep it between calls, so that a model is put on its device once."""
    return pickle.loads(work)


def _reporter(key: str) -> Reporter:
    """Return a reporter that sends throttled progress to the client, and stops a task that has been cancelled."""
    worker, last_sent = get_worker(), -PROGRESS_INTERVAL_S

    def report(event: ProgressEvent) -> None:
        nonlocal last_sent
        if time.monotonic() - last_sent < PROGRESS_INTERVAL_S:
            return
        last_sent = time.monotonic()
        # Dask cannot interrupt a task. It only marks one that nobody waits for, as when its client was killed.
        if worker.status in (Status.closing, Status.closed) or worker.state.tasks[key].state == "cancelled":
            raise CancelledError
        worker.log_event(PROGRESS_TOPIC, (key, event.stage, float(event.fraction)))

    return report
