"""Worker processes, for training whose steps are too short to share one interpreter between threads.

A worker is a plain child process that reads pickled tasks from its input, because the libraries' pools fall short.
Those of `multiprocessing` and `concurrent.futures` run the user's script again. Those and joblib's loky all refuse
to start from a daemon, such as the dashboard's job process, and import modules from the working directory, which
may be a stranger's study. Loky's processes also outlive a killed parent, leave warnings about leaked semaphores,
and hold up a script's exit until they have loaded torch.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import IO, Any

from slopewise.errors import SlopewiseError
from slopewise.progress import ProgressEvent, Reporter

# An idle process is ended after this long, which gives its memory back.
_IDLE_S = 120

# Processes are kept between calls, because loading torch takes seconds. Each has the timer that will end it.
_idle_workers: dict["WorkerProcess", threading.Timer] = {}


class WorkerProcess:
    """A child process that loads torch in the background and then runs one task at a time.

    It exits when its pipes close, so it does not outlive this process.
    """

    def __init__(self) -> None:
        self.is_ready = threading.Event()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OMP_NUM_THREADS": "1"},
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        threading.Thread(target=self._await_start, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, task: Callable[[Reporter], Any], report: Reporter) -> Any:
        """Run a picklable task in the process, pass its progress events to `report`, and return its result."""
        try:
            _send(task, self._requests)
            while isinstance(reply := pickle.load(self._replies), ProgressEvent):
                report(reply)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise SlopewiseError(
                "Training stopped unexpectedly, perhaps because the computer ran out of memory. "
                "Close other programs or choose a smaller model, and train again."
            ) from error
        if isinstance(reply, Exception):
            raise reply
        return reply

    def terminate(self) -> None:
        """End the process, even in the middle of a task."""
        self._process.kill()
        self._process.wait()

    def _await_start(self) -> None:
        if self._replies.read(1):
            self.is_ready.set()


@contextmanager
def borrow_worker() -> Iterator[WorkerProcess]:
    """Lend an idle worker process, or a new one. It is ended if the block raises, and kept for reuse otherwise."""
    worker = _take_idle_worker() or WorkerProcess()
    try:
        yield worker
    except BaseException:
        worker.terminate()
        raise
    timer = threading.Timer(_IDLE_S, _retire, [worker])
    timer.daemon = True
    _idle_workers[worker] = timer
    timer.start()


def _take_idle_worker() -> WorkerProcess | None:
    with suppress(KeyError):  # none is left
        while True:
            worker, timer = _idle_workers.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
    return None


def _retire(worker: WorkerProcess) -> None:
    """End a worker, unless it has just been borrowed."""
    if _idle_workers.pop(worker, None):
        worker.terminate()


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve() -> None:
    """Run the parent's tasks, replying to each with its progress events and then its result or error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the replies
    import_module("slopewise.models.training.trainer")
    try:
        replies.write(b"!")
        replies.flush()
        while True:
            task = pickle.load(sys.stdin.buffer)
            try:
                reply = task(lambda event: _send(event, replies))
            except Exception as error:
                reply = error
            _send(reply, replies)
    except (EOFError, OSError):
        os._exit(0)


if __name__ == "__main__":
    _serve()
