"""A scenario's rasters of scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import layer_writer
from slopewise.geodata.writing import write_cog
from slopewise.mapping.what_if.rescoring import CHANGED, NO_ANSWER, OUT_OF_RANGE, UNCHANGED, RescoredStrips
from slopewise.mapping.zones.rule import Codes
from slopewise.progress import ProgressEvent, Reporter

SCORES, DIFFERENCE, STATES, ZONES = "scores.tif", "difference.tif", "states.tif", "zones.tif"


@dataclass(frozen=True)
class ScoreChangeStats:
    """The ground that was scored again, and by how much its score changed."""

    area_m2: float
    beyond_range_m2: float
    no_answer_m2: float
    mean_change: float
    largest_change: float


def write_scenario_rasters(
    folder: Path, before: Path, grid: Grid, rescored: RescoredStrips, report: Reporter
) -> ScoreChangeStats:
    """The new scores, the difference (NaN where nothing was scored again) and each cell's state.

    The first two are left uncompressed, as compressing them would take longer than all the rest.
    """
    cells, total, largest = np.zeros(NO_ANSWER + 1, np.int64), 0.0, 0.0
    with (
        rasterio.open(before) as old_scores,
        layer_writer(folder / SCORES, grid) as scores,
        layer_writer(folder / DIFFERENCE, grid) as differences,
    ):

        def strips() -> Iterator[tuple[slice, Codes]]:
            nonlocal total, largest
            for rows, new, states in rescored:
                report(ProgressEvent("Scoring what changed", rows.stop / grid.height))
                old = old_scores.read(1, window=Window.from_slices(rows, (0, grid.width)))
                difference, kept = new - old, np.isnan(new)
                scores.write(rows, np.where(kept, old, new))
                differences.write(rows, difference)
                total += float(difference.sum(where=~kept, dtype=np.float64))
                largest = float(np.fmax.reduce(np.abs(difference), axis=None, initial=largest))
                cells[:] += [np.count_nonzero(states == state) for state in range(len(cells))]
                yield rows, states

        write_cog(folder / STATES, grid, strips(), dtype="uint8", nodata=UNCHANGED)
    scored = int(cells[CHANGED] + cells[OUT_OF_RANGE])
    area_m2 = (cells * grid.cell_m**2).tolist()
    return ScoreChangeStats(
        scored * grid.cell_m**2, area_m2[OUT_OF_RANGE], area_m2[NO_ANSWER], total / max(scored, 1), largest
    )
