"""Finding the study behind a folder of results."""

from dataclasses import replace
from pathlib import Path

from slopewise.errors import InputError
from slopewise.study import results
from slopewise.study.folder import RESULTS, STUDY_FILE, Study
from slopewise.study.results import Run
from slopewise.workflow.comparison import compare_runs
from slopewise.workflow.handover.provenance import read_provenance


def open_results(folder: Path | str, run: str | None = None) -> Study:
    """The study whose `results` are in `folder`. A study's own folder or file may be given instead.

    A study's own results are judged by the study as it is now, as in the dashboard. Those of any other folder
    are opened with the settings of `run`, or else of the newest run.
    """
    folder = Path(folder).resolve()
    if (folder / results.RECORD).is_file():
        raise InputError(f"{folder} is one run. Give the folder above it, and name the run with --run.")
    if folder.name == RESULTS and (folder.parent / STUDY_FILE).is_file():
        own = Study.open(folder.parent)
        if any(_trained_from(one, folder) in (None, STUDY_FILE) for one in results.read_runs(folder)):
            return own
    runs = results.read_runs(folder)
    if not runs and (folder.is_file() or (folder / STUDY_FILE).is_file()):
        return Study.open(folder)
    if not runs:
        _require_readable(folder)
        raise InputError(f"{folder} holds no runs. Give the folder that `slopewise run` wrote to.")
    return _as_trained(folder, next((one for one in runs if one.name == run), runs[-1]))


def current_run(study: Study, name: str | None = None) -> Run:
    """The named run, or else the best one. A stale run is refused."""
    if name is not None:
        return results.find_run(study, name)
    comparison = compare_runs(study)
    if comparison.current:
        return comparison.current[0]
    if comparison.stale:
        raise InputError("The study's data has changed since its runs were made. Train them again.")
    _require_readable(study.results)
    raise InputError(f"{study.settings.name} has no runs yet. Train one first.")


def _require_readable(folder: Path) -> None:
    for reason in results.unreadable_runs(folder).values():
        raise InputError(reason)


def _trained_from(run: Run, folder: Path) -> str | None:
    """The name of the study file: one folder may hold several."""
    file = read_provenance(run.folder(folder)).study_file
    return file.name if file else None


def _as_trained(folder: Path, run: Run) -> Study:
    saved = Study.open(run.folder(folder) / results.SETTINGS)
    # Its paths are absolute, so it can stand in the place of the original, beside which the scenarios are.
    original = read_provenance(run.folder(folder)).study_file
    return replace(saved, path=original or saved.path, results_elsewhere=folder)
