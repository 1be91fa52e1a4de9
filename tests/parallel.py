"""A pytest plugin that says how `pytest -n auto` shares the machine among its workers."""

import os
from contextlib import suppress

import psutil
import pytest
from xdist.scheduler import LoadScopeScheduling

MOST_WORKERS = 8
BYTES_PER_WORKER = 3 * 2**30  # with its dashboard, that dashboard's job process and a browser


class FileScheduling(LoadScopeScheduling):
    """Gives each file to one worker, so that its fixtures are built once."""

    def _split_scope(self, nodeid):
        # These folders' files share costly fixtures. The browser tests are about half of all the work.
        together = ["tests/released/"] + ["tests/browser/"] * (self.numnodes == 2)
        return next(filter(nodeid.startswith, together), nodeid.partition("::")[0])


def pytest_xdist_make_scheduler(config, log):
    return FileScheduling(config, log)


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers():
    """Choose a worker for each usable core, as far as the memory goes, and none where one would be alone."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, psutil.virtual_memory().total // BYTES_PER_WORKER, MOST_WORKERS)
    return workers if workers > 1 else 0


def pytest_configure(config):
    """Set the thread count and the priority, which the workers inherit with all that they start."""
    if config.getoption("numprocesses"):
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        # The dashboard's job process lowers itself to this priority, and would starve beside tests that did not.
        with suppress(psutil.AccessDenied):
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
