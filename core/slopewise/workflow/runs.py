"""Looking after finished runs."""

from contextlib import suppress
from dataclasses import replace

from slopewise.errors import DiskFullError, InputError
from slopewise.screening.settings import ScreeningSettings
from slopewise.study import results
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study, file_name, write_settings
from slopewise.study.interruptions import take_over
from slopewise.study.results import Run
from slopewise.study.run_writing import changing, changing_run, discard_run, rewriting_settings
from slopewise.study.settings import StudySettings, checked


def settings_of(study: Study, run: Run) -> StudySettings:
    """The settings that the run was made with; their one `[[models]]` entry repeats it."""
    return run.settings(run.folder(study.results))


def entry_of(study: Study, run: Run) -> ModelEntry:
    return settings_of(study, run).models[0].model_copy(update={"name": run.name})


def other_settings(study: Study, run: Run) -> list[str]:
    """What a run was made with that the study now sets otherwise. It stays comparable all the same."""
    try:
        then = settings_of(study, run)
    except InputError:
        return []  # whatever needs the file says what is wrong with it
    now, entry = study.settings, then.models[0].model_copy(update={"name": run.name})
    listed = next((one for one in now.entries_for(()) if one.run_name == run.name), entry)
    named = {factor.name for factor in then.factors if factor.kind == "categorical"}
    names = [*then.screening, *now.screening, *(factor.name for factor in then.factors)]

    def encodings(settings: StudySettings) -> list[ScreeningSettings]:
        """Classes shape a model only through their frequencies, or as one input each."""
        tables = entry.recipe(
            settings.sampling, {name: settings.screening_of(name) for name in names}
        ).screening
        used = []
        for name, table in tables.items():
            usual = "one_hot" if name in named and entry.used_encoding != "frequency" else entry.used_encoding
            encoding = table.encoding or usual
            classed = table if encoding in ("frequency", "one_hot") else ScreeningSettings()
            used.append(replace(classed, use=True, encoding=encoding))
        return used

    differs = {
        "model settings": ModelEntry(**listed.resolved()).resolved() != entry.resolved(),
        "non-landslides": not entry.own_sampling and then.sampling != now.sampling,
        "classes or encodings": encodings(then) != encodings(now),
    }
    return [what for what, other in differs.items() if other]


def rename_run(study: Study, run: Run, name: str) -> None:
    """The folder is renamed first, and names the run from then on."""
    with changing_run(study, run) as old:
        made_with = settings_of(study, run).dumped()
        entry = checked(ModelEntry, made_with["models"][0] | {"name": name}, "The new name")
        name = entry.run_name
        new = study.results / file_name(name)
        others = {
            other.name.casefold() for other in results.read_runs(study.results) if other.name != run.name
        }
        if name.casefold() in others or (new.exists() and not new.samefile(old)):
            raise InputError(f"The name '{name}' is taken. Choose another.")
        if entry.is_misnamed:
            raise InputError(f"The name '{name}' stands for another model than this run's. Choose another.")
        take_over(study, study.results, ())
        old.rename(new)
        results.read_run(new).model_copy(update={"name": name}).write(new / results.RECORD)
        with rewriting_settings(new) as path:
            write_settings(path, made_with | {"models": [made_with["models"][0] | {"name": name}]})


def delete_run(study: Study, run: Run) -> None:
    with changing_run(study, run) as folder:
        with suppress(DiskFullError):  # this may be how the user makes room
            take_over(study, study.results, ())
        discard_run(study, folder)


def delete_unreadable(study: Study, folder_name: str) -> None:
    with changing(study, study.results):
        if folder_name in results.unreadable_runs(study.results):
            discard_run(study, study.results / folder_name)
