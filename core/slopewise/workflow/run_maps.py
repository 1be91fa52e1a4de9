"""A run's maps."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter

from slopewise.mapping.maps import write_susceptibility, write_zones
from slopewise.mapping.zones import Zoning, capture_breaks, landslide_shares
from slopewise.progress import Reporter
from slopewise.study import results
from slopewise.workflow.trained import Trained

_ZONING = "zoning.json"


def write_maps(trained: Trained, folder: Path, device: torch.device, report: Reporter) -> None:
    """Scores and zones, if the study's units have a place on a map."""
    prepared, units, unit_map = trained.prepared, trained.prepared.mapped, trained.prepared.built.unit_map
    if units is None:
        return
    settings = prepared.study.settings
    about = {
        "STUDY": settings.name,
        "RUN": trained.name,
        "TRIGGER": settings.trigger,
        "CREDIT": settings.credit,
    }
    tags = {key: text for key, text in about.items() if text}
    scores = folder / results.SUSCEPTIBILITY
    write_susceptibility(scores, units, partial(trained.final.predict, device=device), tags, report)
    slides = prepared.samples.label & np.isfinite(trained.held_out)
    held_out = trained.held_out[slides], prepared.samples.landslides[slides]
    breaks = capture_breaks(*held_out)
    areas_km2 = write_zones(
        folder / results.ZONES,
        scores,
        units.grid,
        breaks,
        tags,
        landslides=prepared.layers.inventory.footprint if prepared.layers else None,
        unit_labels=unit_map.labels if unit_map else None,
    )
    zoning = Zoning(breaks, landslide_shares(*held_out, breaks), areas_km2)
    (folder / _ZONING).write_bytes(TypeAdapter(Zoning).dump_json(zoning))


def read_zoning(folder: Path) -> Zoning:
    return TypeAdapter(Zoning).validate_json((folder / _ZONING).read_bytes())
