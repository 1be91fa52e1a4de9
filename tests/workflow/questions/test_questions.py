"""What every question does: where it stops the user, how it is answered, and what becomes of the answer."""

import pickle
import re
import sys
import tomllib
from contextlib import closing

import geopandas as gpd
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import slopewise
from slopewise import InputError, QuestionError, Study
from slopewise.cli import main
from slopewise.geodata.read.vector_file import vector_extent
from slopewise.geodata.source import Source
from slopewise.jobs import tasks
from slopewise.jobs.queue import JobQueue
from slopewise.questions import AnswerOption, Question
from slopewise.study.classroom import HOST_ID
from slopewise.study.library import StudyLibrary
from slopewise.workflow.inputs.editing import commit_draft, editing_draft
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import answer_notes, unanswered_questions
from tests.simulated import copy_study_to
from tests.waiting import wait_until
from tests.workflow.inputs.test_editing import upload_files

NAME = 'to "slides" [m]'
LEAK = {"name": NAME, "path": "scars.gpkg", "kind": "distance"}


@pytest.fixture
def study(valley, tmp_path):
    study = copy_study_to(valley, tmp_path, terrain=["slope", "elevation"], factors=[LEAK], exposure={})
    gpd.read_file(valley / "landslides.gpkg").buffer(5).to_file(study.folder / "scars.gpkg")
    return study


@pytest.fixture
def swapped(valley, tmp_path):
    """A study whose landslides lie in another folder, with latitude and longitude swapped."""
    points = gpd.read_file(valley / "landslides.gpkg").representative_point().to_crs("EPSG:4326")
    pd.DataFrame({"lon": points.y, "lat": points.x}).to_csv(tmp_path / "points.csv", index=False)
    return copy_study_to(
        valley, tmp_path, terrain=["slope"], factors=[], inventory="../points.csv", crs="EPSG:4326"
    )


def question_of(study):
    with pytest.raises(QuestionError) as stopped:
        slopewise.run_study(study, models=["logistic"])
    return stopped.value.question


def answer(study, given):
    return study.update(lambda now: now.with_answer(question_of(now), given))


def factor_names(study):
    return [factor.name for factor in prepare(study).samples.factors]


def paste(study, lines):
    study.path.write_text(study.path.read_text("utf-8") + lines, "utf-8")
    return study.reload()


def test_the_valley_raises_no_question(valley):
    assert not unanswered_questions(prepare(Study.open(valley)))


@pytest.mark.parametrize(
    "start",
    [
        lambda study: slopewise.run_study(study, models=["logistic"]),
        lambda study: slopewise.run_experiment("seeds", study, models=["logistic"]),
        lambda study: slopewise.compare_splits(study, ["logistic"]),
    ],
)
def test_an_open_question_stops_whatever_trains(study, start):
    with pytest.raises(QuestionError) as stopped:
        start(study)
    assert stopped.value.question.about == NAME and not slopewise.read_runs(study.results)


@pytest.mark.parametrize(("place", "used"), [(0, False), (1, True)])
def test_the_command_exits_2_with_lines_that_can_be_pasted(study, monkeypatch, capsys, place, used):
    study.changed(answers=[{"question": "label_leak", "about": "gone", "answer": "keep"}]).save()
    monkeypatch.setattr(sys, "argv", ["slopewise", "run", str(study.folder), "--out", str(study.results)])
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 2
    answered = paste(study, re.split(r"(?m)^(?=# )", capsys.readouterr().err)[1 + place])
    assert (NAME in factor_names(answered), unanswered_questions(prepare(answered))) == (used, [])


def test_pasting_every_answer_is_refused(study):
    with pytest.raises(InputError, match="keep one"):
        paste(study, str(question_of(study)).split("study file:")[1])


@given(st.text(min_size=1))
def test_any_name_survives_in_the_lines(name):
    lines = str(Question("kind", "Seen.", "Asked?", [AnswerOption("keep", "Keep")], name)).split(
        "study file:", 1
    )[1]
    assert tomllib.loads(lines)["answers"] == [{"question": "kind", "about": name, "answer": "keep"}]


@pytest.mark.parametrize("entry", [{"question": "label_leek"}, {"answer": "leave-out"}])
def test_a_misspelt_answer_is_refused_with_the_choices(study, entry):
    answers = [{"question": "label_leak", "about": NAME, "answer": "keep"} | entry]
    with pytest.raises(InputError, match=r"[Cc]hoose from .*(label_leak|leave_out)"):
        slopewise.run_study(study.changed(answers=answers), models=["logistic"])


def test_the_report_records_the_answer(study, tmp_path, monkeypatch):
    monkeypatch.setattr("slopewise.report.export.write_print_map", lambda *_: None)  # slow, and not read here
    study = answer(study, "leave_out")
    slopewise.run_study(study, models=["logistic"])
    slopewise.write_report(study, tmp_path / "report")
    assert "is left out, because it comes from the landslides" in (tmp_path / "report/report.html").read_text(
        "utf-8"
    )


def test_only_an_answer_that_changes_the_samples_makes_runs_stale(study):
    question, before = question_of(study), study.fingerprint()
    assert not study.with_answer(question, "keep").changes_since(before)
    assert "leave_out" in study.with_answer(question, "leave_out").changes_since(before)[0]


def test_an_answer_stays_through_other_edits_and_a_new_name(study, valley):
    study = answer(study, "leave_out")
    upload_files(study, valley / "pga.tif")
    with editing_draft(study) as draft:
        next(one for one in draft.files if one.saved_name == NAME).options["name"] = "nearness"
        draft.about["cell_size"] = 40
    commit_draft(study)
    assert study.reload().settings.excluded_factors == {"nearness"}


def test_an_answer_about_a_factor_that_has_gone_does_no_harm(study):
    study = answer(study, "leave_out")
    assert not answer_notes(prepare(study.changed(factors=[])))
    assert NAME in factor_names(study.changed(factors=[LEAK | {"path": "roads.gpkg"}]))


def test_switching_the_factor_on_takes_the_answer_back(study):
    assert question_of(answer(study, "leave_out").with_screening([NAME], use=True)).about == NAME


def test_check_and_save_asks_and_keeps_the_answer_in_the_draft(study):
    study.changed(factors=[]).save()
    with editing_draft(study) as draft:
        inventory = next(one for one in draft.files if one.role == "inventory")
        draft.files.append(inventory.model_copy(update={"role": "factor", "options": LEAK}))
    with pytest.raises(QuestionError) as stopped:
        commit_draft(study)
    with editing_draft(study) as draft:
        draft.set_answer(stopped.value.question, "keep")
    assert not study.reload().settings.answers
    commit_draft(study)
    assert [one.answer for one in study.reload().settings.answers] == ["keep"]


def test_the_lines_for_a_misplaced_file_put_it_in_place_also_in_a_zip(swapped, valley, tmp_path):
    answered = paste(swapped, str(question_of(swapped)).split("study file:")[1])
    slopewise.pack_study(answered, tmp_path / "study.zip")
    opened = slopewise.unpack_study(tmp_path / "study.zip", library=StudyLibrary(tmp_path / "library"))
    prepared = prepare(opened)
    assert prepared.layers.inventory.count == len(gpd.read_file(valley / "landslides.gpkg"))
    assert answer_notes(prepared) == ["Answered: points.csv is read with x and y swapped."]


def test_an_answer_about_a_misplaced_file_gives_way_to_another_file_or_setting(swapped):
    study = answer(swapped, "correct")
    assert not study.changed(inventory="landslides.gpkg").settings.answers
    with editing_draft(study) as draft:
        next(one for one in draft.files if one.role == "inventory").options["swap_xy"] = True
    commit_draft(study)
    assert not study.reload().settings.answers and study.reload().settings.inventory.swap_xy


def test_a_misplaced_file_that_was_looked_at_before_still_gets_its_question(swapped):
    vector_extent(Source(swapped.folder / "../points.csv", assumed_crs="EPSG:4326"))
    assert question_of(swapped).file == "../points.csv"


def test_an_error_keeps_its_question_when_it_is_pickled(swapped):
    with pytest.raises(QuestionError) as stopped:
        prepare(swapped)
    copy = pickle.loads(pickle.dumps(stopped.value))
    assert (str(copy), copy.question, copy.correction) == (
        str(stopped.value),
        stopped.value.question,
        {"swap_xy": True},
    )


def test_a_question_comes_back_from_the_worker(study):
    with closing(JobQueue()) as queue:
        job = queue.submit(HOST_ID, "study", tasks.TRAIN_TASK, study=study, models=["logistic"])
        wait_until(lambda: not job.active)
    [question] = job.questions
    assert (job.state, question.about) == ("failed", NAME) and question.figure.image.size
