"""Finding the study behind a folder of results."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from slopewise.errors import InputError
from slopewise.study.folder import RESULTS_DIR, STUDY_FILE, Study
from slopewise.study.runs import reading
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.runs.reading import Run
from slopewise.workflow.runs.comparison import compare_runs


def open_results(folder: Path | str, run: str | None = None, study: Path | str | None = None) -> Study:
    """Open the study whose `results` are in `folder`. A study's own folder or file may be given instead.

    A study's own results are judged by the study as it is now, as in the dashboard. Those of any other folder
    are opened with the settings of `run`, or else of the newest run. `study` says where their study has moved to.
    """
    folder = Path(folder).resolve()
    if (folder / reading.RUN_FILE).is_file():
        raise InputError(f"{folder} is one run. Give the folder above it, and name the run with --run.")
    if folder.name == RESULTS_DIR and (folder.parent / STUDY_FILE).is_file():
        own = Study.open(folder.parent)
        if any(_study_file_name(one, folder) in (None, STUDY_FILE) for one in reading.read_runs(folder)):
            return own
    runs = reading.read_runs(folder)
    if not runs and (folder.is_file() or (folder / STUDY_FILE).is_file()):
        return Study.open(folder)
    if not runs:
        _require_readable(folder)
        raise InputError(f"{folder} holds no runs. Give the folder that `slopewise run` wrote to.")
    return _study_of_run(folder, next((one for one in runs if one.name == run), runs[-1]), study)


def current_run(study: Study, name: str | None = None) -> Run:
    """Return the named run, or else the best one. A stale run is refused."""
    if name is not None:
        return reading.find_run(study, name)
    comparison = compare_runs(study)
    if comparison.usable:
        return comparison.usable[0]
    if comparison.stale:
        raise InputError(
            f"The study has changed since its runs were made: {comparison.stale_reason()}. Undo that, or train "
            "them again."
        )
    _require_readable(study.results)
    raise InputError(f"{study.settings.name} has no runs yet. Train one first.")


def _require_readable(folder: Path) -> None:
    """Refuse a folder that holds an unreadable run, with the reason why it cannot be read."""
    for reason in reading.unreadable_runs(folder).values():
        raise InputError(reason)


def _study_file_name(run: Run, folder: Path) -> str | None:
    """Return the name of the study file that a run was trained from, since one folder may hold several."""
    file = read_provenance(run.folder(folder)).study_file
    return PureWindowsPath(file).name if file else None


def _study_of_run(folder: Path, run: Run, moved_to: Path | str | None) -> Study:
    """Open a run's own settings as a study, located where its study file is now.

    The inputs and the scenarios lie beside that file. Unless `moved_to` says where it is, it is looked for at
    its recorded path, then near the results, and then in renamed folders.
    """
    saved = replace(Study.open(run.folder(folder) / reading.RUN_SETTINGS_FILE), results_override=folder)
    recorded = read_provenance(run.folder(folder)).study_file
    if recorded is None:  # it came from a zip, and its paths are relative
        return saved
    original = PurePosixPath(str(recorded).replace("\\", "/"))

    def at(file: Path) -> Study:
        def rewrite(path: str) -> str:
            inside = PurePosixPath(path).is_relative_to(original.parent)
            return str(PurePosixPath(path).relative_to(original.parent)) if inside else path

        return replace(saved, path=file).changed(**saved.settings.to_dict(rewrite))

    def has_its_data(file: Path) -> bool:
        with suppress(InputError, OSError):
            return file.is_file() and not run.changes(at(file))
        return False

    if moved_to is not None:
        return at(Study.open(moved_to).path)
    # A copy that was made together with the results serves once the original has changed.
    for file in recorded, *_moved_together(original, folder):
        if has_its_data(file):
            return at(file)
    if recorded.is_file():
        return at(recorded)
    for neighbourhood in Path(original.parent.parent), folder.parent:  # its folder may have been renamed
        places = (neighbour / original.name for neighbour in neighbourhood.glob("*/"))
        if len(matches := {file.resolve() for file in places if has_its_data(file)}) == 1:
            return at(matches.pop())
    with suppress(InputError):
        if not run.changes(at(recorded)):  # only the study file has gone
            return at(recorded)
    raise InputError(
        f"The study of the run '{run.name}' is no longer at {original.parent}. Say where it is with --study."
    )


def _moved_together(original: PurePosixPath, results_folder: Path) -> Iterator[Path]:
    """Yield the paths that a study file may have if it was moved or copied together with its results, nearest first."""
    for above in results_folder, *results_folder.parents:
        for depth in range(1, len(original.parts)):
            yield above.joinpath(*original.parts[-depth:])
