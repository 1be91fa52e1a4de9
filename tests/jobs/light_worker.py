"""The real worker without torch, so that it starts at once, and small tasks for it."""

import time

import psutil

from slopewise.jobs import worker
from slopewise.progress import ProgressEvent

SLEEP_TASK = f"{__name__}:sleep_task"


def serve(connection):
    worker._warm_up = lambda: worker.DeviceInfo("CPU", 1)
    worker.run_worker(connection)


def serve_without_the_right_to_change_priority(connection):
    def refuse(*_):
        raise psutil.AccessDenied

    psutil.Process.nice = refuse
    serve(connection)


def die(connection):
    raise SystemExit(1)


def sleep_task(report, seconds=0):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        report(ProgressEvent("Napping", 0.5))
        time.sleep(0.01)
