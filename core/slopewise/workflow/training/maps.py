"""Writing the maps of a run that has just been trained."""

from functools import partial
from pathlib import Path

import torch

from slopewise.arrays import Values
from slopewise.executor import Executor
from slopewise.progress import Reporter
from slopewise.study.runs import reading
from slopewise.workflow.maps.zones import map_tags, write_run_zones
from slopewise.workflow.runs.score_maps import write_score_maps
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
    averaged = None if scored is trained.prepared else scored.study_units.unit_map
    score, tags = partial(trained.final.predict, device=device), map_tags(scored.study, trained.name)
    write_score_maps(folder, units, averaged, score, tags, report, executor)
    write_run_zones(
        folder, folder / reading.SUSCEPTIBILITY_FILE, scored.study, trained.name, scored, held_out
    )
