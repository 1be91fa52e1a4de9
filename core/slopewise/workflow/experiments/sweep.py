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
from slopewise.geodata.writing import write_table
from slopewise.models.parallel import parallel_map
from slopewise.models.training.plan import TrainingPlan, group_plans
from slopewise.optimizers import SWARMS
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.outputs import OutputFolder
from slopewise.study.folder import Study
from slopewise.study.inputs import input_paths
from slopewise.workflow.experiments.evaluate import evaluate_recipes
from slopewise.workflow.experiments.legacy import LegacySweepTable
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.stored import read_sweeps, save_sweep
from slopewise.workflow.experiments.trials import TRIALS_FOLDER, PlannedTrial, Sweep, TrialResult, plan_trials
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import require_answers

_MAX_BATCH_TRIALS = 15  # so that results keep arriving, and a stop loses little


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
    """Train and score some models at several values of one setting, and write the tables of their scores.

    Each finished trial is stored, so a second call trains only what is missing.

    Parameters
    ----------
    name : str
        The experiment, such as ``"hidden-neurons"`` or ``"seeds"``. ``"setting"`` varies any setting.
    study : Study, Path or str
        The study, or the path of its file or folder.
    out : Path or str, optional
        The folder for the trials and the tables. By default it is the study's own, which the dashboard shows.
    models : sequence of str
        Models such as ``"mlp:bbo"``. By default they are the experiment's own.
    setting : str, optional
        The setting to vary. By default it is the experiment's own.
    values : sequence
        The values to try. By default they are the experiment's own, or some that suit `setting`.
    budget : str
        The training budget of every trial, such as ``"quick"`` or ``"standard"``.
    device : str
        The torch device, such as ``"cpu"`` or ``"cuda"``. ``"auto"`` takes a GPU if there is one.
    executor : Cluster, optional
        Workers that train the trials.
    report : callable
        Is called with each progress event.

    Returns
    -------
    Sweep
        Its ``table()`` has the scores, and `refusals` says why any trial has none. Results from before a change of
        the study are kept apart, in `earlier`.

    Raises
    ------
    QuestionError
        If the data raises a question that must be answered first.
    InputError
        If the experiment, a model, the setting or a value cannot be used, or no trial could be trained.

    Examples
    --------
    >>> sweep = slopewise.run_experiment("hidden-neurons", "valley", values=[2, 4])  # doctest: +SKIP
    >>> print(sweep.table())  # doctest: +SKIP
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
    # The sweep is recorded once, with its first result, so that a study that cannot be read leaves nothing behind.
    store = cache(partial(save_sweep, study, request, trials, folder))
    hosted = executor.remote_function(evaluate_recipes) if executor else nullcontext(evaluate_recipes)
    with study.cache.in_use(), hosted as evaluate:
        runner = _BatchRunner(study, out, chosen, evaluate, store, len(trials), len(trials) - len(waiting))
        if waiting:
            runner.check(sub_reporter(report, runner.done / len(trials), runner.done / len(trials)))
        parallel_map(
            [partial(runner.run, batch) for batch in _batches(waiting)],
            sub_reporter(report, runner.done / len(trials), 1),
            executor.worker_count if executor else 1,
        )
    sweep = Sweep.from_trials(request, trials)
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
    """Group the trials that can train together, which needs the same samples, model, encoding and sampling.

    A trial with a swarm fills a batch by itself, so that it has its own fitness curve.
    """
    alike: dict[str, list[tuple[PlannedTrial, TrainingPlan]]] = {}
    for trial in trials:
        recipe = trial.entry.recipe(trial.study.settings.sampling, {})
        apart = trial.path if trial.entry.effective_optimizer in SWARMS else None
        inputs = id(trial.study), trial.entry.model, trial.entry.learns_on_cells
        key = repr((inputs, recipe.encoding, recipe.sampling, apart))
        alike.setdefault(key, []).append((trial, recipe.plan))
    for group in alike.values():
        for together in group_plans([plan for _, plan in group]):
            for start in range(0, len(together), _MAX_BATCH_TRIALS):
                yield [group[index][0] for index in together[start : start + _MAX_BATCH_TRIALS]]


@dataclass
class _BatchRunner:
    """The runner of a sweep's batches, which several threads may share.

    It prepares each batch and stores its results on this machine, wherever `evaluate` trains it.
    """

    study: Study
    out: Path | None
    device: torch.device
    evaluate: Callable[..., list[TrialResult]]
    store: Callable[[], None]  # records the sweep that the results belong to
    planned: int
    done: int
    _latest: Prepared | None = None
    _preparing: threading.Lock = field(default_factory=threading.Lock)
    _saving: threading.Lock = field(default_factory=threading.Lock)

    def check(self, report: Reporter) -> None:
        """Stop at an open question of the study itself, whatever the trials vary."""
        self._latest = prepare(self.study, report)
        require_answers(self._latest)

    def run(self, batch: Sequence[PlannedTrial], report: Reporter) -> None:
        """Train one batch and store its results. If only a variation of the study is refused, that is their result."""

        def report_trial(event: ProgressEvent) -> None:
            report(ProgressEvent(event.stage, event.fraction, run=f"Trial {self.done + 1} of {self.planned}"))

        try:
            prepared = self._prepared(batch[0], sub_reporter(report_trial, 0, 0))
            recipes, folds = [prepared.recipe(trial.entry) for trial in batch], prepared.scored_study.folds
        except InputError as error:
            if batch[0].study is self.study:
                raise
            results, details = [TrialResult(refusal=str(error))] * len(batch), {}
        else:
            # An error from here is the cluster's, and must not be kept as the trial's.
            seed, unit_map = prepared.study.settings.seed, prepared.scored_study.study_units.unit_map
            results = self.evaluate(
                recipes, prepared.scored_samples, folds, seed, self.device, report=report_trial
            )
            details = {"units": unit_map.count if unit_map else None, "scheme": folds.scheme}
        with self._saving, self.study.locked(self.out):
            self.store()
            for trial, result in zip(batch, results, strict=True):
                result.model_copy(update=details).write(trial.path)
            self.done += len(batch)

    def _prepared(self, trial: PlannedTrial, report: Reporter) -> Prepared:
        """Prepare a trial's study. Only the latest is kept, since a large study takes most of the machine's memory."""
        with self._preparing:
            report(ProgressEvent("Preparing", 0.0))
            if self._latest is None or self._latest.study is not trial.study:
                self._latest = prepare(trial.study, report)
            return entry_inputs(self._latest, trial.entry, report)
