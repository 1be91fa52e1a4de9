"""Reading finished runs. A results folder has one subfolder for each, and a metrics.csv of the comparable ones."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import AwareDatetime, Field

from slopewise import versions
from slopewise.errors import InputError
from slopewise.evaluation.periods import LatestPeriodScore, PeriodScore
from slopewise.evaluation.scores import RankingScores, Scores
from slopewise.geodata.archives import is_junk_file
from slopewise.geodata.grid import Grid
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
# A run that learnt on the cells inside slope units or polygons has these two as well.
CELL_SUSCEPTIBILITY_FILE = "cell_susceptibility.tif"
CELL_HELD_OUT_FILE = "cell_held_out.npz"
MODEL_DIR = "model"
FOLD_MODELS_DIR = "fold_models"
RUN_SETTINGS_FILE = "settings.toml"  # a study file that repeats the run
METRICS_FILE = "metrics.csv"

_FEW_LANDSLIDES = 100
BACKUP_PREFIX = ".replaced-"  # put before the name of a run's folder while a new run takes its place


EARLIER_VERSION_WARNING = (
    "An earlier version of Slopewise made this run, and drew its samples in another way. It is not ranked against "
    "new runs. Train it again to use today's method."
)


class Run(Record):
    """The record of one trained and validated model, as `run_study` returns it and ``run.json`` stores it.

    Runs with the same `fingerprint` and `method` were scored on the same samples and folds, so they can be compared.

    Attributes
    ----------
    name : str
        The run's name, such as ``"mlp-bbo"``. It also names the run's folder.
    scores : Scores
        The training and held-out scores. ``scores.held_out.auc`` and ``.capture`` are the headline figures.
    baselines : dict of str to RankingScores
        The held-out scores of simple rankings, such as slope alone, which a useful model should beat.
    warnings : tuple of str
        What speaks against relying on the scores or the map.
    notes : tuple of str
        What else a reader of the scores or the map must know.
    """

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
    averages_cells: bool = False  # it learnt on the cells inside such units, and gives each their mean odds
    landslides: int
    scores: Scores
    baselines: dict[str, RankingScores] = Field(alias="yardsticks")
    periods: list[PeriodScore]
    latest: LatestPeriodScore | None = None  # the test on the latest period, where the landslides have dates
    omits_plains: bool = False  # whether plains were left out of the scores
    factor_weights: dict[str, float]
    pooled_classes: dict[str, tuple[str, ...]]
    grid: Grid | None
    input_log: tuple[str, ...] = Field(alias="accounts")  # what was done to the inputs
    score_warnings: tuple[str, ...] = Field(alias="cautions")  # where the scores speak against the map
    notes: tuple[str, ...]  # what a reader of the map or the scores must know

    @property
    def ranking_metric(self) -> str:
        """The metric that ranks the run: "auc", or "capture" on units of unequal area.

        Large units hold more landslides by their size alone, which AUC rewards and capture does not.
        """
        return "capture" if self.has_unequal_units else "auc"

    @property
    def learnt_on_cells(self) -> bool:
        """Whether the model scores cells, as in any study of cells, and so can be shown on units of any size."""
        return self.averages_cells or (self.grid is not None and not self.has_unequal_units)

    @property
    def cell_scores_file(self) -> str | None:
        """The name of the raster of the cells' scores, or None if the run did not learn on cells."""
        if self.averages_cells:
            return CELL_SUSCEPTIBILITY_FILE
        return SUSCEPTIBILITY_FILE if self.learnt_on_cells else None

    @property
    def learning_rows_file(self) -> str:
        """The name of the file on the samples that the model learnt from, with their held-out scores."""
        return CELL_HELD_OUT_FILE if self.averages_cells else HELD_OUT_FILE

    @property
    def version(self) -> tuple[int, bool]:
        """The version of the method, and whether any automatic scale is today's. Only equal versions are ranked."""
        return self.method, not (self.fingerprint and self.fingerprint.has_earlier_scale)

    @property
    def is_from_earlier_version(self) -> bool:
        """Whether an earlier version of the method, or of the automatic scale of its slope units, made the run."""
        return self.version != (versions.METHOD_VERSION, True)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings that must be shown wherever the run's scores or its map are."""
        return (*[EARLIER_VERSION_WARNING] * self.is_from_earlier_version, *self.score_warnings)

    @property
    def small_inventory_note(self) -> str:
        """A sentence that says how few landslides the run rests on, or an empty one if there are enough."""
        return (
            f"This rests on only {self.landslides} landslides." if self.landslides < _FEW_LANDSLIDES else ""
        )

    def changes(self, study: Study) -> list[str]:
        """Name the study's files and settings that have changed since training. With any, the run is stale."""
        fingerprint = self.fingerprint or migrated_fingerprint(self.folder(study.results), study)
        return study.changes_since(fingerprint)

    def is_current(self, study: Study) -> bool:
        """Return whether the run was scored on the samples and folds that the study has now."""
        return not self.is_from_earlier_version and not self.changes(study)

    def has_same_samples(self, other: "Run") -> bool:
        """Return whether both runs were scored on the same samples and folds."""
        return (self.method, self.fingerprint or self.fingerprint_digest) == (
            other.method,
            other.fingerprint or other.fingerprint_digest,
        )

    def require_not_stale(self, study: Study) -> None:
        """Refuse the run if the study has changed since it was trained, and say what has changed."""
        if changes := self.changes(study):
            raise InputError(
                f"The study has changed since the run '{self.name}': {join_names(changes)}. Undo that, or train "
                "the run again."
            )

    def settings(self, folder: Path) -> StudySettings:
        """Read the run's settings from its folder. Their one `[[models]]` entry repeats the run."""
        settings = migration.settings_for_method_version(self.method, _saved_settings(folder))
        return migration.with_learning_on_units(settings) if not self.learnt_on_cells else settings

    def folder(self, results: Path) -> Path:
        """Return the run's folder inside a results folder."""
        return _locate_run_folder(results, safe_file_name(self.name))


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


def _locate_run_folder(results: Path, folder_name: str) -> Path:
    """Return a run's folder, or its backup while a new run is taking its place."""
    usual, backup = results / folder_name, results / f"{BACKUP_PREFIX}{folder_name}"
    return backup if not usual.exists() and backup.exists() else usual


def read_runs(results: Path | str) -> list[Run]:
    """Read the runs in a results folder, oldest first.

    A damaged run, or one that a newer Slopewise made, is skipped. `unreadable_runs` says why.

    Parameters
    ----------
    results : Path or str
        A study's `results` folder, or the `out` that was given to `run_study`.

    Returns
    -------
    list of Run
        It is empty if the folder holds no runs or does not exist.

    Examples
    --------
    >>> for run in slopewise.read_runs("valley/results"):  # doctest: +SKIP
    ...     print(run.name, run.scores.held_out.auc)
    """
    runs = (run for run in _scan_runs(Path(results)).values() if isinstance(run, Run))
    return sorted(runs, key=lambda run: run.finished)


def unreadable_runs(results: Path) -> dict[str, str]:
    """Return the reason why each damaged or newer run cannot be used, by the name of its folder."""
    return {name: reason for name, reason in _scan_runs(results).items() if isinstance(reason, str)}


def _scan_runs(results: Path) -> dict[str, Run | str]:
    """Read every run folder, and return its run or else the reason why it cannot be read, by the folder's name."""
    runs: dict[str, Run | str] = {}
    for name in sorted({path.name.removeprefix(BACKUP_PREFIX) for path in results.glob("*")}):
        for _ in range(2):  # another process may be replacing it just now
            runs.pop(name, None)
            if not name.startswith(".") and (_locate_run_folder(results, name) / RUN_FILE).is_file():
                try:
                    runs[name] = _read_checked_run(results, name)
                    break
                except InputError as error:
                    runs[name] = str(error)
    return runs


def _read_checked_run(results: Path, folder_name: str) -> Run:
    """Read one run, and check that its predictions can be read.

    If the folder has another name than the run, as in a copy or after an interrupted rename, the folder's name
    holds.
    """
    folder = _locate_run_folder(results, folder_name)
    run = read_run(folder)
    path = folder / predictions.PREDICTIONS_FILE  # every comparison needs it
    _check_arrays(path, path.is_file() and file_hash(path))
    for named in run, run.model_copy(update={"name": folder_name}):
        with suppress(OSError):
            if named.folder(results).samefile(folder):
                return named
    raise InputError(
        f"The folder '{folder_name}' holds a copy of the run '{run.name}'. Give it a plainer name, with "
        "only letters, digits, spaces and hyphens."
    )


@lru_cache(maxsize=256)
def _check_arrays(path: Path, version: object) -> None:
    """Refuse a damaged .npz file. `version` only keys the cache, so that a changed file is read again."""
    with open_arrays(path) as saved:
        dict(saved)


def find_run(study: Study, name: str) -> Run:
    """Return the study's run of this name. A missing, unreadable or stale one is refused."""
    runs = {run.name: run for run in read_runs(study.results)}
    if name not in runs:
        raise InputError(
            unreadable_runs(study.results).get(safe_file_name(name))
            or f"The study has no run '{name}'. It has: {', '.join(runs) or 'none yet'}."
        )
    runs[name].require_not_stale(study)
    return runs[name]


def folder_digest(folder: Path, *leave_out: str) -> str:
    """Hash all files in a folder, except hidden ones and those that match a pattern in `leave_out`.

    A file is read only the first time, and again when its size or time changes.
    """
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    kept = (file for file in files if not (is_junk_file(file) or any(map(file.match, leave_out))))
    return digest([(file.as_posix(), file_hash(folder / file)) for file in kept])
