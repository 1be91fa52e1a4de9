"""Time and peak memory of each step, by cells and by samples, on simulated studies: python -m benchmarks.scale

Every figure comes from a real command, and both `run`s on a grid start with an empty cache. A step's memory is
that of the whole process tree while the step runs. Growth is the exponent of time from each size to the next:
1 is linear. 100M cells need about 20 GB of free disk.
"""

import argparse
import math
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.scale_probe import OTHER, STEPS, WHOLE, Cost, measure
from benchmarks.scale_studies import CELLS_PER_LANDSLIDE, TABLE_FACTORS, grid_study, table_study

MODELS = ["logistic", "ensemble", "bp", "mlp:bbo", "forest"]
COMMANDS = ["ensemble", "factors", "report", "predict", "bp", "units"]
TARGET_GB = 12
_UP_TO_CELLS = {"report": 1e6, "predict": 1e7, "units": 1e7}  # unless asked for, to keep the whole run short
_WARM_UP_CELLS = 250_000
_SHORTEST_S = 0.1  # of a step that is more than noise

Table = dict[str, dict[int, Cost]]  # by row, then size


def grid_costs(
    study: Path, commands: Collection[str], scratch: Path
) -> Iterator[tuple[str, dict[str, Cost]]]:
    """Run the commands on one study, and yield each one's name with the cost of its steps.

    `factors`, `report` and `predict` find the layers that the run before them cached.
    """
    cache, results, out = scratch / "cache", scratch / "results", scratch / "out"
    cells, units = study / "cells.toml", study / "slope_units.toml"
    sessions: list[dict[str, tuple[object, ...]]] = [
        {
            "ensemble": ("run", cells, "--model", "ensemble", "--out", results),
            "factors": ("factors", cells, "--out", out),
            "report": ("report", results, "--out", out),
            "predict": ("predict", results / "ensemble", cells, "--out", out),
        },
        {"bp": ("run", units, "--model", "bp", "--out", results)},
        {"units": ("units", study / "dem.tif", "--out", out)},
    ]
    for session in sessions:
        for name in (name for name in session if name in commands):
            costs = measure(*session[name], cache=cache)
            cached_gb = sum(file.stat().st_size for file in cache.rglob("*")) / 1e9
            print(f"{study.name}, {name}: {_cell(costs[WHOLE])}; cache {cached_gb:.2f} GB", flush=True)
            yield name, costs
            shutil.rmtree(out, ignore_errors=True)
        for folder in cache, results:
            shutil.rmtree(folder, ignore_errors=True)


def print_table(title: str, table: Table, noun: str) -> None:
    """Print the costs by size as a Markdown table, with the exponent of their growth."""
    sizes = sorted({size for row in table.values() for size in row})
    print(f"\n| {title} | {' | '.join(f'{size:,} {noun}' for size in sizes)} | growth |")
    print("|---" * (len(sizes) + 2) + "|")
    for name, row in table.items():
        growth = [
            f"{math.log(row[large].seconds / row[small].seconds, large / small):.2f}"
            if small in row and large in row and row[small].seconds >= _SHORTEST_S
            else "-"
            for small, large in pairwise(sizes)
        ]
        print(f"| {name} | {' | '.join(_cell(row.get(size)) for size in sizes)} | {', '.join(growth)} |")


def _cell(cost: Cost | None) -> str:
    if cost is None:
        return "-"
    return f"{cost.seconds:.1f} s" + (f", {cost.peak_bytes / 1e9:.2f} GB" if cost.peak_bytes else "")


def by_cells(home: Path, sizes: list[int], commands: list[str] | None, scratch: Path) -> None:
    """Measure the commands on grids of these sizes, and print a table for each."""
    tables: dict[str, Table] = {name: {step: {} for step in (*STEPS, OTHER, WHOLE)} for name in COMMANDS}
    print("A small study first, so that no figure includes numba's compiling:")
    for _ in grid_costs(grid_study(home, _WARM_UP_CELLS), ["ensemble", "bp"], scratch):
        pass
    for cells in sizes:
        chosen = commands or [name for name in COMMANDS if cells <= _UP_TO_CELLS.get(name, cells)]
        for name, costs in grid_costs(grid_study(home, cells), chosen, scratch):
            for step, cost in costs.items():
                tables[name][step][cells] = cost
    titles = {"ensemble": "`run`: `ensemble` on cells", "bp": "`run`: `bp` on slope units"}
    for name, table in tables.items():
        shown = {
            step: row
            for step, row in table.items()
            if any(cost.seconds >= _SHORTEST_S for cost in row.values())
        }
        if shown:
            print_table(titles.get(name, f"`{name}`"), shown, "cells")
    peak = max(cost.peak_bytes for table in tables.values() for cost in table[WHOLE].values())
    print(f"\nThe highest peak is {peak / 1e9:.2f} GB (target: under {TARGET_GB} at 100M cells).")


def by_samples(home: Path, sizes: list[int], models: list[str], scratch: Path) -> None:
    """Measure the models' training on tables of these sizes, and print the results."""
    table: Table = {f"`{model}`": {} for model in models}
    for samples in sizes:
        for model in models:
            arguments = "run", table_study(home, samples), "--model", model, "--out", scratch / "table"
            table[f"`{model}`"][samples] = measure(*arguments, cache=scratch / "cache")[
                "training and validation"
            ]
    print_table(f"training and validation, {TABLE_FACTORS} factors", table, "samples")


def main() -> None:
    """Measure by cells, and then by samples."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--millions", type=float, nargs="*", default=[1, 10, 100], help="of cells; none skips them"
    )
    parser.add_argument(
        "--samples", type=int, nargs="*", default=[1000, 10_000, 100_000], help="none skips them"
    )
    parser.add_argument("--models", nargs="+", default=MODELS, help="to train on the samples")
    parser.add_argument(
        "--commands",
        nargs="+",
        choices=COMMANDS,
        help="to run on the cells; report and predict need ensemble. Default: all, but report only up to 1M "
        "cells, and predict and units up to 10M",
    )
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies between calls")
    arguments = parser.parse_args()
    print(f"Simulated studies with one landslide to {CELLS_PER_LANDSLIDE:,} cells, on {os.cpu_count()} cores")
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.keep) as folder:
        scratch = Path(folder).absolute()
        home = (arguments.keep or scratch).absolute()
        if arguments.millions:
            by_cells(
                home, [round(millions * 1e6) for millions in arguments.millions], arguments.commands, scratch
            )
        if arguments.samples:
            by_samples(home, arguments.samples, arguments.models, scratch)


if __name__ == "__main__":
    main()
