"""From dropped files to a saved study: the steps of the Data page."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, get_args

from slopewise.geodata.facts import FileFacts, Role
from slopewise.geodata.survey import survey
from slopewise.progress import Reporter, silent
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
from slopewise.workflow.preparation import prepare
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
    return Listing(draft, facts, [entry for entry in found if entry.problem])


def add_files(study: Study, uploads: Iterable[tuple[str, IO[bytes]]]) -> None:
    """Store the files and propose a use for each that has become readable."""
    before = list_files(study)
    store_uploads(study, uploads)
    new = [facts for dataset, facts in list_files(study).facts.items() if dataset not in before.facts]
    for facts in sorted(new, key=lambda facts: _ROLE_ORDER.index(facts.role)):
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
    _ = prepare(study, report).folds
    study.save()


def adopt_draft(study: Study, report: Reporter = silent) -> None:
    adopt(drafted(study, read_draft(study)), report)
    discard_draft(study)
