"""The real worker without torch, so that it starts at once, and small tasks for it."""

import time

import psutil

from slopewise.jobs import worker
from slopewise.progress import Event

NAP = f"{__name__}:nap"


def serve(connection):
    worker._warm_up = lambda: worker.Device("CPU", 1)
    worker.serve(connection)


def serve_without_the_right_to_change_priority(connection):
    def refuse(*_):
        raise psutil.AccessDenied

    psutil.Process.nice = refuse
    serve(connection)


def die(connection):
    raise SystemExit(1)


def nap(report, seconds=0):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        report(Event("Napping", 0.5))
        time.sleep(0.01)
