"""Running a `slopewise` command, and telling each step's time and the peak memory of its process tree.

The command runs unchanged in a child process, beside one thread that notes which step is on the stack.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

# Each step's functions. While steps are nested, the first one listed gets the time.
STEPS = {
    "imports": ("_find_and_load",),
    "flow routing": ("cached_flow",),
    "context factors": ("derive_context",),
    "slope units": ("cut_slope_units",),
    "zonal statistics": ("zonal_statistics",),
    "terrain factors": ("derive_terrain",),
    "align the layers": ("align_layers", "align_dem"),
    "samples and folds": ("prepare", "make_folds", "with_context_factors"),
    "write the factors": ("export_layer",),
    "screening": ("screen_factors",),
    "training and validation": ("cross_validate", "predict_baselines"),
    "mapping": ("write_susceptibility",),
    "zoning": ("write_zones", "apply_zone_rule"),
    "uncertainty": ("uncertainty",),
    "unfamiliar ground": ("outside_applicability_mask",),
    "debris reach": ("runout_mask",),
    "GIS layers": ("write_gis_layers",),
}
OTHER, WHOLE = "other", "whole command"
_PERIOD_S = 0.02
_PERIODS_A_SEARCH = 10  # for new processes, which is slow


@dataclass
class Cost:
    """The time and the peak memory of one step."""

    seconds: float = 0.0
    peak_bytes: int = 0


def measure(*arguments: object, cache: Path) -> dict[str, Cost]:
    """Run a `slopewise` command, and return the cost of each of its steps and of the whole.

    Memory is the sum of the resident sets, so mapped files count, and shared libraries count once for each process.
    """
    with tempfile.TemporaryDirectory() as folder:
        log, started = Path(folder, "steps"), time.time()
        resident: list[tuple[float, int]] = []
        command = [sys.executable, "-m", "benchmarks.scale_probe", log, *arguments]
        environment = os.environ | {"SLOPEWISE_CACHE": str(cache)}
        with Path(folder, "output").open("w+") as output:
            child = psutil.Popen(
                list(map(str, command)), env=environment, stdout=output, stderr=subprocess.STDOUT
            )
            tree = [child]
            while child.poll() is None:
                with suppress(psutil.Error):
                    if len(resident) % _PERIODS_A_SEARCH == 0 or not all(
                        map(psutil.Process.is_running, tree)
                    ):
                        tree = [child, *child.children(recursive=True)]
                    resident.append((time.time(), sum(process.memory_info().rss for process in tree)))
                time.sleep(_PERIOD_S)
        if child.returncode:
            raise SystemExit(f"slopewise {arguments} failed:\n{Path(folder, 'output').read_text()}")
        whole = Cost(time.time() - started, max(size for _, size in resident))
        notes = [line.split(",") for line in log.read_text().splitlines()]

    ends, costs = [float(end) for end, _ in notes], {step: Cost() for step in (*STEPS, OTHER)}
    for (_, step), start, end in zip(notes, [started, *ends], ends, strict=False):
        costs[step].seconds += end - start
    for moment, size in resident:
        cost = costs[notes[min(bisect_left(ends, moment), len(notes) - 1)][1]]
        cost.peak_bytes = max(cost.peak_bytes, size)
    return {step: cost for step, cost in costs.items() if cost.seconds} | {WHOLE: whole}


def _note_steps(log: Path) -> None:
    """Log the time and the step that is on the stack, until the process ends."""
    with log.open("w", buffering=1) as file:
        while True:
            frames = sys._current_frames().values()
            running = {frame.f_code.co_name for top in frames for frame, _ in traceback.walk_stack(top)}
            del frames  # they would keep a finished step's arrays alive
            step = next((step for step, names in STEPS.items() if running.intersection(names)), OTHER)
            file.write(f"{time.time()},{step}\n")
            time.sleep(_PERIOD_S)


if __name__ == "__main__":
    threading.Thread(target=_note_steps, args=[Path(sys.argv.pop(1))], daemon=True).start()
    from slopewise.cli import main

    main()
