"""Training, validating and mapping: the step that turns a study into runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from slopewise import versions
from slopewise.device import choose_device, describe_device
from slopewise.errors import InputError, ModelTrainingError
from slopewise.evaluation.baselines import predict_baselines
from slopewise.evaluation.metrics import bootstrap_metrics
from slopewise.evaluation.periods import LatestPeriodScore, period_scores
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import compute_ranking_scores
from slopewise.evaluation.validation import CrossValidationResult, cross_validate
from slopewise.evaluation.warnings import latest_period_warnings, score_warnings
from slopewise.executor import Executor
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.sampling.folds import Folds
from slopewise.study.fingerprint import Fingerprint
from slopewise.study.folder import Study, write_settings
from slopewise.study.runs import reading, writing
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.runs.interruptions import new_ticket, track_pending_runs
from slopewise.study.runs.predictions import save_predictions
from slopewise.study.runs.reading import Run
from slopewise.study.settings.models import ModelEntry
from slopewise.text import join_names
from slopewise.workflow.prepare.model_inputs import averages_cells, entry_inputs
from slopewise.workflow.prepare.periods import latest_period_test_start
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import answer_notes, require_answers
from slopewise.workflow.runs.trained import TrainedRun
from slopewise.workflow.training.latest_period import LatestPeriodTest
from slopewise.workflow.training.maps import write_maps
from slopewise.workflow.training.provenance import save_provenance

_PREPARING = 0.1  # the share of the progress bar at which each stage ends
_TRAINING = 0.75
_TESTING = 0.85


def run_study(
    study: Study | Path | str,
    out: Path | str | None = None,
    models: Sequence[str | ModelEntry] = (),
    *,
    device: str = "auto",
    executor: Executor | None = None,
    ticket: str | None = None,
    report: Reporter = silent,
) -> list[Run]:
    """Train, validate and map each model, and store each result as a run.

    A run replaces any earlier run of the same name, but only once it is complete.

    Parameters
    ----------
    study : Study, Path or str
        The study, or the path of its file or folder.
    out : Path or str, optional
        The folder for the runs. By default it is the study's ``results/``.
    models : sequence of str or ModelEntry
        Each is an entry, a model such as ``"logistic"``, a model with an optimizer such as ``"mlp:bbo"``, or a
        preset. By default the study's ``[[models]]`` are run, or else the ensemble and logistic regression.
    device : str
        The torch device, such as ``"cpu"`` or ``"cuda"``. ``"auto"`` takes a GPU if there is one.
    executor : Cluster, optional
        Workers that compute the maps.
    ticket : str, optional
        The id under which the call is listed if it is interrupted. By default it is a random one.
    report : callable
        Is called with each progress event.

    Returns
    -------
    list of Run
        One for each model, in order.

    Raises
    ------
    QuestionError
        If the data raises a question that must be answered first. See `Study.with_answer`.
    InputError
        If a file or a setting cannot be used. A model that cannot be trained does not stop the others: the subclass
        `ModelTrainingError` is raised once they have finished.

    Examples
    --------
    >>> [run] = slopewise.run_study("valley", models=["logistic"])  # doctest: +SKIP
    >>> auc = run.scores.held_out.auc  # doctest: +SKIP
    """
    study = study if isinstance(study, Study) else Study.open(study)
    out = study.results if out is None else Path(out)
    entries = study.settings.entries_for(models)
    chosen = choose_device(device)
    writing.require_metrics_replaceable(study, out)
    for entry in entries:
        writing.require_run_replaceable(study, out, entry.run_name)
    fingerprint, runs = study.fingerprint(), []
    edges = np.linspace(_PREPARING, 1, len(entries) + 1).tolist()
    with (
        track_pending_runs(
            study, out, entries, study.fingerprint_digest(), device, ticket or new_ticket()
        ) as finished,
        study.cache.in_use(),
    ):
        prepared = prepare(study, sub_reporter(report, 0, _PREPARING))
        if study.fingerprint() != fingerprint:
            raise InputError("A file of the study changed while it was being read. Train again.")
        require_answers(prepared)
        trainer = _RunTrainer(prepared, prepared.folds, fingerprint, chosen, executor, out)
        refusals: dict[str, InputError] = {}
        for entry, start, end in zip(entries, edges, edges[1:], strict=False):
            try:
                runs.append(trainer.run(entry, sub_reporter(report, start, end, entry.run_name)))
            except InputError as refusal:
                refusals[entry.run_name] = refusal
            finished(entry.run_name)
        if refusals:
            raise ModelTrainingError.from_errors(refusals, [run.name for run in runs])
    return runs


@dataclass(frozen=True)
class _RunTrainer:
    """The trainer of the runs of one call, which holds what they share: samples, folds and baselines."""

    prepared: Prepared
    folds: Folds
    fingerprint: Fingerprint
    device: torch.device
    executor: Executor | None
    out: Path

    @cached_property
    def baseline_predictions(self) -> dict[str, Predictions]:
        """The held-out predictions of each baseline, by its name."""
        prepared = self.prepared
        return predict_baselines(
            prepared.samples,
            self.folds,
            prepared.study.settings.seed,
            has_unequal_units=prepared.has_unequal_units,
        )

    @cached_property
    def latest_test(self) -> LatestPeriodTest | None:
        """The test on the latest period, or None if the study's landslides allow none."""
        start = latest_period_test_start(self.prepared)
        return LatestPeriodTest(self.prepared.study, start) if start else None

    def run(self, entry: ModelEntry, report: Reporter) -> Run:
        """Cross-validate one model, test it on the latest period, and store it with its maps."""
        report(ProgressEvent("Preparing", 0.0))
        prepared = entry_inputs(self.prepared, entry, sub_reporter(report, 0, _PREPARING))
        history, started = TrainingHistory(), time.perf_counter()

        def record(event: ProgressEvent) -> None:
            history.record(event)
            report(event)

        [validated] = cross_validate(
            [prepared.recipe(entry)],
            prepared.scored_samples,
            self.folds,
            seed=prepared.study.settings.seed,
            device=self.device,
            report=sub_reporter(record, _PREPARING, _TRAINING),
        )
        seconds = time.perf_counter() - started
        latest, notes = self._test_on_latest(entry, sub_reporter(report, _TRAINING, _TESTING))
        run = self._build_run(entry, validated, seconds, latest, notes)
        trained = TrainedRun.from_validation(run.name, prepared, validated, self.device)
        with writing.stage_run(prepared.study, self.out, run) as folder:
            trained.save(folder, validated.held_out)
            history.save(folder)
            save_provenance(trained, folder)
            save_predictions(folder, validated.predictions | self.baseline_predictions)
            write_settings(
                folder / reading.RUN_SETTINGS_FILE,
                prepared.study.changed(models=[entry.resolved_settings()]).resolved_settings(),
            )
            mapping = sub_reporter(report, _TESTING, 1)
            write_maps(trained, validated.held_out, folder, self.device, mapping, self.executor)
        return run

    def _test_on_latest(
        self, entry: ModelEntry, report: Reporter
    ) -> tuple[LatestPeriodScore | None, list[str]]:
        """Return the score on the latest period, if the study has one, or else a note on why it failed."""
        if not (test := self.latest_test):
            return None, []
        try:
            return test.score(entry, self.device, report), []
        except InputError as error:
            return None, [f"There is no score on the landslides from {test.start} on. {error}"]

    def _build_run(
        self,
        entry: ModelEntry,
        validated: CrossValidationResult,
        seconds: float,
        latest: LatestPeriodScore | None,
        latest_notes: Sequence[str],
    ) -> Run:
        """Gather a trained model's scores, baselines, warnings and notes into its record."""
        prepared, folds, pooled = self.prepared, self.folds, validated.final.encoder.pooled_classes()
        periods = period_scores(validated.held_out, prepared.samples, folds)
        notes = [
            f"Training saw too little or nothing of these classes of {name.replace('_', ' ')}, which are scored as "
            f"its average: {join_names(classes)}."
            for name, classes in pooled.items()
        ]
        notes += filter(None, [validated.reduced_ridge_note(entry.plan())])
        if prepared.skips_buffer(entry):
            notes.append(
                "The table has no coordinates, so training non-landslides are drawn at random, and not beyond the "
                "paper's buffer."
            )
        if entry.learn_on == "cells" and prepared.has_unequal_units and not averages_cells(prepared, entry):
            notes.append(
                "No factor in use comes from a raster, so the model learnt on the units and not on cells."
            )
        notes += validated.training_rows.notes
        return Run(
            name=entry.run_name,
            model=entry.model,
            optimizer=entry.effective_optimizer,
            fingerprint=self.fingerprint,
            method=versions.METHOD_VERSION,
            fingerprint_digest=self.fingerprint.digest,
            finished=datetime.now(UTC),
            seconds=seconds,
            device=describe_device(self.device),
            scheme=folds.scheme,
            has_unequal_units=prepared.has_unequal_units,
            averages_cells=averages_cells(prepared, entry),
            landslides=prepared.landslide_count,
            scores=validated.scores,
            baselines={
                name: compute_ranking_scores(one, bootstrap_metrics(one))
                for name, one in self.baseline_predictions.items()
            },
            periods=periods,
            latest=latest,
            omits_plains=prepared.plains is not None,
            factor_weights=validated.final.factor_weights(),
            pooled_classes=pooled,
            grid=prepared.grid,
            input_log=prepared.input_log_lines,
            score_warnings=(
                *score_warnings(validated.scores, periods, folds.scheme, prepared.has_unequal_units),
                *latest_period_warnings(latest, prepared.has_unequal_units),
            ),
            notes=(*answer_notes(prepared), *prepared.warnings, *folds.notes, *notes, *latest_notes),
        )
