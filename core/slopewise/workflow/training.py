"""Training, validating and mapping: the step that turns a study into runs."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from slopewise.device import choose_device, describe_device
from slopewise.evaluation.scores import Ranking
from slopewise.evaluation.validation import Validated, cross_validate
from slopewise.evaluation.yardsticks import yardsticks
from slopewise.geodata.wording import listed
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Event, Reporter, share, silent
from slopewise.study import results
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study, write_settings
from slopewise.study.history import History
from slopewise.study.results import Run
from slopewise.workflow.context import inputs_for
from slopewise.workflow.preparation import Prepared, prepare
from slopewise.workflow.run_maps import write_maps
from slopewise.workflow.trained import Trained

_PREPARING = 0.1  # shares of the progress bar
_TRAINING = 0.85


def run_study(
    study: Study | Path | str,
    out: Path | str | None = None,
    models: Sequence[str | ModelEntry] = (),
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> list[Run]:
    """Train, validate and map each model, under `out` or else the study's own results folder.

    A model is an entry or is named as ``"mlp:bbo"``. With none, the study's `[[models]]` are run.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    out = study.results if out is None else Path(out)
    entries = study.settings.entries_for(models)
    chosen = choose_device(device)
    for entry in entries:
        results.require_room(out, entry.run_name)
    bench = _Bench(prepare(study, share(report, 0, _PREPARING)), study.basis(), chosen, out)
    edges = np.linspace(_PREPARING, 1, len(entries) + 1).tolist()
    return [
        bench.run(entry, share(report, start, end, entry.run_name))
        for entry, start, end in zip(entries, edges, edges[1:], strict=False)
    ]


def validate_entry(
    prepared: Prepared, entry: ModelEntry, device: torch.device, report: Reporter
) -> Validated:
    settings, samples = prepared.study.settings, prepared.samples
    own, optimizer = entry.settings()
    screening = {factor.name: settings.screening_of(factor.name) for factor in samples.factors}
    recipe = Recipe(entry.model, own, entry.used_optimizer, optimizer, settings.sampling, screening)
    return cross_validate(recipe, samples, prepared.folds, seed=settings.seed, device=device, report=report)


@dataclass(frozen=True)
class _Bench:
    """What the runs of one call share."""

    prepared: Prepared
    basis: str
    device: torch.device
    out: Path

    @cached_property
    def yardsticks(self) -> dict[str, Ranking]:
        prepared = self.prepared
        sized = prepared.built.unit_map is not None
        return yardsticks(prepared.samples, prepared.folds, prepared.study.settings.seed, sized=sized)

    def run(self, entry: ModelEntry, report: Reporter) -> Run:
        prepared, started, history = inputs_for(self.prepared, entry.model), time.perf_counter(), History()

        def record(event: Event) -> None:
            history.record(event)
            report(event)

        validated = validate_entry(prepared, entry, self.device, share(record, 0, _TRAINING))
        seconds = time.perf_counter() - started
        pooled = validated.final.encoder.pooled_classes()
        notes = [
            f"{name}: training saw too little or nothing of {listed(classes)}, scored as the average class."
            for name, classes in pooled.items()
        ]
        settings = {
            key: value for part in filter(None, entry.settings()) for key, value in asdict(part).items()
        }
        repeat = prepared.study.changed(models=[entry.model_dump() | settings]).resolved()
        with results.writing_run(self.out, entry.run_name) as folder:
            trained = Trained.of(entry.run_name, prepared, validated)
            trained.save(folder)
            history.save(folder)
            write_maps(trained, folder, self.device, share(report, _TRAINING, 1))
            run = Run(
                name=entry.run_name,
                model=entry.model,
                optimizer=entry.used_optimizer,
                basis=self.basis,
                finished=datetime.now(UTC),
                seconds=seconds,
                device=describe_device(self.device),
                scheme=prepared.folds.scheme,
                sized_units=prepared.built.unit_map is not None,
                landslides=prepared.landslides,
                scores=validated.scores,
                yardsticks=self.yardsticks,
                factor_weights=validated.final.factor_weights(),
                pooled_classes=pooled,
                grid=prepared.grid,
                accounts=prepared.account_lines,
                notes=(*prepared.warnings, *prepared.folds.notes, *notes),
            )
            write_settings(folder / results.SETTINGS, repeat)
            (folder / results.RECORD).write_text(run.model_dump_json(), "utf-8")
        comparable = [other for other in results.read_runs(self.out) if other.basis == self.basis]
        results.write_table(self.out / results.METRICS_TABLE, results.metrics_table(comparable))
        return run
