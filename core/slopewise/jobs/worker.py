"""The worker process. It keeps torch loaded between jobs, and never outlives the server."""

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
    """Name the device. Then take ``(task, arguments)``, send events and the arguments of `Job.end`, and so on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    with suppress(psutil.AccessDenied):  # the server was started with a lower priority still
        psutil.Process().nice(
            getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)
        )  # pages and tiles come first
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection.send(_warm_up())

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
            asked = [one for one in error.questions if one.choices]
            connection.send(("failed", " ".join(one.observation for one in asked) or str(error), asked))
        except (SlopewiseError, OSError) as error:
            connection.send(("failed", str(error)))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", task)
            connection.send(("failed", describe_unexpected_error(error)))


def describe_unexpected_error(error: Exception) -> str:
    return f"Slopewise met an unexpected fault. Whatever had finished is kept. {error!r}"


def _warm_up() -> DeviceInfo:
    from slopewise.device import choose_device, describe_device
    from slopewise.models.parallel import worker_count

    pkgutil.resolve_name("slopewise.workflow.training.run")
    return DeviceInfo(describe_device(choose_device()), worker_count())


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
