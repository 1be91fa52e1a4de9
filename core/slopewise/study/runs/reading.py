"""Reading finished runs: one folder each, beside a metrics.csv over those that can be compared."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pandas as pd
from pydantic import AwareDatetime, Field

from slopewise import versions
from slopewise.errors import InputError
from slopewise.evaluation.periods import LatestPeriodScore, PeriodScore
from slopewise.evaluation.scores import RankingScores, Scores
from slopewise.geodata.archives import is_junk_file
from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import to_csv_bytes
from slopewise.storage.atomic import write_bytes_atomic
from slopewise.storage.digests import digest, file_hash
from slopewise.study.fingerprint import Fingerprint
from slopewise.study.folder import Study, read_settings, safe_file_name
from slopewise.study.records import RETRAIN_HINT, Record, open_arrays
from slopewise.study.runs import migration, predictions
from slopewise.study.settings.study import StudySettings
from slopewise.text import join_names

RUN_FILE = "run.json"
SUSCEPTIBILITY_FILE = "susceptibility.tif"
ZONES_FILE = "zones.tif"
HELD_OUT_FILE = "held_out.npz"
MODEL_DIR = "model"
FOLD_MODELS_DIR = "fold_models"
RUN_SETTINGS_FILE = "settings.toml"  # a study file that repeats the run
METRICS_FILE = "metrics.csv"

_FEW_LANDSLIDES = 100
BACKUP_PREFIX = ".replaced-"  # before the name of a run's folder, while a new run takes its place


EARLIER_VERSION_WARNING = (
    "An earlier version of Slopewise made this run, and drew its samples in another way. It is not ranked against "
    "new runs. Train it again to use today's method."
)


class Run(Record):
    """The record of a run. Runs with the same `fingerprint` and `method` were scored on the same samples and folds."""

    name: str
    model: str
    optimizer: str | None
    fingerprint: Fingerprint | None = None  # 0.1.0 stored none; see `migration`
    method: int = migration.LEGACY_METHOD_VERSION
    fingerprint_digest: str = Field(alias="basis")  # `Study.fingerprint_digest` when it was trained
    finished: AwareDatetime
    seconds: float
    device: str
    scheme: str
    has_unequal_units: bool = Field(alias="sized_units")  # the units differ in area
    landslides: int
    scores: Scores
    baselines: dict[str, RankingScores] = Field(alias="yardsticks")
    periods: list[PeriodScore]
    latest: LatestPeriodScore | None = None  # the test on the latest period, where the landslides have dates
    omits_plains: bool = False  # from its scores
    factor_weights: dict[str, float]
    pooled_classes: dict[str, tuple[str, ...]]
    grid: Grid | None
    input_log: tuple[str, ...] = Field(alias="accounts")  # what was done to the inputs
    score_warnings: tuple[str, ...] = Field(alias="cautions")  # what the scores say against the map
    notes: tuple[str, ...]  # what a reader of the map or the scores must know

    @property
    def ranking_metric(self) -> str:
        """What ranks it. Large units hold more landslides by size alone, which capture does not reward."""
        return "capture" if self.has_unequal_units else "auc"

    @property
    def is_from_earlier_version(self) -> bool:
        """Whether it was made by another method than today's."""
        return self.method != versions.METHOD_VERSION

    @property
    def warnings(self) -> tuple[str, ...]:
        """What must be said wherever its scores or its map go."""
        return (*[EARLIER_VERSION_WARNING] * self.is_from_earlier_version, *self.score_warnings)

    @property
    def small_inventory_note(self) -> str:
        """The sentence that opens its headline if the inventory is small, and otherwise nothing."""
        return (
            f"This rests on only {self.landslides} landslides." if self.landslides < _FEW_LANDSLIDES else ""
        )

    def changes(self, study: Study) -> list[str]:
        """Name the files and settings that have changed since it was trained. With any, it is stale."""
        fingerprint = self.fingerprint or migrated_fingerprint(self.folder(study.results), study)
        return study.changes_since(fingerprint)

    def is_current(self, study: Study) -> bool:
        """Whether it was scored on the samples and folds that the study has now."""
        return not self.is_from_earlier_version and not self.changes(study)

    def has_same_samples(self, other: "Run") -> bool:
        """Whether both were scored on the same samples and folds."""
        return (self.method, self.fingerprint or self.fingerprint_digest) == (
            other.method,
            other.fingerprint or other.fingerprint_digest,
        )

    def require_not_stale(self, study: Study) -> None:
        if changes := self.changes(study):
            raise InputError(
                f"The study has changed since the run '{self.name}': {join_names(changes)}. Undo that, or train "
                "the run again."
            )

    def settings(self, folder: Path) -> StudySettings:
        """Read the settings that it was made with from its folder. Their one `[[models]]` entry repeats it."""
        return migration.settings_for_method_version(self.method, _saved_settings(folder))

    def folder(self, results: Path) -> Path:
        return _located(results, safe_file_name(self.name))


def read_run(folder: Path, remedy: str = RETRAIN_HINT) -> Run:
    """Read the record in one run's folder."""
    run = Run.read(folder / RUN_FILE, remedy)
    if run.method > versions.METHOD_VERSION:
        raise InputError(f"A newer Slopewise made the run '{run.name}'. Upgrade Slopewise.")
    if run.fingerprint:
        return run
    return run.model_copy(update={"method": migration.legacy_method_version(folder, _saved_settings(folder))})


def _saved_settings(folder: Path) -> StudySettings:
    return read_settings(StudySettings, folder / RUN_SETTINGS_FILE)


def migrated_fingerprint(folder: Path, study: Study) -> Fingerprint:
    """Work out the fingerprint of a run that stored none."""
    return migration.legacy_fingerprint(folder, _saved_settings(folder), study)


def _located(results: Path, folder_name: str) -> Path:
    usual, aside = results / folder_name, results / f"{BACKUP_PREFIX}{folder_name}"
    return aside if not usual.exists() and aside.exists() else usual


def read_runs(results: Path) -> list[Run]:
    """Oldest first. One that cannot be read is left to `unreadable_runs`, and spoils no other."""
    return sorted(
        (run for run in _scan(results).values() if isinstance(run, Run)), key=lambda run: run.finished
    )


def unreadable_runs(results: Path) -> dict[str, str]:
    """By the name of its folder, why each damaged or newer run cannot be used."""
    return {name: found for name, found in _scan(results).items() if isinstance(found, str)}


def _scan(results: Path) -> dict[str, Run | str]:
    found: dict[str, Run | str] = {}
    for name in sorted({path.name.removeprefix(BACKUP_PREFIX) for path in results.glob("*")}):
        for _ in range(2):  # another process may be replacing it just now
            found.pop(name, None)
            if not name.startswith(".") and (_located(results, name) / RUN_FILE).is_file():
                try:
                    found[name] = _read(results, name)
                    break
                except InputError as error:
                    found[name] = str(error)
    return found


def _read(results: Path, folder_name: str) -> Run:
    """The folder names the run if the two differ, as in a copy, or after a rename that was cut off."""
    folder = _located(results, folder_name)
    run = read_run(folder)
    path = folder / predictions.PREDICTIONS_FILE  # every comparison needs it
    _check_arrays(path, path.is_file() and file_hash(path))
    for named in run, run.model_copy(update={"name": folder_name}):
        with suppress(OSError):
            if named.folder(results).samefile(folder):
                return named
    raise InputError(
        f"The folder '{folder_name}' holds a copy of the run '{run.name}'. Give it a plainer name."
    )


@lru_cache(maxsize=256)
def _check_arrays(path: Path, version: object) -> None:
    with open_arrays(path) as saved:
        dict(saved)


def find_run(study: Study, name: str) -> Run:
    """A run of the study that is not stale."""
    runs = {run.name: run for run in read_runs(study.results)}
    if name not in runs:
        raise InputError(
            unreadable_runs(study.results).get(safe_file_name(name))
            or f"The study has no run '{name}'. It has: {', '.join(runs) or 'none yet'}."
        )
    runs[name].require_not_stale(study)
    return runs[name]


def folder_digest(folder: Path, *leave_out: str) -> str:
    """A name for all that a folder holds, but for hidden files and those that match a pattern to leave out.

    A file is read only the first time, and again when its size or time changes.
    """
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    kept = (file for file in files if not (is_junk_file(file) or any(map(file.match, leave_out))))
    return digest([(file.as_posix(), file_hash(folder / file)) for file in kept])


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_bytes_atomic(path, to_csv_bytes(table))
