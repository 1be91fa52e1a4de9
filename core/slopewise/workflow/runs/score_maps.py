"""Writing the rasters of a model's scores, for its own area or for another."""

from collections.abc import Callable
from pathlib import Path

from slopewise.arrays import Values
from slopewise.executor import Executor
from slopewise.geodata.writing import write_cog
from slopewise.mapping.susceptibility import read_strips, write_susceptibility
from slopewise.progress import Reporter
from slopewise.study.runs.reading import CELL_SUSCEPTIBILITY_FILE, SUSCEPTIBILITY_FILE
from slopewise.units.base import MappedUnits
from slopewise.units.unit_map import UnitMap
from slopewise.units.unit_scores import unit_scores, unit_strips


def write_score_maps(
    folder: Path,
    units: MappedUnits,
    averaged_over: UnitMap | None,
    score: Callable[[Values], Values],
    tags: dict[str, str],
    report: Reporter,
    executor: Executor | None = None,
) -> None:
    """Score `units`, and write the susceptibility raster to a folder.

    If they are cells that are `averaged_over` larger units, that raster is of those, and the cells' lies beside it.
    """
    scored = folder / (CELL_SUSCEPTIBILITY_FILE if averaged_over else SUSCEPTIBILITY_FILE)
    write_susceptibility(scored, units, score, tags, report, executor)
    if averaged_over:
        by_unit = unit_scores(read_strips(scored, units.grid), averaged_over)
        write_cog(folder / SUSCEPTIBILITY_FILE, units.grid, unit_strips(by_unit, averaged_over), tags=tags)
