"""Running the trials of an experiment, together where they can share a batch."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from slopewise.device import choose_device
from slopewise.errors import InputError
from slopewise.evaluation.validation import cross_validate
from slopewise.models.plan import Plan, batches
from slopewise.optimizers import SWARMS
from slopewise.progress import Event, Reporter, share, silent
from slopewise.study.folder import Study
from slopewise.study.history import History
from slopewise.study.results import write_table
from slopewise.workflow.context import inputs_for
from slopewise.workflow.experiments.trials import Outcome, Request, Sweep, Trial, plan_trials
from slopewise.workflow.preparation import Prepared, prepare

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
    report: Reporter = silent,
) -> Sweep:
    """Run the trials that `out` does not hold yet, and write `<name>.csv` there."""
    study = study if isinstance(study, Study) else Study.open(study)
    folder = study.experiments if out is None else Path(out)
    request = Request(name=name, models=tuple(models), setting=setting, values=tuple(values), budget=budget)
    trials, chosen = plan_trials(study, request, folder), choose_device(device)
    waiting = [trial for trial in trials if trial.outcome() is None]
    done, prepared = len(trials) - len(waiting), None
    for batch in _batches(waiting):
        part = share(
            report,
            done / len(trials),
            (done + len(batch)) / len(trials),
            f"Trial {done + 1} of {len(trials)}",
        )
        part(Event("Preparing", 0.0))
        try:
            if prepared is None or prepared.study is not batch[0].study:
                prepared = prepare(batch[0].study, share(part, 0, 0))
            _run(batch, inputs_for(prepared, batch[0].entry.model, share(part, 0, 0)), chosen, part)
        except InputError as error:
            if batch[0].study is study and prepared is None:
                raise
            for trial in batch:
                trial.keep(Outcome(refusal=str(error)))
        done += len(batch)
    sweep = Sweep.of(request, trials)
    if len(sweep.refusals) == len(trials):
        raise InputError(sweep.refusals[0])
    write_table(folder / f"{name}.csv", sweep.table())
    return sweep


def _batches(trials: Sequence[Trial]) -> Iterator[list[Trial]]:
    """Trials share a batch only on the same samples. A swarm fills one by itself, and draws its own curve."""
    alike: dict[str, list[tuple[Trial, Plan]]] = {}
    for trial in trials:
        recipe = trial.entry.recipe(trial.study.settings.sampling, {})
        apart = trial.path if trial.entry.used_optimizer in SWARMS else None
        key = repr((id(trial.study), trial.entry.model, recipe.encoding, recipe.sampling, apart))
        alike.setdefault(key, []).append((trial, recipe.plan))
    for group in alike.values():
        for together in batches([plan for _, plan in group]):
            for start in range(0, len(together), _MOST_AT_ONCE):
                yield [group[index][0] for index in together[start : start + _MOST_AT_ONCE]]


def _run(batch: Sequence[Trial], prepared: Prepared, device: torch.device, report: Reporter) -> None:
    history, started = History(), time.perf_counter()

    def record(event: Event) -> None:
        history.record(event)
        report(Event(event.stage, event.fraction))

    recipes = [prepared.recipe(trial.entry) for trial in batch]
    seed, unit_map = prepared.study.settings.seed, prepared.built.unit_map
    validated = cross_validate(
        recipes, prepared.samples, prepared.folds, seed=seed, device=device, report=record
    )
    fitness = {int(point["step"]): point["mean"] for point in history.points if "mean" in point}
    seconds = (time.perf_counter() - started) / len(batch)
    for trial, one in zip(batch, validated, strict=True):
        trial.keep(
            Outcome(
                scores=one.scores, units=unit_map and unit_map.count, seconds=seconds, mean_fitness=fitness
            )
        )
