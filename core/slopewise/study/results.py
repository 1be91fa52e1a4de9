"""Finished runs on disk: one folder each, and metrics.csv over those that can be compared."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from slopewise.errors import InputError
from slopewise.evaluation.metrics import METRICS
from slopewise.evaluation.periods import PeriodScore
from slopewise.evaluation.scores import Ranking, Scores
from slopewise.geodata.cache import replacing
from slopewise.geodata.grid import Grid
from slopewise.geodata.writing import table_csv
from slopewise.study.folder import Study, file_name
from slopewise.study.settings import FORMAT

RECORD = "run.json"
SUSCEPTIBILITY = "susceptibility.tif"
ZONES = "zones.tif"
HELD_OUT = "held_out.npz"
MODEL = "model"
FOLD_MODELS = "fold_models"
SETTINGS = "settings.toml"  # a study file that repeats the run
METRICS_TABLE = "metrics.csv"


class Run(BaseModel):
    """The record of a run. `basis` names the samples and folds that it was scored on."""

    format: int = FORMAT
    name: str
    model: str
    optimizer: str | None
    basis: str
    finished: datetime
    seconds: float
    device: str
    scheme: str
    sized_units: bool  # the units differ in area
    landslides: int
    scores: Scores
    yardsticks: dict[str, Ranking]
    periods: list[PeriodScore]
    factor_weights: dict[str, float]
    pooled_classes: dict[str, tuple[str, ...]]
    grid: Grid | None
    accounts: tuple[str, ...]  # what was done to the inputs
    cautions: tuple[str, ...]  # what the scores say against the map
    notes: tuple[str, ...]  # what a reader of the map or the scores must know

    @property
    def measure(self) -> str:
        """What ranks it. Large units hold more landslides by size alone, which capture does not reward."""
        return "capture" if self.sized_units else "auc"

    def folder(self, results: Path) -> Path:
        return results / file_name(self.name)


def read_runs(results: Path) -> list[Run]:
    """Oldest first."""
    runs = []
    for record in results.glob(f"*/{RECORD}"):
        try:
            runs.append(Run.model_validate_json(record.read_bytes()))
        except ValueError:
            raise InputError(
                f"{record} is damaged or from a newer Slopewise. Upgrade, or remove its folder."
            ) from None
    return sorted(runs, key=lambda run: run.finished)


def find_run(study: Study, name: str) -> Run:
    """A run of the study that is not stale."""
    runs = {run.name: run for run in read_runs(study.results)}
    if name not in runs:
        raise InputError(f"The study has no run '{name}'. It has: {', '.join(runs) or 'none yet'}.")
    if runs[name].basis != study.basis():
        raise InputError(f"The study's data has changed since the run '{name}'. Train it again.")
    return runs[name]


def require_room(results: Path, name: str) -> None:
    """A run replaces only an earlier run, never other files of the user's."""
    folder = results / file_name(name)
    if folder.exists() and not (folder / RECORD).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way of the run '{name}'. Give the run another name or folder.")


@contextmanager
def writing_run(results: Path, run: Run) -> Iterator[Path]:
    """A scratch folder that takes the run's place once it is whole; an earlier run stays until then."""
    results.mkdir(parents=True, exist_ok=True)
    folder = run.folder(results)
    with tempfile.TemporaryDirectory(dir=results, prefix=".writing-") as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        yield new
        (new / RECORD).write_text(run.model_dump_json(), "utf-8")
        if folder.exists():
            shutil.move(folder, Path(scratch, "old"))
        new.rename(folder)
    write_metrics(results, run.basis)


def write_metrics(results: Path, basis: str) -> None:
    """Only runs on the same samples and folds belong in one table."""
    write_table(
        results / METRICS_TABLE, metrics_table([run for run in read_runs(results) if run.basis == basis])
    )


def metrics_table(runs: Sequence[Run]) -> pd.DataFrame:
    rows = [
        {"run": run.name, "part": part, **getattr(run.scores, part)}
        for run in runs
        for part in ("train", "test")
    ]
    return pd.DataFrame(rows, columns=["run", "part", *METRICS])


def write_table(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(table_csv(table))
