"""The actions of the Data page: listing, adding, replacing and removing files, and saving the checked result."""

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
    """The files of a study, as the Data page lists them.

    `draft` has an entry for every readable file, used or not. `metadata` is keyed by path and layer, and lacks
    files that have gone missing. `scenarios` names the what-if scenarios that read each path.
    """

    draft: Draft
    metadata: dict[tuple[str, str | None], DatasetMetadata]
    unreadable: list[DatasetMetadata]
    scenarios: dict[str, list[str]]


def list_files(study: Study) -> FileListing:
    """Discover the datasets in the study's folder, and join them with the roles that the draft gives them."""
    draft, discovered = read_draft(study), discover_datasets(study.folder, exclude=study.results)
    listed, metadata = {one.dataset for one in draft.files}, {}
    for entry in discovered:
        if not entry.problem:
            proposed = propose_assignment(study, entry)
            metadata[proposed.dataset] = entry
            if proposed.dataset not in listed:
                draft.files.append(FileAssignment(role="unused", options=proposed.options))
    draft.files = [one for one in draft.files if one.role != "unused" or one.dataset in metadata]
    for path, layer in {one.dataset for one in draft.files} - metadata.keys():  # named by hand, as ../dem.tif
        entry = read_dataset_metadata(study.source(FileSettings(path=path, layer=layer)))
        if not entry.problem:
            metadata[path, layer] = entry
    unreadable = [entry for entry in discovered if entry.problem]
    return FileListing(draft, metadata, unreadable, scenarios_by_path(study, draft))


def add_files(
    study: Study,
    uploads: Iterable[tuple[str, IO[bytes]]],
    room_bytes: int | None = None,
    *,
    propose: bool = True,
) -> list[str]:
    """Store uploads, propose a role for each that has none, and return a note on each that changed nothing.

    A file with the name of one in use gets no role until `replace_file` or `keep_both_files` says what it is.
    Without `propose`, no other file gets one either.
    """
    with study.locked():
        study = study.reload()
        before = list_files(study)
        stored, draft = store_uploads(study, uploads, room_bytes), before.draft
        after, in_use = list_files(study).metadata, draft.paths_in_use() | before.scenarios.keys()
        arrived = {
            dataset: one
            for dataset, one in after.items()
            if dataset not in before.metadata or one.source.path in stored
        }
        new = {dataset: one for dataset, one in arrived.items() if dataset[0] not in in_use}
        _revise_proposals(study, before, after)
        undecided = [path for path, _ in new if paths_with_same_name(path, in_use)]
        draft.undecided = list(dict.fromkeys(draft.undecided + undecided))
        if propose:
            _propose(study, draft, [one for (path, _), one in new.items() if path not in undecided])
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
    """Store uploads for scenarios, and return a note that says under which path each can be chosen.

    Here another version of a file in use is meant to stand beside it, so nothing is replaced or given a role.
    """
    stored = store_uploads(study, uploads, room_bytes)
    readable = [path for (path, _), one in list_files(study).metadata.items() if one.source.path in stored]
    return [f"{Path(path).name} can now be chosen, as {path}." for path in dict.fromkeys(readable)]


def _revise_proposals(
    study: Study, before: FileListing, after: dict[tuple[str, str | None], DatasetMetadata]
) -> None:
    """Turn a file that was only the best guess for a role into a factor, once a better one comes.

    This happens only until the study is first saved with data.
    """
    for one in [] if study.settings.has_data else before.draft.files:
        was, now = before.metadata.get(one.dataset), after.get(one.dataset)
        if was and now and (was.role, now.role) == (one.role, "factor"):
            one.role = "factor"


def _propose(study: Study, draft: Draft, datasets: Iterable[DatasetMetadata]) -> None:
    """Add datasets to the draft with their proposed roles, in the order of the roles."""
    for metadata in sorted(datasets, key=lambda metadata: _ROLE_ORDER.index(metadata.role)):
        draft.add(study, metadata)


def replace_file(study: Study, old: str, new: str) -> None:
    """Put the upload at the path `new` in place of the file of the same name at `old`, in every use in the draft."""
    with editing_draft(study) as draft:
        if draft.replaced.get(old) == new and new not in draft.undecided:
            return  # a second click
        if old not in pending_replacements(study, draft).get(new, ()):
            raise InputError(
                f"Nothing was replaced, because the role of {Path(new).name} has meanwhile been changed."
            )
        replace_file_references(study, draft, old, new)


def keep_both_files(study: Study, new: str) -> None:
    """Keep the upload at the path `new` beside the file of the same name.

    A role is proposed for it only if that other file is a factor.
    """
    with editing_draft(study) as draft:
        if namesakes := pending_replacements(study, draft).get(new):
            draft.undecided.remove(new)
            if any(one.role == "factor" and one.dataset[0] in namesakes for one in draft.files):
                metadata = list_files(study).metadata
                _propose(study, draft, [one for (path, _), one in metadata.items() if path == new])


def remove_file(study: Study, path: Path) -> None:
    """Delete an uploaded file, unless the study as it is on disk now makes use of it."""
    with study.locked():
        remove_upload(study.reload(), path)


@contextmanager
def editing_draft(study: Study) -> Iterator[Draft]:
    """Yield the draft as it is on disk now, and store it when the block ends, all under the study's lock."""
    with study.locked():
        draft = list_files(study.reload()).draft
        yield draft
        write_draft(study, draft)


def set_exposure(shown: Study, grid: Grid, key: str, value: object) -> None:
    """Save one key of `[exposure]`, if its files can be placed on the grid.

    `shown` is the study as the user saw it. What was said of a file, such as that it holds people per km², does
    not pass on to another file in its place.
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
    with _validated_edit(study, edit, report, _require_buffer) as edited:
        edited.save()


def commit_draft(study: Study, report: Reporter = silent) -> None:
    """Save the draft into the study file.

    It is refused unless the result can be trained on, its exposure can be counted and no question is open.
    """

    def edit(now: Study) -> Study:
        draft = read_draft(now)
        for new in pending_replacements(now, draft):
            raise InputError(f"Say first whether the new {Path(new).name} replaces the one in use.")
        return apply_draft(now, draft)

    with _validated_edit(study, edit, report, _require_exposure_and_answers) as edited:
        update_scenarios(edited, read_draft(study.reload()))
        edited.save()
        discard_draft(study)


@contextmanager
def _validated_edit(
    study: Study, edit: Callable[[Study], Study], report: Reporter, check: Callable[[Prepared], None]
) -> Iterator[Study]:
    """Edit the study, prepare and check the result, and yield it with the study's lock held.

    The check can take minutes, so it runs without the lock. If others write meanwhile, the edit and the check
    are made again on top of their changes.
    """
    study.require_writable()
    while True:
        wanted = edit(study.reload())
        read = _content_keys(wanted)
        prepared = _prepare_trainable(wanted, report)
        check(prepared)
        with study.locked():
            if edit(study.reload()) == wanted and _content_keys(wanted) == read:
                yield prepared.study
                return


def _require_buffer(prepared: Prepared) -> None:
    prepared.require_buffer_fits(prepared.study.settings.sampling)


def _require_exposure_and_answers(prepared: Prepared) -> None:
    if prepared.grid:
        read_assets(prepared.study, prepared.grid)
    require_answers(prepared)


def _content_keys(study: Study) -> list[str]:
    """Return a hash of each input, which also changes when a side file joins it."""
    return [study.source(file).key() for file in study.files()]


def _prepare_trainable(study: Study, report: Reporter) -> Prepared:
    """Prepare the study and its folds, dropping the `[screening]` tables of factors that it no longer has."""
    try:
        prepared = prepare(study, report)
    except UnknownFactorsError as error:  # the change took these factors away, and their settings go too
        kept = {name: table for name, table in study.settings.screening.items() if name not in error.names}
        return _prepare_trainable(study.changed(screening=kept), report)
    _ = prepared.folds
    return prepared
