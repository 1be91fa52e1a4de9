"""Reading the settings of finished runs, and renaming and deleting runs."""

from contextlib import suppress
from dataclasses import replace

from slopewise.errors import DiskFullError, InputError
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.folder import Study, safe_file_name, write_settings
from slopewise.study.runs import reading
from slopewise.study.runs.interruptions import supersede_interrupted_runs
from slopewise.study.runs.reading import Run
from slopewise.study.runs.writing import (
    delete_run_files,
    results_transaction,
    run_transaction,
    stage_run_settings,
)
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import StudySettings, validate_settings


def read_run_settings(study: Study, run: Run) -> StudySettings:
    """Read the settings that a run was made with. Their one `[[models]]` entry repeats the run."""
    return run.settings(run.folder(study.results))


def read_run_entry(study: Study, run: Run) -> ModelEntry:
    """Read the `[[models]]` entry that repeats a run, under the run's present name."""
    return read_run_settings(study, run).models[0].model_copy(update={"name": run.name})


def changed_settings(study: Study, run: Run) -> list[str]:
    """Name the kinds of training settings that the study has changed since a run was made.

    None of them changes the samples or the folds, so the run stays comparable.
    """
    try:
        then = read_run_settings(study, run)
    except InputError:
        return []  # whatever needs the file says what is wrong with it
    now, entry = study.settings, then.models[0].model_copy(update={"name": run.name})
    listed = next((one for one in now.entries_for(()) if one.run_name == run.name), entry)
    categorical = {factor.name for factor in then.factors if factor.kind == "categorical"}
    names = [*then.screening, *now.screening, *(factor.name for factor in then.factors)]

    def encodings(settings: StudySettings) -> list[ScreeningSettings]:
        """List each factor's effective encoding, with its classes only if the encoding makes use of them."""
        tables = entry.recipe(
            settings.sampling, {name: settings.screening_of(name) for name in names}
        ).screening
        used = []
        for name, table in tables.items():
            usual = (
                "one_hot"
                if name in categorical and entry.effective_encoding != "frequency"
                else entry.effective_encoding
            )
            encoding = table.encoding or usual
            classed = table if encoding in ("frequency", "one_hot") else ScreeningSettings()
            used.append(replace(classed, use=True, encoding=encoding))
        return used

    differs = {
        "model settings": ModelEntry(**listed.resolved_settings()).resolved_settings()
        != entry.resolved_settings(),
        "non-landslides": not entry.sampling_override and then.sampling != now.sampling,
        "classes or encodings": encodings(then) != encodings(now),
    }
    return [what for what, other in differs.items() if other]


def runs_at_risk(study: Study) -> list[str]:
    """Return the names of the stored runs that training the study would replace with something different.

    Those are the runs that cannot be read, are out of date, or were made with other settings.
    """
    runs = {run.name: run for run in reading.read_runs(study.results)}
    unreadable = reading.unreadable_runs(study.results)
    return [
        name
        for name in (entry.run_name for entry in study.settings.entries_for(()))
        if safe_file_name(name) in unreadable
        or (name in runs and (not runs[name].is_current(study) or changed_settings(study, runs[name])))
    ]


def rename_run(study: Study, run: Run, name: str) -> None:
    """Rename a run.

    The folder is renamed first. If the rest is interrupted, readers take the run's name from the folder.
    """
    with run_transaction(study, run) as old:
        made_with = read_run_settings(study, run).to_dict()
        entry = validate_settings(ModelEntry, made_with["models"][0] | {"name": name}, "The new name")
        name = entry.run_name
        new = study.results / safe_file_name(name)
        others = {
            other.name.casefold() for other in reading.read_runs(study.results) if other.name != run.name
        }
        if name.casefold() in others or (new.exists() and not new.samefile(old)):
            raise InputError(f"The name '{name}' is taken. Choose another.")
        if entry.has_misleading_name:
            raise InputError(f"The name '{name}' stands for another model than this run's. Choose another.")
        supersede_interrupted_runs(study, study.results, ())
        old.rename(new)
        reading.read_run(new).model_copy(update={"name": name}).write(new / reading.RUN_FILE)
        with stage_run_settings(new) as path:
            write_settings(path, made_with | {"models": [made_with["models"][0] | {"name": name}]})


def delete_run(study: Study, run: Run) -> None:
    """Delete a run. Files that the user has added to its folder are kept in a folder beside it."""
    with run_transaction(study, run) as folder:
        with suppress(DiskFullError):  # this may be how the user makes room
            supersede_interrupted_runs(study, study.results, ())
        delete_run_files(study, folder)


def delete_unreadable_run(study: Study, folder_name: str) -> None:
    """Delete a damaged or newer run by the name of its folder. A run that can be read is left alone."""
    with results_transaction(study, study.results):
        if folder_name in reading.unreadable_runs(study.results):
            delete_run_files(study, study.results / folder_name)
