"""Edits made on an earlier state of the study."""

import pytest

from slopewise.errors import InputError
from slopewise.study.scenarios import edit_scenario
from slopewise.study.settings.models import ModelEntry, edit_model_entry
from slopewise.workflow.inputs.draft import apply_draft, has_draft, read_draft
from slopewise.workflow.inputs.editing import commit_draft, editing_draft, list_files
from tests.simulated import copy_study_to


@pytest.fixture
def study(valley, tmp_path):
    return copy_study_to(valley, tmp_path)


def test_committing_a_draft_undoes_nothing_that_was_saved_before_or_during_its_check(study):
    with editing_draft(study) as draft:
        draft.about["trigger"] = "Rain"
    study.update(lambda now: now.changed(name="Renamed", factors=now.settings.factors[1:]))
    meanwhile = [lambda now: now.changed(zones={"classes": 3})]
    commit_draft(study, lambda event: meanwhile and study.update(meanwhile.pop()))
    saved = study.reload().settings
    assert (saved.trigger, saved.name, saved.zones.classes) == ("Rain", "Renamed", 3)
    assert saved.factors == study.settings.factors[1:] and not has_draft(study)


def test_a_draft_that_was_saved_and_not_yet_discarded_adds_nothing_twice(study):
    with editing_draft(study) as draft:
        next(one for one in draft.files if one.role == "factor").options |= {"name": "mine", "date": "x"}
    saved = study.update(lambda now: apply_draft(now, read_draft(now)))
    assert apply_draft(saved, read_draft(saved)) == saved


def test_a_row_is_found_again_after_rows_have_moved_and_refused_once_it_has_another_role(study):
    shown = list_files(study)
    first, second = [place for place, one in enumerate(shown.draft.files) if one.role == "factor"][:2]
    with editing_draft(study) as draft:
        draft.add_factor_from(first, study, shown.metadata[draft.files[first].dataset])
    assert [draft.current_index(shown.draft, place) for place in (first, second)] == [first, second + 1]
    draft.set_role(second + 1, "unused", study, None)
    with pytest.raises(InputError, match="another role"):
        draft.current_index(shown.draft, second)


def test_an_entry_is_edited_where_it_is_now_and_keeps_the_other_tabs_keys(study):
    def quick(entry):
        return entry.model_dump() | {"budget": "quick"}

    [edited] = edit_model_entry([ModelEntry(model="mlp", hidden=3)], ModelEntry(model="mlp"), quick)
    assert (edited["hidden"], edited["budget"]) == (3, "quick")
    with pytest.raises(InputError, match="removed or replaced"):
        edit_model_entry([ModelEntry(model="bp")], ModelEntry(model="mlp"), quick)
    with pytest.raises(InputError, match="renamed or deleted"):
        edit_scenario(study, "gone", lambda scenario: scenario)
