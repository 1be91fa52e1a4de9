"""What the queue remembers of jobs that did not finish."""

import pkgutil
import subprocess
import sys
from contextlib import closing

import pytest

from slopewise.jobs import tasks, worker
from slopewise.jobs.journal import JobJournal
from slopewise.jobs.queue import JobQueue
from tests.jobs import light_worker
from tests.jobs.light_worker import SLEEP_TASK
from tests.waiting import wait_until


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Start a queue whose journal is in `tmp_path`."""
    monkeypatch.setattr(worker, "run_worker", light_worker.serve)
    return lambda **options: closing(JobQueue(journal=JobJournal(tmp_path), **options))


def unfinished(queue, owner="ana"):
    return [(entry.study_id, entry.problem) for entry in queue.unfinished(owner)]


def test_a_restart_tells_each_owner_of_the_jobs_that_ran_or_waited(server):
    with server() as queue:
        queue.submit("ana", "done", SLEEP_TASK)
        running = queue.submit("ana", "running", SLEEP_TASK, seconds=600)
        wait_until(lambda: running.latest_event.stage == "Napping")
        waiting = queue.submit("ana", "waiting", SLEEP_TASK)
        queue.submit("ana", "cancelled", SLEEP_TASK).cancel()
        queue.submit("ben", "other", SLEEP_TASK)
        assert (queue.active("ana"), unfinished(queue)) == ([running, waiting], [])
    wait_until(lambda: not running.active)
    with server() as queue:
        assert unfinished(queue) == [("running", ""), ("waiting", "")]
        assert unfinished(queue, "ben") == [("other", "")]


def test_a_lost_job_is_announced_until_it_is_dismissed_or_submitted_again(server, tmp_path):
    with closing(JobJournal(tmp_path)) as earlier:
        for study_id in "dismissed", "again", "left":
            earlier.add("ana", study_id, SLEEP_TASK)
    with server() as queue:
        queue.dismiss(queue.unfinished("ana")[0])
        job = queue.submit("ana", "again", SLEEP_TASK)
        wait_until(lambda: not job.active)
    assert unfinished(JobJournal(tmp_path)) == [("left", "")]


def test_a_job_that_failed_or_used_up_its_time_slice_is_kept_with_the_reason_until_it_is_seen(
    server, tmp_path
):
    with server(time_slice_s=0.01) as queue:
        long = queue.submit("ana", "long", SLEEP_TASK, seconds=600)
        wait_until(lambda: long.state == "running")
        faulty = queue.submit("ben", "faulty", SLEEP_TASK, seconds="no number")
        wait_until(lambda: not faulty.active)
        assert "others were waiting" in unfinished(queue)[0][1]
        long.mark_seen()
    later = JobJournal(tmp_path)
    assert (unfinished(later), unfinished(later, "ben")) == ([], [("faulty", faulty.message)])


def test_the_jobs_of_another_server_count_as_lost_only_once_it_is_dead(tmp_path):
    code = (
        "import sys, pathlib; from slopewise.jobs.journal import JobJournal;"
        "journal = JobJournal(pathlib.Path(sys.argv[1])); journal.add('ana', 'theirs', 'task'); print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code, tmp_path], **pipes) as other:
        other.stdout.readline()
        journal = JobJournal(tmp_path)
        assert unfinished(journal) == []
        other.kill()
    assert unfinished(journal) == [("theirs", "")]


def test_jobs_run_though_the_journal_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "run_worker", light_worker.serve)
    (tmp_path / "a file").touch()
    with closing(JobQueue(journal=JobJournal(tmp_path / "a file" / "jobs"))) as queue:
        job = queue.submit("ana", "one", SLEEP_TASK)
        wait_until(lambda: not job.active)
    assert job.state == "done"


TASKS = {name: task for name, task in vars(tasks).items() if name.endswith("_TASK")}


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_every_task_names_a_function_and_has_a_title(task):
    assert callable(pkgutil.resolve_name(task))
    assert tasks.describe_task(task) != tasks.describe_task("unknown")
