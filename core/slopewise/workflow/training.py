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
from slopewise.errors import InputError, ModelsRefusedError
from slopewise.evaluation.cautions import cautions, latest_cautions
from slopewise.evaluation.metrics import estimate
from slopewise.evaluation.periods import LatestScore, period_scores
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import ranking
from slopewise.evaluation.validation import Validated, cross_validate
from slopewise.evaluation.yardsticks import yardsticks
from slopewise.executor import Executor
from slopewise.geodata.wording import listed
from slopewise.progress import Event, Reporter, share, silent
from slopewise.sampling.folds import Folds
from slopewise.study import results, run_writing
from slopewise.study.entries import ModelEntry
from slopewise.study.fingerprint import Fingerprint
from slopewise.study.folder import Study, write_settings
from slopewise.study.history import History
from slopewise.study.interruptions import new_ticket, under_way
from slopewise.study.predictions import save_predictions
from slopewise.study.results import Run
from slopewise.workflow.context import inputs_for
from slopewise.workflow.handover.provenance import save_provenance
from slopewise.workflow.latest_period import LatestTest
from slopewise.workflow.maps.zoned import write_maps
from slopewise.workflow.periods import latest_period
from slopewise.workflow.preparation import Prepared, prepare
from slopewise.workflow.questions import answer_notes, require_answers
from slopewise.workflow.trained import Trained

_PREPARING = 0.1  # shares of the progress bar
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
    """Train, validate and map each model, under `out` or else the study's own results folder.

    A model is an entry or is named as ``"mlp:bbo"``. With none, the study's `[[models]]` are run.
    A model that is refused does not stop the others: `ModelsRefusedError` is raised once they have finished.
    Should the call be cut off, `ticket` names it among the study's interruptions.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    out = study.results if out is None else Path(out)
    entries = study.settings.entries_for(models)
    chosen = choose_device(device)
    run_writing.require_room_for_metrics(study, out)
    for entry in entries:
        run_writing.require_room(study, out, entry.run_name)
    fingerprint, runs = study.fingerprint(), []
    edges = np.linspace(_PREPARING, 1, len(entries) + 1).tolist()
    with (
        under_way(study, out, entries, study.basis(), device, ticket or new_ticket()) as finished,
        study.cache.in_use(),
    ):
        prepared = prepare(study, share(report, 0, _PREPARING))
        if study.fingerprint() != fingerprint:
            raise InputError("A file of the study changed while it was being read. Train again.")
        require_answers(prepared)
        bench = _Bench(prepared, prepared.folds, fingerprint, chosen, executor, out)
        refusals: dict[str, InputError] = {}
        for entry, start, end in zip(entries, edges, edges[1:], strict=False):
            try:
                runs.append(bench.run(entry, share(report, start, end, entry.run_name)))
            except InputError as refusal:
                refusals[entry.run_name] = refusal
            finished(entry.run_name)
        if refusals:
            raise ModelsRefusedError.of(refusals, [run.name for run in runs])
    return runs


@dataclass(frozen=True)
class _Bench:
    """What the runs of one call share."""

    prepared: Prepared
    folds: Folds
    fingerprint: Fingerprint
    device: torch.device
    executor: Executor | None
    out: Path

    @cached_property
    def yardsticks(self) -> dict[str, Predictions]:
        prepared = self.prepared
        return yardsticks(prepared.samples, self.folds, prepared.study.settings.seed, sized=prepared.is_sized)

    @cached_property
    def latest_test(self) -> LatestTest | None:
        start = latest_period(self.prepared)
        return LatestTest(self.prepared.study, start) if start else None

    def run(self, entry: ModelEntry, report: Reporter) -> Run:
        report(Event("Preparing", 0.0))
        prepared = inputs_for(self.prepared, entry.model, share(report, 0, _PREPARING))
        history, started = History(), time.perf_counter()

        def record(event: Event) -> None:
            history.record(event)
            report(event)

        [validated] = cross_validate(
            [prepared.recipe(entry)],
            prepared.samples,
            self.folds,
            seed=prepared.study.settings.seed,
            device=self.device,
            report=share(record, _PREPARING, _TRAINING),
        )
        seconds = time.perf_counter() - started
        latest, notes = self._test_on_latest(entry, share(report, _TRAINING, _TESTING))
        run = self._record(entry, prepared, validated, seconds, latest, notes)
        trained = Trained.of(run.name, prepared, validated)
        with run_writing.writing_run(prepared.study, self.out, run) as folder:
            trained.save(folder)
            history.save(folder)
            save_provenance(trained, folder)
            save_predictions(folder, validated.parts | self.yardsticks)
            write_settings(
                folder / results.SETTINGS, prepared.study.changed(models=[entry.resolved()]).resolved()
            )
            write_maps(trained, folder, self.device, share(report, _TESTING, 1), self.executor)
        return run

    def _test_on_latest(self, entry: ModelEntry, report: Reporter) -> tuple[LatestScore | None, list[str]]:
        """Return the score on the latest period, if the study has one, or else a note on why it failed."""
        if not (test := self.latest_test):
            return None, []
        try:
            return test.score(entry, self.device, report), []
        except InputError as error:
            return None, [f"There is no score on the landslides from {test.start} on. {error}"]

    def _record(
        self,
        entry: ModelEntry,
        prepared: Prepared,
        validated: Validated,
        seconds: float,
        latest: LatestScore | None,
        latest_notes: Sequence[str],
    ) -> Run:
        folds, pooled = self.folds, validated.final.encoder.pooled_classes()
        periods = period_scores(validated.held_out, prepared.samples, folds)
        notes = [
            f"Training saw too little or nothing of these classes of {name.replace('_', ' ')}, which are scored as "
            f"its average: {listed(classes)}."
            for name, classes in pooled.items()
        ]
        notes += filter(None, [validated.eased(entry.plan())])
        if prepared.skips_buffer(entry):
            notes.append(
                "The table has no coordinates, so training non-landslides are drawn at random, and not beyond the "
                "paper's buffer."
            )
        notes += validated.draw.notes
        return Run(
            name=entry.run_name,
            model=entry.model,
            optimizer=entry.used_optimizer,
            fingerprint=self.fingerprint,
            method=versions.METHOD_VERSION,
            basis=self.fingerprint.basis,
            finished=datetime.now(UTC),
            seconds=seconds,
            device=describe_device(self.device),
            scheme=folds.scheme,
            sized_units=prepared.is_sized,
            landslides=prepared.landslides,
            scores=validated.scores,
            yardsticks={name: ranking(one, estimate(one)) for name, one in self.yardsticks.items()},
            periods=periods,
            latest=latest,
            omits_plains=prepared.plains is not None,
            factor_weights=validated.final.factor_weights(),
            pooled_classes=pooled,
            grid=prepared.grid,
            accounts=prepared.account_lines,
            cautions=(
                *cautions(validated.scores, periods, folds.scheme, prepared.is_sized),
                *latest_cautions(latest, prepared.is_sized),
            ),
            notes=(*answer_notes(prepared), *prepared.warnings, *folds.notes, *notes, *latest_notes),
        )
