"""What a random split adds to a score: one model on the same samples, in as many random folds as regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from slopewise.errors import InputError, ModelTrainingError
from slopewise.evaluation.scores import Interval
from slopewise.progress import Reporter, silent, sub_reporter
from slopewise.questions import QuestionError
from slopewise.sampling.folds import Folds, make_folds
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import ValidationSettings
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.runs.reading import Run, read_runs
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.maps.zones import run_cache_key
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import require_answers
from slopewise.workflow.runs.management import read_run_settings

# A rigid model and a flexible one, which can be compared without having been trained as runs.
DEFAULT_COMPARED_MODELS = "logistic", "forest"


class SplitScores(Record):
    """Held-out AUC, or on units of unequal area capture. `interval` is that of `regions`."""

    regions: float
    interval: Interval
    random: float

    @property
    def gap(self) -> float:
        """Between the scores as they are printed, so that a class can check the subtraction."""
        return round(self.random, 3) - round(self.regions, 3)

    @property
    def is_above_interval(self) -> bool:
        """Whether the random split's score lies above the interval of the honest one."""
        return round(self.random, 3) > round(self.interval[1], 3)


@dataclass(frozen=True)
class FoldSeparation:
    """`neighbour_m` is the median distance from a held-out landslide to the nearest one in training."""

    folds: Folds
    median_distance_m: float

    @classmethod
    def of(cls, samples: Samples, folds: Folds) -> "FoldSeparation":
        assert samples.xy is not None
        xy, fold = samples.xy[samples.label], folds.fold[samples.label]
        apart_m = [KDTree(xy[fold != turn]).query(xy[fold == turn])[0] for turn in range(folds.count)]
        return cls(folds, float(np.median(np.concatenate(apart_m))))


def with_spatial_validation(study: Study) -> Study:
    """The study as it is validated by default, whatever scheme it has chosen."""
    if study.settings.scheme == "spatial":
        return study
    return study.changed(validation=ValidationSettings("spatial", study.settings.validation.folds))


def spatial_and_random_folds(prepared: Prepared) -> tuple[FoldSeparation, FoldSeparation]:
    """The regions of a study that is prepared `with_spatial_validation`, and as many random folds."""
    samples, regions = prepared.samples, prepared.folds
    if samples.xy is None:
        raise InputError(
            "The table has no coordinates, so no region can be held out. Name its x and y columns."
        )
    mixed = make_folds(samples, ValidationSettings("random", regions.count), prepared.study.settings.seed)
    return FoldSeparation.of(samples, regions), FoldSeparation.of(samples, mixed)


def read_split_scores(study: Study, names: Sequence[str]) -> dict[str, SplitScores]:
    """Those that `compare_splits` has worked out."""
    paths = {name: contender.path for name, contender in _contenders(study, names).items()}
    return {name: SplitScores.read(path, "Empty the cache.") for name, path in paths.items() if path.exists()}


def compare_splits(
    study: Study | Path | str,
    names: Sequence[str] = DEFAULT_COMPARED_MODELS,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> dict[str, SplitScores]:
    """Score each run, or else each model with its defaults, both ways. Only the cache is written."""
    from slopewise.device import choose_device  # pages read the scores without loading torch
    from slopewise.evaluation.validation import cross_validate

    study = study if isinstance(study, Study) else Study.open(study)
    chosen = choose_device(device)

    def score(contender: _Contender, report: Reporter) -> SplitScores:
        prepared = prepare(contender.study)
        require_answers(prepared)
        prepared = with_context_factors(prepared, contender.entry.model)
        recipes, seed = [prepared.recipe(contender.entry)], study.settings.seed
        known = [contender.run.scores] if contender.run and contender.run.scheme == "spatial" else []
        wanted = spatial_and_random_folds(prepared)[len(known) :]
        for done, split in enumerate(wanted):
            part = sub_reporter(report, done / len(wanted), (done + 1) / len(wanted))
            [found] = cross_validate(
                recipes, prepared.samples, split.folds, seed=seed, device=chosen, report=part
            )
            known.append(found.scores)
        regions, mixed = (scores.held_out for scores in known)
        if prepared.has_unequal_units:
            return SplitScores(
                regions=regions.capture, interval=regions.capture_interval, random=mixed.capture
            )
        return SplitScores(regions=regions.auc, interval=regions.auc_interval, random=mixed.auc)

    with study.cache.in_use():
        missing = {name: one for name, one in _contenders(study, names).items() if not one.path.exists()}
        refusals = {}
        for done, (name, contender) in enumerate(missing.items()):
            part = sub_reporter(report, done / len(missing), (done + 1) / len(missing), name)
            try:
                score(contender, part).write(contender.path)
            except QuestionError:
                raise  # it stops every model alike
            except InputError as refusal:
                refusals[name] = refusal
        if refusals:
            raise ModelTrainingError.from_errors(refusals, [name for name in names if name not in refusals])
        return read_split_scores(study, names)


@dataclass(frozen=True)
class _Contender:
    """A model, and the study `with_spatial_validation` with the settings by which it learns."""

    study: Study
    entry: ModelEntry
    run: Run | None

    @property
    def path(self) -> Path:
        settings = self.study.settings
        learning = settings.sampling, settings.screening, [factor.encoding for factor in settings.factors]
        entry = self.entry.resolved_settings() | {"name": None}
        run = self.run and run_cache_key(self.study, self.run)  # its own score is taken over
        return self.study.cache.path(
            "splits", self.study.fingerprint_digest(), learning, entry, run, suffix=".json"
        )


def _contenders(study: Study, names: Sequence[str]) -> dict[str, _Contender]:
    found = {}
    runs = {run.name: run for run in read_runs(study.results) if run.is_current(study)}
    for name in names:
        if run := runs.get(name):
            made_with = read_run_settings(study, run)
            found[name] = _Contender(
                with_spatial_validation(study.with_training_settings(made_with)), made_with.models[0], run
            )
        else:
            entry = study.changed(models=[]).settings.entries_for([name])[0]
            found[name] = _Contender(with_spatial_validation(study), entry, None)
    return found
