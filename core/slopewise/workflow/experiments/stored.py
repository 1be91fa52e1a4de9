"""Storing each sweep with what it was made from, so that no change of the study hides its results."""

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


class _StoredTrial(BaseModel):
    """One trial of a stored sweep."""

    model: str
    value: bool | int | float | str | None
    key: str = Field(pattern=f"^{_KEY}$")  # of the trial's file


class _SweepOrigin(BaseModel):
    """The method, data and training settings that a sweep was made with.

    The fingerprint is that of the first trial, whose seed or units may not be the study's own.
    """

    method: int
    fingerprint: Fingerprint
    training: dict[str, JsonValue]


class _StoredSweep(Record):
    """The stored list of a sweep's trials.

    The request names all its models and values. `origin` is None for a sweep of release 0.1.0, which stored
    none.
    """

    request: ExperimentRequest
    rows: list[_StoredTrial]
    made: AwareDatetime
    varied_title: str | None = None
    origin: _SweepOrigin | None = None

    @classmethod
    def from_trials(
        cls, study: Study, request: ExperimentRequest, trials: Sequence[PlannedTrial], made: datetime
    ) -> "_StoredSweep":
        return cls(
            request=request.model_copy(
                update={"models": request.used_models, "values": trial_values(trials)}
            ),
            rows=[
                _StoredTrial(model=trial.model, value=trial.value, key=trial.path.stem) for trial in trials
            ],
            made=made,
            varied_title=varied_setting_title(request, trials),
            origin=_SweepOrigin(
                method=versions.METHOD_VERSION,
                fingerprint=trials[0].study.fingerprint(),
                training=_request_training_settings(study, request),
            ),
        )

    @property
    def file_name(self) -> str:
        """The name of its file, which is the same whenever the trials are."""
        return f"{self.request.name}-{canonical_digest([row.model_dump() for row in self.rows])}.json"


def _request_training_settings(study: Study, request: ExperimentRequest) -> dict[str, JsonValue]:
    """Return the training settings of all of a request's models, its reference included."""
    models = filter(None, (*request.used_models, request.experiment.reference))
    return training_settings(study, {model: request.entry(study, model) for model in models})


def save_sweep(
    study: Study, request: ExperimentRequest, trials: Sequence[PlannedTrial], folder: Path
) -> None:
    """Record a sweep that is about to run. One of release 0.1.0 is recorded too, before its table is replaced."""
    legacy = None if _sweep_files(request.name, folder) else _read_legacy_sweep(study, request.name, folder)
    for stored in filter(None, [legacy, _StoredSweep.from_trials(study, request, trials, datetime.now(UTC))]):
        stored.write(folder / TRIALS_FOLDER / stored.file_name)


def read_sweeps(study: Study, name: str, *folders: Path) -> list[Sweep]:
    """Read the sweeps of one experiment that have scores, newest first. Nothing is written.

    One whose trials are all part of another is left out.
    """
    sweeps = [
        _load_sweep(study, stored, folder)
        for folder in folders
        for stored in _read_stored(study, name, folder)
    ]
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


def _sweep_files(name: str, folder: Path) -> list[Path]:
    return sorted((folder / TRIALS_FOLDER).glob(f"{name}-{_KEY}.json"))


def _read_stored(study: Study, name: str, folder: Path) -> list[_StoredSweep]:
    """Read an experiment's stored sweeps, or else the one that release 0.1.0 left."""
    if files := _sweep_files(name, folder):
        return [one for file in files if (one := _StoredSweep.read(file, "Remove it.")).request.name == name]
    return list(filter(None, [_read_legacy_sweep(study, name, folder)]))


def _read_legacy_sweep(study: Study, name: str, folder: Path) -> _StoredSweep | None:
    """Rebuild a sweep of release 0.1.0 from its table."""
    path = folder / f"{name}.csv"
    if not (table := LegacySweepTable.read(path, folder / TRIALS_FOLDER)):
        return None
    return _StoredSweep(
        request=table.request,
        rows=[_StoredTrial(model=model, value=value, key=file.stem) for model, value, file in table.rows],
        made=datetime.fromtimestamp(path.stat().st_mtime, UTC),
        varied_title=varied_setting_title(table.request, _plan_if_possible(study, table.request, folder)),
    )


def _plan_if_possible(study: Study, request: ExperimentRequest, folder: Path) -> list[PlannedTrial]:
    """Plan a request's trials, or return none if the study can no longer run it."""
    try:
        return plan_trials(study, request, folder)
    except InputError:
        return []


def _load_sweep(study: Study, stored: _StoredSweep, folder: Path) -> Sweep:
    """Read a stored sweep's results, with a warning if the study would no longer give them."""
    trials = [Trial(row.model, row.value, folder / TRIALS_FOLDER / f"{row.key}.json") for row in stored.rows]
    sweep = Sweep(stored.request, len(trials), read_trial_results(trials), stored.varied_title, stored.made)
    planned = _plan_if_possible(study, stored.request, folder)
    if {trial.path for trial in planned} == {trial.path for trial in trials}:
        return sweep
    changes = stored.origin and _describe_changes(
        planned[0].study if planned else study, stored.request, stored.origin
    )
    return replace(sweep, warning=changes or _legacy_warning(sweep))


def _legacy_warning(sweep: Sweep) -> str:
    """Say what is known of a sweep of release 0.1.0, and which of its labels are untrue."""
    warning = f"{_EARLIER_VERSION}, by another method, and did not record from which data or settings."
    if sweep.request.name == "training-share" and len(sweep.files) < len(sweep.finished):
        warning += (
            "That version capped shares at what the folds leave for training, so rows with equal scores "
            "are the same trial."
        )
    searched = {trial.model for trial, result in sweep.finished if result.fitness}
    for model, spec in MODELS.items():
        if model in searched and spec.default_optimizer not in SWARMS:
            warning += (
                f"That version trained {model} with the swarm that was chosen for it on the Train page."
            )
    return warning


def _describe_changes(study: Study, request: ExperimentRequest, origin: _SweepOrigin) -> str:
    """Say why the study no longer gives a stored sweep's results."""
    changes = study.changes_since(origin.fingerprint)
    try:
        now = _request_training_settings(study, request)
        changes += [f"{key} ({change})" for key, change in diff_settings(origin.training, now)]
    except InputError:
        changes.append("the list of models, from which one of this experiment's was removed")
    is_earlier = origin.method != versions.METHOD_VERSION or origin.fingerprint.has_earlier_scale
    sentences = [f"{_EARLIER_VERSION}, by another method."] * is_earlier
    sentences += [f"Changed since these results were made: {join_names(changes, 8)}."] * bool(changes)
    return " ".join(sentences)
