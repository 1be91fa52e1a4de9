"""The worker process. It keeps torch loaded between jobs, and never outlives the server."""

import gc
import logging
import multiprocessing
import os
import pkgutil
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import psutil

from slopewise.errors import CancelledError, SlopewiseError
from slopewise.progress import ProgressEvent
from slopewise.questions import QuestionError

CANCEL = "cancel"


@dataclass(frozen=True)
class DeviceInfo:
    """Where the worker trains, and on how many of a CPU's cores."""

    name: str
    cores: int


def run_worker(connection: Connection) -> None:
    """Serve jobs over `connection` until it closes.

    The worker first sends its `DeviceInfo`. For each ``(task, arguments)`` that it receives, it then sends progress
    events, and at last the arguments of `Job.end`. Any message that arrives meanwhile cancels the job.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    with suppress(psutil.AccessDenied):  # the server was started with a lower priority still
        # Pages and tiles come first.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # The libraries' objects live as long as the process, so the garbage collector need never walk them.
    gc.disable()
    connection.send(_warm_up())
    gc.freeze()
    gc.enable()

    def report(event: ProgressEvent) -> None:
        if connection.poll():
            raise CancelledError
        connection.send(event)

    while True:
        try:
            request = connection.recv()
        except EOFError:
            return
        if request == CANCEL:
            continue
        task, arguments = request
        try:
            pkgutil.resolve_name(task)(**arguments, report=report)
            connection.send(("done", ""))
        except CancelledError:
            connection.send(("cancelled", ""))
        except QuestionError as error:
            questions = [one for one in error.questions if one.choices]
            connection.send(
                ("failed", " ".join(one.observation for one in questions) or str(error), questions)
            )
        except (SlopewiseError, OSError) as error:
            connection.send(("failed", str(error)))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", task)
            connection.send(("failed", describe_unexpected_error(error)))


def describe_unexpected_error(error: Exception) -> str:
    """Return the message that the user sees when a job fails through a bug."""
    return f"Slopewise met an unexpected fault. Whatever had finished is kept. The error was {error!r}"


def _warm_up() -> DeviceInfo:
    """Load torch and the training code, and describe the device."""
    from slopewise.device import choose_device, describe_device
    from slopewise.models.parallel import worker_count

    pkgutil.resolve_name("slopewise.workflow.training.run")
    return DeviceInfo(describe_device(choose_device()), worker_count())


def _exit_with_parent() -> None:
    """Wait until the server's process has gone, and then end this one."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
