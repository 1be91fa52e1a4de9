"""Waiting for a state. The time limit only turns a hang into a failure."""

import os
import time

TIMEOUT_MS = int(os.environ.get("SLOPEWISE_PATIENCE_MS", 180_000))


def wait_until(condition, pause=lambda ms: time.sleep(ms / 1000)):
    """Return the first true value of `condition`. `pause` waits for some milliseconds between two looks."""
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition.__qualname__} stayed false for {TIMEOUT_MS / 1000:g} s")
        pause(25)
    return found
