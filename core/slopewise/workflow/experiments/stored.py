"""Every sweep that was run, with what it was made from, so that no change of the study hides its results."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from slopewise import versions
from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.optimizers import SWARMS
from slopewise.storage.digests import canonical_digest
from slopewise.study.fingerprint import Fingerprint, diff_settings
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.text import join_names
from slopewise.workflow.experiments.legacy import LegacySweepTable
from slopewise.workflow.experiments.requests import ExperimentRequest
from slopewise.workflow.experiments.trials import (
    TRIALS_FOLDER,
    PlannedTrial,
    Sweep,
    Trial,
    plan_trials,
    read_trial_results,
    training_settings,
    trial_values,
    varied_setting_title,
)

_KEY = "[0-9a-f]" * 24
_EARLIER_VERSION = "An earlier version of Slopewise made these results"


class _Row(BaseModel):
    model: str
    value: bool | int | float | str | None
    key: str = Field(pattern=f"^{_KEY}$")  # of the trial's file


class _Origin(BaseModel):
    """The fingerprint is that of the first trial, whose seed or units may not be the study's own."""

    method: int
    fingerprint: Fingerprint
    training: dict[str, JsonValue]


class _StoredSweep(Record):
    """The request names all its models and values. `origin` is None where release 0.1.0 did not store it."""

    request: ExperimentRequest
    rows: list[_Row]
    made: AwareDatetime
    varied_title: str | None = None
    origin: _Origin | None = None

    @classmethod
    def of(
        cls, study: Study, request: ExperimentRequest, trials: Sequence[PlannedTrial], made: datetime
    ) -> "_StoredSweep":
        return cls(
            request=request.model_copy(
                update={"models": request.used_models, "values": trial_values(trials)}
            ),
            rows=[_Row(model=trial.model, value=trial.value, key=trial.path.stem) for trial in trials],
            made=made,
            varied_title=varied_setting_title(request, trials),
            origin=_Origin(
                method=versions.METHOD_VERSION,
                fingerprint=trials[0].study.fingerprint(),
                training=_training(study, request),
            ),
        )

    @property
    def file_name(self) -> str:
        return f"{self.request.name}-{canonical_digest([row.model_dump() for row in self.rows])}.json"


def _training(study: Study, request: ExperimentRequest) -> dict[str, JsonValue]:
    models = filter(None, (*request.used_models, request.experiment.reference))
    return training_settings(study, {model: request.entry(study, model) for model in models})


def save_sweep(
    study: Study, request: ExperimentRequest, trials: Sequence[PlannedTrial], folder: Path
) -> None:
    """Record a sweep that is about to run. One of release 0.1.0 is recorded too, before its table is replaced."""
    released = None if _files(request.name, folder) else _from_release(study, request.name, folder)
    for stored in filter(None, [released, _StoredSweep.of(study, request, trials, datetime.now(UTC))]):
        stored.write(folder / TRIALS_FOLDER / stored.file_name)


def read_sweeps(study: Study, name: str, *folders: Path) -> list[Sweep]:
    """Read the sweeps of one experiment that have scores, newest first. Nothing is written.

    One whose trials are all part of another is left out.
    """
    sweeps = [_opened(study, stored, folder) for folder in folders for stored in _read(study, name, folder)]
    kept: list[Sweep] = []
    for sweep in sorted(sweeps, key=lambda one: one.created or datetime.now(UTC), reverse=True):
        is_part = any(sweep.files < other.files for other in sweeps)
        if sweep.scored and not is_part and all(sweep.files != other.files for other in kept):
            kept.append(sweep)
    return kept


def sweeps_to_show(now: Sweep, stored: Sequence[Sweep]) -> list[Sweep]:
    """Return the planned sweep if it has scores, and the stored sweeps that hold other trials.

    The planned sweep comes first if it is complete, or if it continues the one that was run last.
    """
    others = [sweep for sweep in stored if not sweep.files <= now.files]
    if not now.scored:
        return others
    leads = len(now.finished) == now.planned_count or not stored or stored[0].files <= now.files
    return [now, *others] if leads else [*others, now]


def _files(name: str, folder: Path) -> list[Path]:
    return sorted((folder / TRIALS_FOLDER).glob(f"{name}-{_KEY}.json"))


def _read(study: Study, name: str, folder: Path) -> list[_StoredSweep]:
    if files := _files(name, folder):
        return [one for file in files if (one := _StoredSweep.read(file, "Remove it.")).request.name == name]
    return list(filter(None, [_from_release(study, name, folder)]))


def _from_release(study: Study, name: str, folder: Path) -> _StoredSweep | None:
    """Rebuild a sweep of release 0.1.0 from its table."""
    path = folder / f"{name}.csv"
    if not (table := LegacySweepTable.read(path, folder / TRIALS_FOLDER)):
        return None
    return _StoredSweep(
        request=table.request,
        rows=[_Row(model=model, value=value, key=file.stem) for model, value, file in table.rows],
        made=datetime.fromtimestamp(path.stat().st_mtime, UTC),
        varied_title=varied_setting_title(table.request, _plan(study, table.request, folder)),
    )


def _plan(study: Study, request: ExperimentRequest, folder: Path) -> list[PlannedTrial]:
    """Return no trials for a request that the study can no longer run."""
    try:
        return plan_trials(study, request, folder)
    except InputError:
        return []


def _opened(study: Study, stored: _StoredSweep, folder: Path) -> Sweep:
    trials = [Trial(row.model, row.value, folder / TRIALS_FOLDER / f"{row.key}.json") for row in stored.rows]
    sweep = Sweep(stored.request, len(trials), read_trial_results(trials), stored.varied_title, stored.made)
    planned = _plan(study, stored.request, folder)
    if {trial.path for trial in planned} == {trial.path for trial in trials}:
        return sweep
    changes = stored.origin and _changes(
        planned[0].study if planned else study, stored.request, stored.origin
    )
    return replace(sweep, warning=changes or _released_warning(sweep))


def _released_warning(sweep: Sweep) -> str:
    """Say what is known of a sweep of release 0.1.0, and which of its labels are untrue."""
    warning = f"{_EARLIER_VERSION}, by another method, and did not record from which data or settings."
    if sweep.request.name == "training-share" and len(sweep.files) < len(sweep.finished):
        warning += (
            " That version capped shares at what the folds leave for training, so equal rows are one trial."
        )
    searched = {trial.model for trial, outcome in sweep.finished if outcome.fitness}
    for model, spec in MODELS.items():
        if model in searched and spec.default_optimizer not in SWARMS:
            warning += f" That version trained {model} with the swarm of its entry on Train."
    return warning


def _changes(study: Study, request: ExperimentRequest, origin: _Origin) -> str:
    """Say why the study no longer gives a stored sweep's results."""
    changes = study.changes_since(origin.fingerprint)
    try:
        now = _training(study, request)
        changes += [f"{key} ({change})" for key, change in diff_settings(origin.training, now)]
    except InputError:
        changes.append("the list of models, which has lost one of theirs")
    sentences = [f"{_EARLIER_VERSION}, by another method."] * (origin.method != versions.METHOD_VERSION)
    sentences += [f"Changed since these results were made: {join_names(changes, 8)}."] * bool(changes)
    return " ".join(sentences)
