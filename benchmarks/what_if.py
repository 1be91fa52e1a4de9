"""How long a what-if takes on 70,000 slope units: python -m benchmarks.what_if

The study is the simulated valley. Each timing is of a scenario that has not been tried before, from the change
to all that its page shows: the rasters, the tables and the change in exposure. The target is under 1 s.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

import slopewise
from slopewise.examples.valley import write_valley
from slopewise.study.folder import Study
from slopewise.study.scenarios import AddRoad, Change, Reclass, Scale, Scenario, ScenarioArea
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.scenarios.result import exposure_change
from slopewise.workflow.scenarios.run import run_scenario

SIZE = 1890  # cells of 30 m a side: 3,215 km², the area of the slope-unit paper's county


def measure(folder: Path, units: int, model: str, repeats: int) -> None:
    """Train on the valley's slope units, and print the median time of each kind of scenario."""
    if not folder.exists():
        write_valley(folder, size=SIZE)
    study = Study.open(folder).changed(units={"kind": "slope_units", "count": units})
    study.save()
    (run,), prepared = slopewise.run_study(study, models=[model]), prepare(study)
    grid, unit_map = prepared.grid, prepared.study_units.unit_map
    assert grid is not None and unit_map is not None
    print(f"{unit_map.count:,} slope units on {grid.size:,} cells, {model}")
    rng = np.random.default_rng()

    def anywhere(count: int) -> tuple[tuple[float, float], ...]:
        return tuple((x, y) for x, y in grid.centres(rng.integers(grid.size, size=count)).tolist())

    def fresh_changes() -> dict[str, Change]:
        return {
            "rainfall scaled everywhere": Scale(factor="rainfall", percent=rng.uniform(10, 30)),
            "forest cleared in a drawn area": Reclass(
                factor="land_use",
                classes=("Forest",),
                to="Bare ground",
                area=ScenarioArea(polygon=anywhere(3)),
            ),
            "a drawn road": AddRoad(factor="road_distance", line=anywhere(5)),
        }

    def seconds(change: Change) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        result = run_scenario(study, run, prepared, Scenario(name="Benchmark", changes=(change,)))
        _ = result.summary, result.warnings, result.transition_table, exposure_change(study, result)
        return time.perf_counter() - wall, time.process_time() - cpu

    first = seconds(Scale(factor="pga", percent=rng.uniform(10, 30)))
    print(f"{'first, which places the exposure files':40}{first[0]:6.2f} s ({first[1]:.2f} s of CPU)")
    rounds = [{name: seconds(change) for name, change in fresh_changes().items()} for _ in range(repeats)]
    for name in rounds[0]:
        wall, cpu = np.median([timings[name] for timings in rounds], axis=0)
        print(f"{name:40}{wall:6.2f} s ({cpu:.2f} s of CPU), median of {repeats}")


def main() -> None:
    """Time the scenarios, in a temporary folder unless one is given."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=70_000)
    parser.add_argument("--model", default="mlp")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the study and its cache between calls")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        os.environ["SLOPEWISE_CACHE"] = str(home / "cache")
        measure(home / "valley", arguments.units, arguments.model, arguments.repeats)


if __name__ == "__main__":
    main()
