"""From dropped files to a saved study: the steps of the Data page."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, get_args

from slopewise.errors import InputError
from slopewise.geodata.discover.datasets import discover_datasets, read_dataset_metadata
from slopewise.geodata.discover.metadata import DatasetMetadata, DatasetRole
from slopewise.geodata.grid import Grid
from slopewise.progress import Reporter, silent
from slopewise.study.folder import Study
from slopewise.study.settings.files import FileSettings
from slopewise.workflow.inputs.draft import (
    EXPOSURE_ROLES,
    Draft,
    FileAssignment,
    apply_draft,
    discard_draft,
    propose_assignment,
    read_draft,
    write_draft,
)
from slopewise.workflow.inputs.replacements import (
    paths_with_same_name,
    pending_replacements,
    replace_file_references,
    scenarios_by_path,
    update_scenarios,
)
from slopewise.workflow.inputs.uploads import remove_upload, store_uploads
from slopewise.workflow.maps.exposure import read_assets
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import UnknownFactorsError, prepare
from slopewise.workflow.questions import require_answers

_ROLE_ORDER = get_args(DatasetRole)


@dataclass(frozen=True)
class FileListing:
    """`draft` has an entry for every readable file, used or not. `facts` lacks files that have gone missing.

    `scenarios` names the what-if scenarios that read each path.
    """

    draft: Draft
    metadata: dict[tuple[str, str | None], DatasetMetadata]
    unreadable: list[DatasetMetadata]
    scenarios: dict[str, list[str]]


def list_files(study: Study) -> FileListing:
    draft, found = read_draft(study), discover_datasets(study.folder, exclude=study.results)
    listed, facts = {one.dataset for one in draft.files}, {}
    for entry in found:
        if not entry.problem:
            proposed = propose_assignment(study, entry)
            facts[proposed.dataset] = entry
            if proposed.dataset not in listed:
                draft.files.append(FileAssignment(role="unused", options=proposed.options))
    draft.files = [one for one in draft.files if one.role != "unused" or one.dataset in facts]
    for path, layer in {one.dataset for one in draft.files} - facts.keys():  # named by hand, as ../dem.tif
        entry = read_dataset_metadata(study.source(FileSettings(path=path, layer=layer)))
        if not entry.problem:
            facts[path, layer] = entry
    unreadable = [entry for entry in found if entry.problem]
    return FileListing(draft, facts, unreadable, scenarios_by_path(study, draft))


def add_files(
    study: Study,
    uploads: Iterable[tuple[str, IO[bytes]]],
    room_bytes: int | None = None,
    *,
    propose: bool = True,
) -> list[str]:
    """Store the files, and propose a use for each that has none. Returns a note on each that changed nothing.

    A file with the name of one in use gets no role until `replace_file` or `keep_both_files` says what it is.
    Without `propose`, no other file gets one either.
    """
    with study.locked():
        study = study.reload()
        before = list_files(study)
        stored, draft = store_uploads(study, uploads, room_bytes), before.draft
        after, in_use = list_files(study).metadata, draft.paths_in_use() | before.scenarios.keys()
        arrived = {
            dataset: facts
            for dataset, facts in after.items()
            if dataset not in before.metadata or facts.source.path in stored
        }
        new = {dataset: facts for dataset, facts in arrived.items() if dataset[0] not in in_use}
        _revise_guesses(study, before, after)
        undecided = [path for path, _ in new if paths_with_same_name(path, in_use)]
        draft.undecided = list(dict.fromkeys(draft.undecided + undecided))
        if propose:
            _propose(study, draft, [facts for (path, _), facts in new.items() if path not in undecided])
        if undecided or (propose and new):
            write_draft(study, draft)
    changed = (draft.paths_in_use() - in_use) | set(undecided)
    repeated = {path for path, layer in arrived if (path, layer) in before.metadata and path not in changed}
    return [
        f"{Path(path).name} is in the study already, {'and keeps its role' if path in in_use else 'with no role'}."
        for path in sorted(repeated)
    ]


def add_scenario_files(
    study: Study, uploads: Iterable[tuple[str, IO[bytes]]], room_bytes: int | None = None
) -> list[str]:
    """Store files for scenarios, where another version of a file in use is meant to stand beside it.

    Returns a note on where each can be found.
    """
    stored = store_uploads(study, uploads, room_bytes)
    readable = [
        path for (path, _), facts in list_files(study).metadata.items() if facts.source.path in stored
    ]
    return [f"{Path(path).name} can now be chosen, as {path}." for path in dict.fromkeys(readable)]


def _revise_guesses(
    study: Study, before: FileListing, after: dict[tuple[str, str | None], DatasetMetadata]
) -> None:
    """Until the first save, a file that was only the best guess for a role gives way to one named for it."""
    for one in [] if study.settings.has_data else before.draft.files:
        was, now = before.metadata.get(one.dataset), after.get(one.dataset)
        if was and now and (was.role, now.role) == (one.role, "factor"):
            one.role = "factor"


def _propose(study: Study, draft: Draft, datasets: Iterable[DatasetMetadata]) -> None:
    for facts in sorted(datasets, key=lambda facts: _ROLE_ORDER.index(facts.role)):
        draft.add(study, facts)


def replace_file(study: Study, old: str, new: str) -> None:
    """Draft the upload at the path `new` into every use of its namesake at `old`."""
    with editing_draft(study) as draft:
        if draft.replaced.get(old) == new and new not in draft.undecided:
            return  # a second click
        if old not in pending_replacements(study, draft).get(new, ()):
            raise InputError(f"Not replaced: what {Path(new).name} is for has meanwhile been changed.")
        replace_file_references(study, draft, old, new)


def keep_both_files(study: Study, new: str) -> None:
    """Take the upload at the path `new` as a file of its own. Only beside a factor is a use proposed for it."""
    with editing_draft(study) as draft:
        if olds := pending_replacements(study, draft).get(new):
            draft.undecided.remove(new)
            if any(one.role == "factor" and one.dataset[0] in olds for one in draft.files):
                facts = list_files(study).metadata
                _propose(study, draft, [one for (path, _), one in facts.items() if path == new])


def remove_file(study: Study, path: Path) -> None:
    """Delete an uploaded file, unless the study as it is on disk now makes use of it."""
    with study.locked():
        remove_upload(study.reload(), path)


@contextmanager
def editing_draft(study: Study) -> Iterator[Draft]:
    """The draft as it is on disk now. Nobody else writes until it is kept."""
    with study.locked():
        draft = list_files(study.reload()).draft
        yield draft
        write_draft(study, draft)


def set_exposure(shown: Study, grid: Grid, key: str, value: object) -> None:
    """Save one key of `[exposure]`, if its files can be placed on the grid. `shown` is the study as the user saw it.

    What was said of a file, such as that it holds people per km², does not pass on to another in its place.
    """

    def edit(now: Study) -> Study:
        table = dict(now.settings.exposure)
        for role, keys in EXPOSURE_ROLES.items():
            if key in keys and table[role] != getattr(shown.settings.exposure, role):
                raise InputError(f"Not saved: the file of {role} has meanwhile been replaced.")
            if key == role and table[role] != value:
                table = {name: kept for name, kept in table.items() if name not in keys}
        changed = now.changed(exposure=table | {key: value})
        if value:
            read_assets(changed, grid)
        return changed

    shown.update(edit)


def set_correction(study: Study, key: str, value: object) -> None:
    """Save one key of `[corrections]`. A study that has data must still be fit to train on."""

    def edit(now: Study) -> Study:
        return now.changed(corrections=replace(now.settings.corrections, **{key: value}))  # type: ignore[arg-type]

    if study.settings.has_data:
        validate_and_save(study, edit)
    else:
        study.update(edit)


def validate_and_save(study: Study, edit: Callable[[Study], Study], report: Reporter = silent) -> None:
    """Save an edit of the study as it is on disk, but only if the result can be trained on."""
    with _checked(study, edit, report, _require_buffer) as edited:
        edited.save()


def commit_draft(study: Study, report: Reporter = silent) -> None:
    """Save the draft, but only if the result can be trained on, its exposure can be counted and no question is open."""

    def edit(now: Study) -> Study:
        draft = read_draft(now)
        for new in pending_replacements(now, draft):
            raise InputError(f"Say first whether the new {Path(new).name} replaces the one in use.")
        return apply_draft(now, draft)

    with _checked(study, edit, report, _require_exposure_and_answers) as edited:
        update_scenarios(edited, read_draft(study.reload()))
        edited.save()
        discard_draft(study)


@contextmanager
def _checked(
    study: Study, edit: Callable[[Study], Study], report: Reporter, check: Callable[[Prepared], None]
) -> Iterator[Study]:
    """The edited study, checked, with the lock held.

    The check can take minutes, so others may write meanwhile. If they do, it is made again on top of that.
    """
    study.require_writable()
    while True:
        wanted = edit(study.reload())
        read = _contents(wanted)
        prepared = _trainable(wanted, report)
        check(prepared)
        with study.locked():
            if edit(study.reload()) == wanted and _contents(wanted) == read:
                yield prepared.study
                return


def _require_buffer(prepared: Prepared) -> None:
    prepared.require_buffer_fits(prepared.study.settings.sampling)


def _require_exposure_and_answers(prepared: Prepared) -> None:
    if prepared.grid:
        read_assets(prepared.study, prepared.grid)
    require_answers(prepared)


def _contents(study: Study) -> list[str]:
    """A hash of each input, which changes when a side file joins it."""
    return [study.source(file).key() for file in study.files()]


def _trainable(study: Study, report: Reporter) -> Prepared:
    try:
        prepared = prepare(study, report)
    except UnknownFactorsError as gone:  # the change took these factors away, and their settings go too
        kept = {name: table for name, table in study.settings.screening.items() if name not in gone.names}
        return _trainable(study.changed(screening=kept), report)
    _ = prepared.folds
    return prepared
