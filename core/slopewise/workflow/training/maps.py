"""Writing the maps of a run that has just been trained."""

from functools import partial
from pathlib import Path

import torch

from slopewise.arrays import Values
from slopewise.executor import Executor
from slopewise.geodata.writing import write_cog
from slopewise.mapping.susceptibility import read_strips, write_susceptibility
from slopewise.progress import Reporter
from slopewise.study.runs import reading
from slopewise.units.unit_scores import unit_scores, unit_strips
from slopewise.workflow.maps.zones import map_tags, write_run_zones
from slopewise.workflow.runs.trained import TrainedRun


def write_maps(
    trained: TrainedRun,
    held_out: Values,
    folder: Path,
    device: torch.device,
    report: Reporter,
    executor: Executor | None,
) -> None:
    """Write a run's scores and zones to its folder, unless its samples are a table with no map.

    Both are on the study's units, whose held-out scores are `held_out`. A run that learnt on the cells inside those
    units also keeps the cells' scores.
    """
    units, scored = trained.prepared.mapped_units, trained.prepared.scored_study
    if units is None:
        return
    scores, tags = folder / reading.SUSCEPTIBILITY_FILE, map_tags(scored.study, trained.name)
    unit_map = None if scored is trained.prepared else scored.study_units.unit_map
    predicted = folder / reading.CELL_SUSCEPTIBILITY_FILE if unit_map else scores
    write_susceptibility(
        predicted, units, partial(trained.final.predict, device=device), tags, report, executor
    )
    if unit_map:
        by_unit = unit_scores(read_strips(predicted, units.grid), unit_map)
        write_cog(scores, units.grid, unit_strips(by_unit, unit_map), tags=tags)
    write_run_zones(folder, scores, scored.study, trained.name, scored, held_out)
