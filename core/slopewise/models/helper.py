"""A second interpreter for training. Steps of a few microseconds each cannot share one, even on two threads.

It is a plain child process: multiprocessing would run the user's script again, and refuses a daemon's children.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any

from slopewise.errors import SlopewiseError
from slopewise.progress import ProgressEvent, Reporter

# An idle helper gives its memory back after this long.
_IDLE_S = 120


class WorkerProcess:
    """Starts reserved, and loads torch in the background. It ends when its pipe closes, as with this process."""

    def __init__(self) -> None:
        self.is_ready = threading.Event()
        self._in_use = threading.Lock()
        self._in_use.acquire()
        self._timer: threading.Timer | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OMP_NUM_THREADS": "1"},
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        threading.Thread(target=self._await_start, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def acquire(self) -> bool:
        """Reserve the helper, unless it is reserved or has ended."""
        if not (self.is_alive and self._in_use.acquire(blocking=False)):
            return False
        if self._timer:
            self._timer.cancel()
        return True

    def release(self) -> None:
        self._timer = threading.Timer(_IDLE_S, self._retire)
        self._timer.daemon = True
        self._timer.start()
        self._in_use.release()

    def run(self, work: Callable[[Reporter], Any], report: Reporter) -> Any:
        """The result of `work`, which must be picklable. If it or `report` raises, the helper ends."""
        try:
            _send(work, self._requests)
            while isinstance(answer := pickle.load(self._answers), ProgressEvent):
                report(answer)
            if isinstance(answer, Exception):
                raise answer
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            self.terminate()
            raise SlopewiseError("Training stopped unexpectedly, perhaps for lack of memory.") from error
        except BaseException:
            self.terminate()
            raise
        return answer

    def _retire(self) -> None:
        if self.acquire():
            self.terminate()

    def _await_start(self) -> None:
        if self._answers.read(1):
            self.is_ready.set()

    def terminate(self) -> None:
        self._process.kill()
        self._process.wait()


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    __import__("slopewise.models.training.trainer")
    try:
        answers.write(b"!")
        answers.flush()
        while True:
            work = pickle.load(sys.stdin.buffer)
            try:
                answer = work(lambda event: _send(event, answers))
            except Exception as error:
                answer = error
            _send(answer, answers)
    except (EOFError, OSError):
        os._exit(0)


if __name__ == "__main__":
    _serve()
