"""Running the trials of an experiment, together where they can share a batch."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from slopewise.device import choose_device
from slopewise.errors import InputError
from slopewise.executor import Executor
from slopewise.models.parallel import parallel_map
from slopewise.models.training.plan import TrainingPlan, group_plans
from slopewise.optimizers import SWARMS
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.outputs import OutputFolder
from slopewise.study.folder import Study
from slopewise.study.inputs import input_paths
from slopewise.study.runs.reading import write_table
from slopewise.workflow.experiments.evaluate import evaluate_recipes
from slopewise.workflow.experiments.legacy import LegacySweepTable
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.stored import read_sweeps, save_sweep
from slopewise.workflow.experiments.trials import TRIALS_FOLDER, PlannedTrial, Sweep, TrialResult, plan_trials
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import require_answers

_MOST_AT_ONCE = 15  # so that results keep arriving, and a stop loses little


def run_experiment(
    name: str,
    study: Study | Path | str,
    out: Path | str | None = None,
    *,
    models: Sequence[str] = (),
    setting: str | None = None,
    values: Sequence[Any] = (),
    budget: str = "quick",
    device: str = "auto",
    executor: Executor | None = None,
    report: Reporter = silent,
) -> Sweep:
    """Run the trials that `out` does not hold yet, and write their tables there.

    Results that it holds from before a change of the study are kept apart, in the sweep's `earlier`.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    out = None if out is None else Path(out)
    study.require_writable(out)
    folder = out or study.experiments
    request = ExperimentRequest(
        name=name, models=tuple(models), setting=setting, values=tuple(values), budget=budget
    )
    trials, chosen = plan_trials(study, request, folder), choose_device(device)
    waiting = [trial for trial in trials if trial.read_result() is None]
    # Once, with the first outcome, so that a study that cannot be read leaves nothing behind.
    store = cache(partial(save_sweep, study, request, trials, folder))
    hosted = executor.remote_function(evaluate_recipes) if executor else nullcontext(evaluate_recipes)
    with study.cache.in_use(), hosted as attempt:
        bench = _Bench(study, out, chosen, attempt, store, len(trials), len(trials) - len(waiting))
        if waiting:
            bench.check(sub_reporter(report, bench.done / len(trials), bench.done / len(trials)))
        parallel_map(
            [partial(bench.run, batch) for batch in _batches(waiting)],
            sub_reporter(report, bench.done / len(trials), 1),
            executor.worker_count if executor else 1,
        )
    sweep = Sweep.of(request, trials)
    if len(sweep.refusals) == len(trials):
        raise InputError(sweep.refusals[0])
    with study.locked(out):
        store()
    sweep = replace(sweep, earlier=[one for one in read_sweeps(study, name, folder) if one.warning])
    with study.locked(out), experiment_output_folder(study, folder).staging() as new:
        write_table(new / f"{name}.csv", sweep.table())
        if request.experiment.repeats:
            write_table(new / f"{name}-spread.csv", sweep.summary_table())
        else:
            write_table(new / f"{name}-ranking.csv", sweep.ranking(sweep.metric))
        if sweep.earlier:
            tables = [one.table().assign(made=one.created, warning=one.warning) for one in sweep.earlier]
            write_table(new / f"{name}-earlier.csv", pd.concat(tables))
    return sweep


def experiment_output_folder(study: Study, folder: Path) -> OutputFolder:
    """Guard the folder of an experiment's tables and charts. The study's own hidden one holds nothing else."""

    def recognises(file: Path) -> bool:
        return folder.resolve() == study.experiments.resolve() or bool(
            LegacySweepTable.read(file, folder / TRIALS_FOLDER)
        )

    return OutputFolder(folder, input_paths(study), recognises)


def _batches(trials: Sequence[PlannedTrial]) -> Iterator[list[PlannedTrial]]:
    """Trials share a batch only on the same samples. A swarm fills one by itself, and draws its own curve."""
    alike: dict[str, list[tuple[PlannedTrial, TrainingPlan]]] = {}
    for trial in trials:
        recipe = trial.entry.recipe(trial.study.settings.sampling, {})
        apart = trial.path if trial.entry.effective_optimizer in SWARMS else None
        key = repr((id(trial.study), trial.entry.model, recipe.encoding, recipe.sampling, apart))
        alike.setdefault(key, []).append((trial, recipe.plan))
    for group in alike.values():
        for together in group_plans([plan for _, plan in group]):
            for start in range(0, len(together), _MOST_AT_ONCE):
                yield [group[index][0] for index in together[start : start + _MOST_AT_ONCE]]


@dataclass
class _Bench:
    """Prepares each batch and keeps its outcomes here, wherever `attempt` trains it. Several threads may share it."""

    study: Study
    out: Path | None
    device: torch.device
    attempt: Callable[..., list[TrialResult]]
    store: Callable[[], None]  # records the sweep that the outcomes belong to
    planned: int
    done: int
    _latest: Prepared | None = None
    _preparing: threading.Lock = field(default_factory=threading.Lock)
    _keeping: threading.Lock = field(default_factory=threading.Lock)

    def check(self, report: Reporter) -> None:
        """Stop at an open question of the study itself, whatever the trials vary."""
        self._latest = prepare(self.study, report)
        require_answers(self._latest)

    def run(self, batch: Sequence[PlannedTrial], report: Reporter) -> None:
        def tell(event: ProgressEvent) -> None:
            report(ProgressEvent(event.stage, event.fraction, run=f"Trial {self.done + 1} of {self.planned}"))

        try:
            prepared = self._prepared(batch[0], sub_reporter(tell, 0, 0))
            recipes, folds = [prepared.recipe(trial.entry) for trial in batch], prepared.folds
        except InputError as error:
            if batch[0].study is self.study:
                raise
            outcomes, about = [TrialResult(refusal=str(error))] * len(batch), {}
        else:
            # An error from here is the cluster's, and must not be kept as the trial's.
            seed, unit_map = prepared.study.settings.seed, prepared.study_units.unit_map
            outcomes = self.attempt(recipes, prepared.samples, folds, seed, self.device, report=tell)
            about = {"units": unit_map.count if unit_map else None, "scheme": folds.scheme}
        with self._keeping, self.study.locked(self.out):
            self.store()
            for trial, outcome in zip(batch, outcomes, strict=True):
                outcome.model_copy(update=about).write(trial.path)
            self.done += len(batch)

    def _prepared(self, trial: PlannedTrial, report: Reporter) -> Prepared:
        """One at a time, since a large study takes most of this machine's memory."""
        with self._preparing:
            report(ProgressEvent("Preparing", 0.0))
            if self._latest is None or self._latest.study is not trial.study:
                self._latest = prepare(trial.study, report)
            return with_context_factors(self._latest, trial.entry.model, report)
