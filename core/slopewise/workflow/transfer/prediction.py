"""Applying a saved run to another area, with everything that it learnt left as it is."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.arrays import Values
from slopewise.device import choose_device
from slopewise.errors import InputError
from slopewise.executor import Executor
from slopewise.geodata.factor import Factor
from slopewise.geodata.writing import write_cog
from slopewise.mapping.susceptibility import distributed_scorer, write_susceptibility
from slopewise.pipelines.pipeline import Pipeline
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.outputs import OutputFolder
from slopewise.study.folder import Study
from slopewise.study.inputs import input_paths
from slopewise.study.runs import reading
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.runs.reading import Run
from slopewise.terrain.context.factors import CONTEXT_FACTORS
from slopewise.text import join_names, pluralize
from slopewise.units.base import MappedUnits
from slopewise.units.regions import RegionUnits, TableUnits
from slopewise.workflow.maps.zones import map_tags, zoning_layers_and_scale
from slopewise.workflow.transfer.saved_zones import ZoneTransfer
from slopewise.workflow.transfer.target_area import (
    ModelInputSpec,
    TargetArea,
    match_names,
    prepare_target_area,
)

GAPS = "gaps.tif"
UNVALIDATED_NOTE = (
    "The run's scores were earned on its own area. Until this map is checked against landslides mapped here, "
    "nothing vouches for it."
)


@dataclass(frozen=True)
class Prediction:
    """`zones` has each zone's share of the ground. The other shares, from 0 to 1, are of the scored ground.

    `outside_share` has some factor beyond its training range; `outside` gives that by factor. `unseen` has, by
    factor and class, the ground in classes that were scored as average.
    """

    zones: pd.DataFrame
    outside_share: float
    outside: dict[str, float]
    unseen: dict[str, dict[str, float]]
    notes: tuple[str, ...]


def predict(
    run: Path | str,
    study: Study | Path | str,
    out: Path | str,
    *,
    device: str = "auto",
    executor: Executor | None = None,
    report: Reporter = silent,
) -> Prediction:
    """Write `susceptibility.tif` and `zones.tif` for a study's ground, or `scores.csv` for a plain table.

    `run` is the folder of one run, whose own inputs are not needed. Nor does `study` need landslides.
    """
    folder, out, chosen = Path(run), Path(out), choose_device(device)
    record, pipeline = _open(folder, out)
    study = study if isinstance(study, Study) else Study.open(study)
    settings, provenance = record.settings(folder), read_provenance(folder)
    gridded = record.grid if settings.dem or any(factor.path for factor in settings.factors) else None
    cell_m = gridded.cell_m if gridded else None
    expected = ModelInputSpec(
        pipeline.encoder.factors, settings, cell_m, provenance.threshold_m2, provenance.smoothing_m
    )
    with (
        study.cache.in_use(),
        distributed_scorer(executor, partial(pipeline.predict, device=chosen)) as score,
    ):
        ground = prepare_target_area(study, expected, sub_reporter(report, 0, 0.5))
        units, saved = ground.built.units, ZoneTransfer(folder, record, settings.zones, study.settings.zones)
        ranges = {name: span for name, span in provenance.ranges.items() if name not in pipeline.encoder.held}
        scorer = _Scorer.of(ground, pipeline, score, ranges)
        output = OutputFolder(out, input_paths(study))
        with output.staging() as new:
            if isinstance(units, MappedUnits):
                # The map holds for what set off the landslides that the run learnt from.
                tags = map_tags(study.changed(trigger=settings.trigger), record.name)
                tags |= {"TRAINED_ON": settings.name}
                write_susceptibility(
                    new / reading.SUSCEPTIBILITY_FILE, units, scorer, tags, sub_reporter(report, 0.5, 0.9)
                )
                if scorer.has_gaps:
                    write_cog(new / GAPS, units.grid, units.rasterize(scorer.gaps), dtype="uint8", nodata=255)
                report(ProgressEvent("Zoning", 0.9))
                zoned, scale = zoning_layers_and_scale(units.grid, ground.layers, ground.built.unit_map)
                zones, rule = saved.write_map(new, zoned, tags | {"LARGEST_SCALE": f"1:{scale}"})
            else:
                assert isinstance(units, TableUnits) and ground.rows is not None
                zones, rule = saved.write_table(new, ground.rows, scorer(units.table))
    if not scorer.has_gaps:
        output.remove(GAPS)
    untested = [] if isinstance(units, MappedUnits) and units.grid == record.grid else [UNVALIDATED_NOTE]
    notes = (*ground.notes, *record.warnings, *rule.warnings, *scorer.notes(), *untested)
    return Prediction(zones, scorer.outside_share, scorer.outside, scorer.unseen, notes)


def _open(folder: Path, out: Path) -> tuple[Run, Pipeline]:
    if not (folder / reading.RUN_FILE).is_file():
        inside = sorted(record.parent for record in folder.glob(f"*/{reading.RUN_FILE}"))
        example = f", such as {inside[0]}" if inside else ", as `slopewise run` writes it"
        raise InputError(f"{folder} is not a saved run. Give the folder of one run{example}.")
    if (out / reading.RUN_FILE).exists():
        raise InputError(f"{out} holds a run, whose maps would be overwritten. Give another --out.")
    record = reading.read_run(folder, "Copy the run's whole folder again.")
    return record, Pipeline.load(folder / reading.MODEL_DIR)


@dataclass
class _Scorer:
    """Scores the ground's values as the run's own factors, and counts the ground that training did not cover.

    `recoding` gives, by factor, the run's number for each class of this ground: NaN for one that it lacks.
    """

    ground: TargetArea
    factors: tuple[Factor, ...]
    predict: Callable[[Values], Values]
    ranges: dict[str, tuple[float, float]]
    recoding: dict[str, Values]
    averaged: dict[str, list[int]]
    _lock: threading.Lock = field(default_factory=threading.Lock)  # strips are scored on several threads
    _total: float = 0.0
    _outside_any: float = 0.0
    _lacking: float = 0.0
    _outside: Counter[str] = field(default_factory=Counter)
    _unseen: Counter[tuple[str, str]] = field(default_factory=Counter)

    @classmethod
    def of(
        cls,
        ground: TargetArea,
        pipeline: Pipeline,
        predict: Callable[[Values], Values],
        ranges: dict[str, tuple[float, float]],
    ) -> "_Scorer":
        factors, pooled = pipeline.encoder.factors, pipeline.encoder.pooled_classes()
        recoding, averaged = {}, {}
        for factor, column in zip(factors, ground.columns, strict=True):
            if factor.scale == "categorical":
                places = match_names(ground.built.units.factors[column].classes, factor.classes)
                recoding[factor.name] = np.array([*places, None], np.float32)
                averaged[factor.name] = [
                    number
                    for number, place in enumerate(places)
                    if place is None or factor.classes[place] in pooled.get(factor.name, ())
                ]
        return cls(ground, factors, predict, ranges, recoding, averaged)

    def __call__(self, given: Values) -> Values:
        with self._lock:
            values = self._recode_and_count(given)
        return self.predict(values)

    def _recode_and_count(self, given: Values) -> Values:
        units = self.ground.built.units
        area = units.area_m2[units.complete] if isinstance(units, RegionUnits) else np.ones(len(given))
        values, outside = given.T[self.ground.columns], np.zeros(len(given), bool)
        for factor, column, place in zip(self.factors, values, self.ground.columns, strict=True):
            if factor.name in self.recoding:
                classes = units.factors[place].classes
                numbers = np.nan_to_num(column, nan=len(classes)).astype(np.intp)
                by_class = np.bincount(numbers, area, len(classes))
                self._unseen.update(
                    {(factor.name, classes[n]): by_class[n] for n in self.averaged[factor.name]}
                )
                column[:] = self.recoding[factor.name][numbers]
            elif factor.name in self.ranges:
                low, high = self.ranges[factor.name]
                beyond = (column < low) | (column > high)
                self._outside[factor.name] += area[beyond].sum()
                outside |= beyond
        self._total += area.sum()
        self._lacking += float(area @ self.gaps(given))
        self._outside_any += area[outside].sum()
        return values.T

    def gaps(self, given: Values) -> Values:
        """Give 1 for each unit that lacks one of the run's factors, other than a bearing, and 0 for the others."""
        columns = [
            column
            for factor, column in zip(self.factors, self.ground.columns, strict=True)
            if factor.scale != "circular" and factor.name not in CONTEXT_FACTORS
        ]
        return np.asarray(np.isnan(given.T[columns]).any(axis=0), np.float32)

    @property
    def has_gaps(self) -> bool:
        return self._lacking > 0

    @property
    def outside_share(self) -> float:
        return float(self._outside_any / self._total)

    @property
    def outside(self) -> dict[str, float]:
        return {name: float(area / self._total) for name, area in self._outside.most_common() if area}

    @property
    def unseen(self) -> dict[str, dict[str, float]]:
        shares: dict[str, dict[str, float]] = {}
        for (factor, name), area in (+self._unseen).most_common():
            shares.setdefault(factor, {})[name] = float(area / self._total)
        return shares

    def notes(self) -> list[str]:
        notes = [
            f"{factor}: {_percent(sum(shares.values()))} of the ground is in {pluralize(len(shares), 'class')} "
            f"that training saw too little or nothing of, scored as the average class: {join_names(shares)}."
            for factor, shares in self.unseen.items()
        ]
        if self.has_gaps:
            where = f" {GAPS} is 1 there." if isinstance(self.ground.built.units, MappedUnits) else ""
            notes.append(
                f"{_percent(self._lacking / self._total)} of the ground lacks a factor, and is scored as if it had "
                f"the average value.{where}"
            )
        worst = join_names(
            (
                f"{name} on {_percent(part)} (trained on {self.ranges[name][0]:,.4g} to {self.ranges[name][1]:,.4g})"
                for name, part in self.outside.items()
            ),
            limit=3,
        )
        detail = f", where the scores are extrapolated: {worst}" if worst else ""
        return [
            *notes,
            f"{_percent(self.outside_share)} of the ground is outside the training range{detail}.",
        ]


def _percent(part: float) -> str:
    """
    >>> _percent(0.0002), _percent(0.25)
    ('0.02%', '25.0%')
    """
    return f"{100 * part:.1g}%" if 1e-6 < part < 0.001 else f"{part:.1%}"
