"""Measuring how much a random split inflates a score, against spatial cross-validation with as many folds."""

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
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run, read_runs
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import require_answers
from slopewise.workflow.runs.management import read_run_settings

# A rigid model and a flexible one, which can be compared without having been trained as runs.
DEFAULT_COMPARED_MODELS = "logistic", "forest"


class SplitScores(Record):
    """One model's held-out score on spatial folds (`regions`) and on random folds (`random`).

    The score is AUC, or capture on units of unequal area. `interval` is that of `regions`.
    """

    regions: float
    interval: Interval
    random: float

    @property
    def gap(self) -> float:
        """The random split's score minus the spatial one, both rounded as printed so that a reader can check it."""
        return round(self.random, 3) - round(self.regions, 3)

    @property
    def is_above_interval(self) -> bool:
        """Whether the random split's score lies above the interval of the spatial one."""
        return round(self.random, 3) > round(self.interval[1], 3)


@dataclass(frozen=True)
class FoldSeparation:
    """Folds, with the median distance from a held-out landslide to the nearest one in training."""

    folds: Folds
    median_distance_m: float

    @classmethod
    def from_folds(cls, samples: Samples, folds: Folds) -> "FoldSeparation":
        assert samples.xy is not None
        xy, fold = samples.xy[samples.label], folds.fold[samples.label]
        apart_m = [KDTree(xy[fold != number]).query(xy[fold == number])[0] for number in range(folds.count)]
        return cls(folds, float(np.median(np.concatenate(apart_m))))


def with_spatial_validation(study: Study) -> Study:
    """Return the study under spatial cross-validation, whatever scheme it has chosen."""
    if study.settings.scheme == "spatial":
        return study
    return study.changed(validation=ValidationSettings("spatial", study.settings.validation.folds))


def spatial_and_random_folds(prepared: Prepared) -> tuple[FoldSeparation, FoldSeparation]:
    """Return the spatial folds of a study that was prepared `with_spatial_validation`, and as many random folds."""
    samples, regions = prepared.samples, prepared.folds
    if samples.xy is None:
        raise InputError(
            "The table has no coordinates, so no region can be held out. Name its x and y columns."
        )
    random = make_folds(samples, ValidationSettings("random", regions.count), prepared.study.settings.seed)
    return FoldSeparation.from_folds(samples, regions), FoldSeparation.from_folds(samples, random)


def read_split_scores(study: Study, names: Sequence[str]) -> dict[str, SplitScores]:
    """Read the scores that `compare_splits` has cached for these runs or models. Any others are left out."""
    paths = {name: model.path for name, model in _compared_models(study, names).items()}
    return {name: SplitScores.read(path, "Empty the cache.") for name, path in paths.items() if path.exists()}


def compare_splits(
    study: Study | Path | str,
    names: Sequence[str] = DEFAULT_COMPARED_MODELS,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> dict[str, SplitScores]:
    """Score models on held-out regions and on a random split of the same samples, to show what the latter adds.

    Only the cache is written, and scores that it holds already are not computed again.

    Parameters
    ----------
    study : Study, Path or str
        The study, or the path of its file or folder.
    names : sequence of str
        Each names a current run, whose settings are used, or else a model, which gets its defaults.
    device : str
        The torch device, such as ``"cpu"`` or ``"cuda"``. ``"auto"`` takes a GPU if there is one.
    report : callable
        Is called with each progress event.

    Returns
    -------
    dict of str to SplitScores
        The scores `regions` and `random` of each name, and the `gap` between them.

    Raises
    ------
    QuestionError
        If the data raises a question that must be answered first.
    InputError
        If the samples have no coordinates or a model cannot be trained. The other models are scored first.

    Examples
    --------
    >>> gap = slopewise.compare_splits("valley", ["logistic"])["logistic"].gap  # doctest: +SKIP
    """
    from slopewise.device import choose_device  # pages read the scores without loading torch
    from slopewise.evaluation.validation import cross_validate

    study = study if isinstance(study, Study) else Study.open(study)
    chosen = choose_device(device)

    def score(model: _ComparedModel, report: Reporter) -> SplitScores:
        prepared = prepare(model.study)
        require_answers(prepared)
        inputs = entry_inputs(prepared, model.entry)
        recipes, seed = [inputs.recipe(model.entry)], study.settings.seed
        known = [model.run.scores] if model.run and model.run.scheme == "spatial" else []
        wanted = spatial_and_random_folds(prepared)[len(known) :]
        for done, split in enumerate(wanted):
            part = sub_reporter(report, done / len(wanted), (done + 1) / len(wanted))
            [validated] = cross_validate(
                recipes, inputs.scored_samples, split.folds, seed=seed, device=chosen, report=part
            )
            known.append(validated.scores)
        regions, random = (scores.held_out for scores in known)
        if prepared.has_unequal_units:
            return SplitScores(
                regions=regions.capture, interval=regions.capture_interval, random=random.capture
            )
        return SplitScores(regions=regions.auc, interval=regions.auc_interval, random=random.auc)

    with study.cache.in_use():
        missing = {name: one for name, one in _compared_models(study, names).items() if not one.path.exists()}
        refusals = {}
        for done, (name, model) in enumerate(missing.items()):
            part = sub_reporter(report, done / len(missing), (done + 1) / len(missing), name)
            try:
                score(model, part).write(model.path)
            except QuestionError:
                raise  # it stops every model alike
            except InputError as refusal:
                refusals[name] = refusal
        if refusals:
            raise ModelTrainingError.from_errors(refusals, [name for name in names if name not in refusals])
        return read_split_scores(study, names)


@dataclass(frozen=True)
class _ComparedModel:
    """A model's entry, its run if it has one, and the study under spatial validation with its training settings."""

    study: Study
    entry: ModelEntry
    run: Run | None

    @property
    def path(self) -> Path:
        """The cache file of the model's scores, keyed by everything that decides them."""
        settings = self.study.settings
        learning = settings.sampling, settings.screening, [factor.encoding for factor in settings.factors]
        entry = self.entry.resolved_settings() | {"name": None, "learn_on": self.entry.learns_on_cells}
        run = self.run and run_cache_key(self.study, self.run)  # its own score is taken over
        return self.study.cache.path(
            "splits", self.study.fingerprint_digest(), learning, entry, run, suffix=".json"
        )


def _compared_models(study: Study, names: Sequence[str]) -> dict[str, _ComparedModel]:
    """Resolve each name to a current run of the study, or else to a model with its defaults."""
    models = {}
    runs = {run.name: run for run in read_runs(study.results) if run.is_current(study)}
    for name in names:
        if run := runs.get(name):
            made_with = read_run_settings(study, run)
            models[name] = _ComparedModel(
                with_spatial_validation(study.with_training_settings(made_with)), made_with.models[0], run
            )
        else:
            entry = study.changed(models=[]).settings.entries_for([name])[0]
            models[name] = _ComparedModel(with_spatial_validation(study), entry, None)
    return models
