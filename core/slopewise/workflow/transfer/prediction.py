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
from slopewise.mapping.susceptibility import distributed_scorer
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
from slopewise.workflow.runs.score_maps import write_score_maps
from slopewise.workflow.transfer.saved_zones import ZoneTransfer
from slopewise.workflow.transfer.target_area import (
    ModelInputSpec,
    TargetArea,
    match_names,
    prepare_target_area,
)

GAPS_FILE = "gaps.tif"
UNVALIDATED_NOTE = (
    "The run was tested only on its own area. How well it predicts here is unknown until this map is checked "
    "against landslides mapped here."
)


@dataclass(frozen=True)
class Prediction:
    """A summary of a run's map of another area.

    `zones` has each zone's share of the ground. The other shares, from 0 to 1, are of the scored ground.
    `outside_share` is the share on which some factor is beyond its training range, and `outside` gives that by
    factor. `unseen` has, by factor and class, the share in classes that were scored as the average class.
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
    """Apply a saved run to another study's area, without training again.

    Writes `susceptibility.tif` and `zones.tif`, or `scores.csv` for a table of samples. Where a factor is missing,
    it also writes `gaps.tif`, and for a run that learnt on the cells inside its units, `cell_susceptibility.tif`.
    The zones are cut at the run's own breaks.

    Parameters
    ----------
    run : Path or str
        The folder of one run. The files that it was trained on are not needed.
    study : Study, Path or str
        The study of the target area. It needs the run's factors under the same names, but no landslides.
    out : Path or str
        The folder to write to.
    device : str
        "auto", "cuda", "mps" or "cpu".
    executor : Cluster, optional
        A cluster to score on.
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    Prediction
        Each zone's share of the ground, how much ground is outside the training range, and `notes` in sentences.

    Raises
    ------
    InputError
        If `run` is not a saved run, the study lacks one of its factors or has much coarser cells, or `out` holds a
        run or files that would be overwritten.

    Examples
    --------
    >>> import slopewise
    >>> prediction = slopewise.predict("valley/results/logistic", "next-valley", "maps")  # doctest: +SKIP
    >>> print(prediction.zones, *prediction.notes, sep="\\n")  # doctest: +SKIP
    """
    folder, out, chosen = Path(run), Path(out), choose_device(device)
    record, pipeline = _load_run(folder, out)
    study = study if isinstance(study, Study) else Study.open(study)
    settings, provenance = record.settings(folder), read_provenance(folder)
    gridded = record.grid if settings.dem or any(factor.path for factor in settings.factors) else None
    cell_m = gridded.cell_m if gridded else None
    spec = ModelInputSpec(
        pipeline.encoder.factors,
        settings,
        cell_m,
        provenance.threshold_m2,
        provenance.sliver_m2,
        provenance.smoothing_m,
        record.averages_cells,
    )
    with (
        study.cache.in_use(),
        distributed_scorer(executor, partial(pipeline.predict, device=chosen)) as score,
    ):
        target = prepare_target_area(study, spec, sub_reporter(report, 0, 0.5))
        units, transfer = (
            target.built.units,
            ZoneTransfer(folder, record, settings.zones, study.settings.zones),
        )
        ranges = {name: span for name, span in provenance.ranges.items() if name not in pipeline.encoder.held}
        scorer = _Scorer.from_pipeline(target, pipeline, score, ranges)
        output = OutputFolder(out, input_paths(study))
        with output.staging() as new:
            if isinstance(units, MappedUnits):
                # The map holds for what set off the landslides that the run learnt from.
                tags = map_tags(study.changed(trigger=settings.trigger), record.name)
                tags |= {"TRAINED_ON": settings.name}
                averaged = target.built.unit_map if record.averages_cells else None
                write_score_maps(new, units, averaged, scorer, tags, sub_reporter(report, 0.5, 0.9))
                if scorer.has_gaps:
                    write_cog(
                        new / GAPS_FILE, units.grid, units.rasterize(scorer.gaps), dtype="uint8", nodata=255
                    )
                report(ProgressEvent("Zoning", 0.9))
                zoning_layers, scale = zoning_layers_and_scale(
                    units.grid, target.layers, target.built.unit_map
                )
                zones, rule = transfer.write_map(new, zoning_layers, tags | {"LARGEST_SCALE": f"1:{scale}"})
            else:
                assert isinstance(units, TableUnits) and target.rows is not None
                zones, rule = transfer.write_table(new, target.rows, scorer(units.table))
    if not scorer.has_gaps:
        output.remove(GAPS_FILE)
    if not record.averages_cells:
        output.remove(reading.CELL_SUSCEPTIBILITY_FILE)
    unvalidated = [] if isinstance(units, MappedUnits) and units.grid == record.grid else [UNVALIDATED_NOTE]
    notes = (*target.notes, *record.warnings, *rule.warnings, *scorer.notes(), *unvalidated)
    return Prediction(zones, scorer.outside_share, scorer.outside, scorer.unseen, notes)


def _load_run(folder: Path, out: Path) -> tuple[Run, Pipeline]:
    """Read the run in a folder and load its final model, after checking that `out` holds no run."""
    if not (folder / reading.RUN_FILE).is_file():
        inside = sorted(record.parent for record in folder.glob(f"*/{reading.RUN_FILE}"))
        example = f", such as {inside[0]}" if inside else ", as `slopewise run` writes it"
        raise InputError(f"{folder} is not a saved run. Give the folder of one run{example}.")
    if (out / reading.RUN_FILE).exists():
        raise InputError(f"{out} holds a run, whose maps would be overwritten. Write to another folder.")
    record = reading.read_run(folder, "Copy the run's whole folder again.")
    return record, Pipeline.load(folder / reading.MODEL_DIR)


@dataclass
class _Scorer:
    """A scoring function for the target area, which also tallies the ground that training did not cover.

    `recoding` gives, by factor, the run's number for each class of the target area, or NaN for one that the run
    lacks. `averaged` lists the classes that are scored as the average class.
    """

    target: TargetArea
    factors: tuple[Factor, ...]
    predict: Callable[[Values], Values]
    ranges: dict[str, tuple[float, float]]
    recoding: dict[str, Values]
    averaged: dict[str, list[int]]
    _lock: threading.Lock = field(default_factory=threading.Lock)  # strips are scored on several threads
    _total: float = 0.0
    _outside_any: float = 0.0
    _gap_area: float = 0.0
    _outside: Counter[str] = field(default_factory=Counter)
    _unseen: Counter[tuple[str, str]] = field(default_factory=Counter)

    @classmethod
    def from_pipeline(
        cls,
        target: TargetArea,
        pipeline: Pipeline,
        predict: Callable[[Values], Values],
        ranges: dict[str, tuple[float, float]],
    ) -> "_Scorer":
        """Match the target area's classes to those of a pipeline, by name."""
        factors, pooled = pipeline.encoder.factors, pipeline.encoder.pooled_classes()
        recoding, averaged = {}, {}
        for factor, column in zip(factors, target.columns, strict=True):
            if factor.scale == "categorical":
                places = match_names(target.built.units.factors[column].classes, factor.classes)
                recoding[factor.name] = np.array([*places, None], np.float32)
                averaged[factor.name] = [
                    number
                    for number, place in enumerate(places)
                    if place is None or factor.classes[place] in pooled.get(factor.name, ())
                ]
        return cls(target, factors, predict, ranges, recoding, averaged)

    def __call__(self, given: Values) -> Values:
        with self._lock:
            values = self._recode_and_count(given)
        return self.predict(values)

    def _recode_and_count(self, given: Values) -> Values:
        """Return values in the run's own columns and class numbers, and add them to the tallies."""
        units = self.target.built.units
        area = units.area_m2[units.complete] if isinstance(units, RegionUnits) else np.ones(len(given))
        values, outside = given.T[self.target.columns], np.zeros(len(given), bool)
        for factor, column, place in zip(self.factors, values, self.target.columns, strict=True):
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
        self._gap_area += float(area @ self.gaps(given))
        self._outside_any += area[outside].sum()
        return values.T

    def gaps(self, given: Values) -> Values:
        """Return 1 for each unit that lacks one of the run's factors, other than a bearing, and 0 for the others."""
        columns = [
            column
            for factor, column in zip(self.factors, self.target.columns, strict=True)
            if factor.scale != "circular" and factor.name not in CONTEXT_FACTORS
        ]
        return np.asarray(np.isnan(given.T[columns]).any(axis=0), np.float32)

    @property
    def has_gaps(self) -> bool:
        return self._gap_area > 0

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
        """Return sentences on the ground that is in unknown classes, in gaps, or outside the training range."""
        notes = [
            f"{factor}: {_percent(sum(shares.values()))} of the ground is in {pluralize(len(shares), 'class')} "
            f"with few or no training samples. It is scored as the average class: {join_names(shares)}."
            for factor, shares in self.unseen.items()
        ]
        if self.has_gaps:
            where = f" {GAPS_FILE} is 1 there." if isinstance(self.target.built.units, MappedUnits) else ""
            notes.append(
                f"{_percent(self._gap_area / self._total)} of the ground lacks a factor, and is scored as if it had "
                f"the average value.{where}"
            )
        largest = join_names(
            (
                f"{name} on {_percent(part)} (trained on {self.ranges[name][0]:,.4g} to {self.ranges[name][1]:,.4g})"
                for name, part in self.outside.items()
            ),
            limit=3,
        )
        detail = f", where the scores are extrapolated: {largest}" if largest else ""
        return [
            *notes,
            f"{_percent(self.outside_share)} of the ground is outside the training range{detail}.",
        ]


def _percent(part: float) -> str:
    """Format a share as a percentage, with enough digits that a small one is not shown as zero.

    >>> _percent(0.0002), _percent(0.25)
    ('0.02%', '25.0%')
    """
    return f"{100 * part:.1g}%" if 1e-6 < part < 0.001 else f"{part:.1%}"
