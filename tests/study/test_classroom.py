import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from slopewise.cli import sharing
from slopewise.errors import InputError
from slopewise.study import classroom as classroom_module
from slopewise.study.classroom import Classroom, new_token
from slopewise.study.folder import Study
from slopewise.study.library import StudyLibrary, folder_bytes
from slopewise.study.runs.reading import find_run
from slopewise.workflow.archive.packing import pack_study
from slopewise.workflow.archive.publishing import publish_study


@pytest.fixture
def classroom(tmp_path):
    return Classroom(StudyLibrary(tmp_path / "studies"), 10**9)


@pytest.fixture
def lesson(classroom, trained_valley):
    """A published study whose files lie outside the teacher's library."""
    source = Study.open(trained_valley)
    folder = shutil.copytree(source.results, classroom.teacher_library.folder / "lesson" / "results").parent
    Study(folder / "study.toml", source.changed(**source.resolved_settings()).settings).save()
    publish_study(classroom.teacher_library.open("lesson"), classroom.published)
    return classroom.teacher_library.open("lesson")


def test_a_token_opens_its_own_workspace_only(classroom):
    token, teachers = new_token(), classroom.teacher_library.create("Marks").folder.name
    own = classroom.workspace(token).library_for_new_study().create("Mine").folder
    again, other = classroom.workspace(token), classroom.workspace(new_token())
    assert again.open(own.name).settings.name == "Mine" and token not in str(own)
    for study_id in (
        own.name,
        teachers,
        f"../{again.id}/{own.name}",
        f"../../../{teachers}",
        str(own),
        "*",
        "",
    ):
        assert study_id not in other
        with pytest.raises(InputError, match="no longer here"):
            other.open(study_id)


def test_the_teacher_is_known_after_a_restart_and_by_the_whole_token_only(classroom):
    token, restarted = classroom.teacher_token, Classroom(classroom.teacher_library, 1)
    assert restarted.workspace(token).is_host
    assert not any(restarted.workspace(near).is_host for near in (token[:-1], "", "host", "é"))


def test_a_study_stays_published_while_its_earlier_snapshot_is_removed(classroom, lesson, monkeypatch):
    seen, remove = [], shutil.rmtree

    def watched(*arguments, **options):
        seen.append("lesson" in classroom.published)
        remove(*arguments, **options)

    monkeypatch.setattr(shutil, "rmtree", watched)
    publish_study(lesson.changed(name="Again"), classroom.published)
    assert set(seen) == {True} and classroom.published.open("lesson").settings.name == "Again"


def test_a_published_study_is_a_read_only_snapshot_and_its_copy_has_the_runs(
    classroom, lesson, trained_valley
):
    visitor = classroom.workspace(new_token())
    lesson.changed(name="Answers").save()
    seen = visitor.open("lesson")
    assert seen.settings.name != "Answers"
    texts = [file.read_text("utf-8") for end in ("toml", "json") for file in seen.folder.rglob(f"*.{end}")]
    assert not any(str(trained_valley) in text or str(lesson.folder) in text for text in texts)
    with pytest.raises(InputError, match="read-only"):
        seen.changed(seed=1).save()
    copy = visitor.library_for_new_study().copy(seen)
    assert find_run(copy, "mlp").scores == find_run(lesson, "mlp").scores
    copy.changed(seed=1).save()
    publish_study(classroom.teacher_library.open("lesson"), classroom.published)
    assert (visitor.open("lesson").settings.name, visitor.open(copy.folder.name).settings.seed) == (
        "Answers",
        1,
    )


def test_a_full_workspace_takes_no_more_until_a_study_is_deleted(classroom, lesson):
    published = classroom.published.open("lesson")
    visitor = Classroom(classroom.teacher_library, int(1.5 * folder_bytes(published.folder))).workspace(
        new_token()
    )
    first = visitor.library_for_new_study().copy(published).folder.name
    with pytest.raises(InputError, match="has no room"):
        visitor.library_for_new_study().copy(published)
    assert visitor.library.ids() == [first]
    visitor.library.delete(first)
    copy = visitor.library_for_new_study().copy(published)
    assert copy.changed(name=published.settings.name).settings == published.settings


@pytest.mark.parametrize("way", ["absolute", "upwards", "link"])
def test_a_visitors_study_may_not_name_a_file_of_the_server(classroom, tmp_path, way):
    visitor, secret = classroom.workspace(new_token()), tmp_path / "secret.csv"
    secret.write_text("a,b\n")
    study = visitor.library_for_new_study().create("Mine")
    (study.folder / "link.csv").symlink_to(secret)
    path = {"absolute": str(secret), "upwards": "../../../../../secret.csv", "link": "link.csv"}[way]
    study.changed(table=path, label="a").save()
    with pytest.raises(InputError, match="outside its own folder"):
        visitor.open(study.folder.name)


def test_workspaces_are_bounded_and_clearing_them_leaves_the_teachers(classroom, monkeypatch):
    monkeypatch.setattr(classroom_module, "MAX_WORKSPACES", 1)
    kept = classroom.teacher_library.create("Kept").folder.name
    first, late = classroom.workspace(new_token()), classroom.workspace(new_token())
    first.library_for_new_study().create("One")
    first.library_for_new_study().create("Two")
    with pytest.raises(InputError, match="classroom is full"):
        late.library_for_new_study()
    classroom.clear()
    late.library_for_new_study().create("Three")
    assert (first.library.ids(), classroom.teacher_library.ids()) == ([], [kept])


def test_deleting_a_linked_study_removes_only_the_link(classroom, tmp_path):
    elsewhere = StudyLibrary(tmp_path / "elsewhere").create("Kept")
    classroom.teacher_library.folder.mkdir()
    (classroom.teacher_library.folder / "link").symlink_to(elsewhere.folder)
    classroom.teacher_library.delete("link")
    assert classroom.teacher_library.ids() == [] and elsewhere.path.exists()


def test_an_emptied_token_file_makes_nobody_the_teacher(classroom):
    classroom.folder.mkdir(parents=True)
    (classroom.folder / "teacher-token").write_text("")
    assert not classroom.is_teacher("")


def test_a_study_that_is_replaced_or_withdrawn_as_it_is_copied_leaves_no_copy(classroom, lesson, monkeypatch):
    visitor, seen = classroom.workspace(new_token()), classroom.published.open("lesson")

    def copy_during_publishing(source, target):
        target.mkdir()
        publish_study(lesson, classroom.published)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copytree", copy_during_publishing)
        with pytest.raises(InputError, match="published again"):
            visitor.library_for_new_study().copy(seen)
    classroom.published.delete("lesson")
    with pytest.raises(InputError, match="withdrawn"):
        visitor.library_for_new_study().copy(seen)
    assert list(visitor.library.folder.iterdir()) == []


def test_a_study_with_a_file_in_use_is_kept_with_a_message(classroom, monkeypatch):
    def as_windows_does(*_):
        raise PermissionError

    study_id = classroom.teacher_library.create("Open in a GIS").folder.name
    monkeypatch.setattr(Path, "rename", as_windows_does)
    with pytest.raises(InputError, match="in use"):
        classroom.teacher_library.delete(study_id)


def test_only_the_teacher_sees_the_servers_paths(classroom):
    message = str(FileNotFoundError(2, "No such file", str(classroom.published.folder / "lesson")))
    assert classroom.workspace(classroom.teacher_token).redact_paths(message) == message
    shown = classroom.workspace(new_token()).redact_paths(message)
    assert "lesson" in shown and "studies" not in shown


def test_no_link_is_printed_for_a_port_that_another_program_holds(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {taken} is in use"):
            sharing.open_classroom("127.0.0.1", taken, "", [], 1, browser=False)
        assert not capsys.readouterr().out
        with socket.create_server(("127.0.0.1", 0)) as probe:
            free = probe.getsockname()[1]
        monkeypatch.setattr(sharing, "_USUAL_PORTS", [taken, free])
        assert sharing.open_classroom("127.0.0.1", None, "", [], 1, browser=False)["server.port"] == [free]
    assert f":{free}/?teacher=" in capsys.readouterr().out


def test_a_study_zip_may_not_bring_more_cells_than_the_server_takes(trained_valley, tmp_path):
    pack_study(trained_valley, tmp_path / "study.zip")
    code = "from slopewise.workflow.archive.packing import unpack_study; unpack_study('study.zip', 'opened')"
    environment = os.environ | {"SLOPEWISE_MAX_CELLS": "1000"}
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True)
    assert b"this shared server takes 1,000" in ran.stderr and not (tmp_path / "opened").exists()
