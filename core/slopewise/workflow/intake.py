"""From dropped files to a saved study: the steps of the Data page."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, get_args

from slopewise.geodata.facts import FileFacts, Role
from slopewise.geodata.survey import facts_of, survey
from slopewise.progress import Reporter, silent
from slopewise.study.files import FileSettings
from slopewise.study.folder import Study
from slopewise.workflow.draft import (
    Assignment,
    Draft,
    discard_draft,
    drafted,
    keep_draft,
    proposal,
    read_draft,
)
from slopewise.workflow.preparation import UnknownFactorsError, prepare
from slopewise.workflow.uploads import remove_upload, store_uploads

_ROLE_ORDER = get_args(Role)


@dataclass(frozen=True)
class Listing:
    """`draft` has an entry for every readable file, used or not. `facts` lacks files that have gone missing."""

    draft: Draft
    facts: dict[tuple[str, str | None], FileFacts]
    unreadable: list[FileFacts]


def list_files(study: Study) -> Listing:
    draft, found = read_draft(study), survey(study.folder, exclude=study.results)
    listed, facts = {one.dataset for one in draft.files}, {}
    for entry in found:
        if not entry.problem:
            proposed = proposal(study, entry)
            facts[proposed.dataset] = entry
            if proposed.dataset not in listed:
                draft.files.append(Assignment(role="unused", options=proposed.options))
    draft.files = [one for one in draft.files if one.role != "unused" or one.dataset in facts]
    for path, layer in {one.dataset for one in draft.files} - facts.keys():  # named by hand, as ../dem.tif
        entry = facts_of(study.source(FileSettings(path=path, layer=layer)))
        if not entry.problem:
            facts[path, layer] = entry
    return Listing(draft, facts, [entry for entry in found if entry.problem])


def add_files(study: Study, uploads: Iterable[tuple[str, IO[bytes]]], room_bytes: int | None = None) -> None:
    """Store the files and propose a use for each that has become readable."""
    with study.locked():
        _add_files(study.reread(), uploads, room_bytes)


def _add_files(study: Study, uploads: Iterable[tuple[str, IO[bytes]]], room_bytes: int | None) -> None:
    before = list_files(study)
    store_uploads(study, uploads, room_bytes)
    after = list_files(study).facts
    new = {dataset: facts for dataset, facts in after.items() if dataset not in before.facts}
    for one in [] if study.settings.has_data else before.draft.files:
        was, now = before.facts.get(one.dataset), after.get(one.dataset)
        if was and now and (was.role, now.role) == (one.role, "factor"):
            one.role = "factor"  # it had only been the best guess for a role that a new file is named for
    renewed = before.draft.renew({path for path, _ in new})
    for (path, _), facts in sorted(new.items(), key=lambda item: _ROLE_ORDER.index(item[1].role)):
        if path not in renewed:
            before.draft.add(study, facts)
    if new:
        keep_draft(study, before.draft)


def remove_file(study: Study, path: Path) -> None:
    """Delete an uploaded file, unless the study as it is on disk now makes use of it."""
    with study.locked():
        remove_upload(study.reread(), path)


@contextmanager
def editing_draft(study: Study) -> Iterator[Draft]:
    """The draft as it is on disk now. Nobody else writes until it is kept."""
    with study.locked():
        draft = list_files(study.reread()).draft
        yield draft
        keep_draft(study, draft)


def adopt(study: Study, edit: Callable[[Study], Study], report: Reporter = silent) -> None:
    """Save an edit of the study as it is on disk, but only if the result can be trained on."""
    with _checked(study, edit, report) as edited:
        edited.save()


def adopt_draft(study: Study, report: Reporter = silent) -> None:
    with _checked(study, lambda now: drafted(now, read_draft(now)), report) as edited:
        edited.save()
        discard_draft(study)


@contextmanager
def _checked(study: Study, edit: Callable[[Study], Study], report: Reporter) -> Iterator[Study]:
    """The edited study, checked, with the lock held.

    The check can take minutes, so others may write meanwhile. If they do, it is made again on top of that.
    """
    study.require_writable()
    while True:
        wanted = edit(study.reread())
        trainable = _trainable(wanted, report)
        with study.locked():
            if edit(study.reread()) == wanted:
                yield trainable
                return


def _trainable(study: Study, report: Reporter) -> Study:
    try:
        _ = prepare(study, report).folds
    except UnknownFactorsError as gone:  # the change took these factors away, and their settings go too
        kept = {name: table for name, table in study.settings.screening.items() if name not in gone.names}
        return _trainable(study.changed(screening=kept), report)
    return study
