"""From dropped files to a saved study: the steps of the Data page."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
from slopewise.workflow.uploads import store_uploads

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


def add_files(study: Study, uploads: Iterable[tuple[str, IO[bytes]]]) -> None:
    """Store the files and propose a use for each that has become readable."""
    before = list_files(study)
    store_uploads(study, uploads)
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


@contextmanager
def editing_draft(study: Study) -> Iterator[Draft]:
    draft = list_files(study).draft
    yield draft
    keep_draft(study, draft)


def adopt(study: Study, report: Reporter = silent) -> None:
    """Save a changed study, but only if it can be trained on. Otherwise the saved one stays as it was."""
    try:
        _ = prepare(study, report).folds
    except UnknownFactorsError as gone:  # the change took these factors away, and their settings go too
        kept = {name: table for name, table in study.settings.screening.items() if name not in gone.names}
        adopt(study.changed(screening=kept), report)
    else:
        study.save()


def adopt_draft(study: Study, report: Reporter = silent) -> None:
    adopt(drafted(study, read_draft(study)), report)
    discard_draft(study)
