"""Looking after finished runs."""

import shutil
from pathlib import Path

from slopewise.errors import InputError
from slopewise.geodata.cache import replacing
from slopewise.study import results
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study, write_settings
from slopewise.study.results import Run
from slopewise.study.settings import StudySettings, checked


def settings_of(study: Study, run: Run) -> StudySettings:
    """The settings that the run was made with; their one `[[models]]` entry repeats it."""
    return Study.open(run.folder(study.results) / results.SETTINGS).settings


def entry_of(study: Study, run: Run) -> ModelEntry:
    return settings_of(study, run).models[0].model_copy(update={"name": run.name})


def rename_run(study: Study, run: Run, name: str) -> None:
    made_with = settings_of(study, run).model_dump(mode="json", exclude_none=True)
    entry = checked(ModelEntry, made_with["models"][0] | {"name": name}, "The new name")
    renamed = run.model_copy(update={"name": entry.run_name})
    old, new = run.folder(study.results), renamed.folder(study.results)
    others = {other.name.casefold() for other in results.read_runs(study.results) if other.name != run.name}
    if renamed.name.casefold() in others or (new.exists() and not new.samefile(old)):
        raise InputError(f"The name '{renamed.name}' is taken. Choose another.")
    old.rename(new)
    with replacing(new / results.RECORD) as scratch:
        scratch.write_text(renamed.model_dump_json(), "utf-8")
    write_settings(
        new / results.SETTINGS, made_with | {"models": [made_with["models"][0] | {"name": renamed.name}]}
    )
    results.write_metrics(study.results, study.basis())


def delete_run(study: Study, run: Run) -> None:
    folder: Path = run.folder(study.results)
    (folder / results.RECORD).unlink()  # from here on it is no run, however far the rest gets
    shutil.rmtree(folder)
    results.write_metrics(study.results, study.basis())
