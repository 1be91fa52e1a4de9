import math
import subprocess
import sys
from contextlib import closing

from slopewise.errors import InputError
from slopewise.jobs import tasks, worker
from slopewise.jobs.queue import JobQueue
from slopewise.study.classroom import HOST_ID
from slopewise.study.settings.models import ModelEntry
from tests.jobs import light_worker
from tests.jobs.light_worker import SLEEP_TASK
from tests.waiting import wait_until


class Clock:
    """Stands in for the queue's `time`, and moves only when the test says so."""

    def __init__(self):
        self.now, self.readings = 0.0, 0

    def monotonic(self):
        self.readings += 1
        return self.now

    def advance(self, seconds):
        """Move on, and wait until the queue has gone round its loop with the new time."""
        self.now += seconds
        seen = self.readings
        wait_until(lambda: self.readings > seen + 1)


def test_jobs_run_in_order_and_a_cancel_or_a_fault_ends_only_its_own(valley, tmp_path, monkeypatch):
    monkeypatch.setattr("slopewise.jobs.queue._GRACE_S", math.inf)  # the job must stop by itself
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # so that the worker starts a helper process of its own
    endless = ModelEntry(model="mlp", optimizer="pso", iterations=100_000, patience=0)
    queue = JobQueue()
    try:
        long, faulty, short = (
            queue.submit(HOST_ID, name, tasks.TRAIN_TASK, study=valley, out=tmp_path, models=[model])
            for name, model in {"a": endless, "b": "nonesuch", "c": "mlp"}.items()
        )
        assert queue.submit(HOST_ID, "a", tasks.TRAIN_TASK) is long
        wait_until(lambda: long.histories)
        assert (faulty.state, queue.device.cores >= 1) == ("queued", True)
        long.cancel()
        wait_until(lambda: not short.active)
    finally:
        queue.close()
    assert [job.state for job in (long, faulty, short)] == ["cancelled", "failed", "done"]
    assert "no model 'nonesuch'" in faulty.message
    assert long.histories["mlp-pso"].swarms
    assert [folder.name for folder in tmp_path.glob("[!.]*/")] == ["mlp"]


def test_the_train_page_and_its_estimate_load_no_torch(valley):
    code = (
        "import sys, slopewise.web.panels.train.training, slopewise.web.panels.train.validation;"
        "from slopewise.jobs.estimate import ModelEntry, Study, estimate_run_seconds;"
        "from slopewise.workflow.prepare.steps import prepare;"
        "study = Study.open(sys.argv[1]);"
        "seconds = estimate_run_seconds(ModelEntry(preset='pso-dbn'), prepare(study), 2, study);"
        "print(seconds > 5, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, valley], text=True).split() == [
        "True",
        "False",
    ]


def test_a_visitors_long_job_is_stopped_only_once_another_waits(monkeypatch):
    monkeypatch.setattr(worker, "run_worker", light_worker.serve)
    monkeypatch.setattr("slopewise.jobs.queue.time", clock := Clock())
    queue = JobQueue(time_slice_s=60)
    try:
        long = queue.submit("a", "one", SLEEP_TASK, seconds=600)
        own = queue.submit("a", "two", SLEEP_TASK)
        wait_until(lambda: long.latest_event.stage == "Napping")
        clock.advance(100)
        assert (long.state, queue.queue_position(own)) == ("running", 1)
        other = queue.submit("b", "one", SLEEP_TASK)
        assert queue.find("a", "one", SLEEP_TASK) is long
        clock.advance(0)
        clock.now += 100
        wait_until(lambda: not other.active)
    finally:
        queue.close()
    assert long.state == "cancelled" and "others were waiting" in long.message


def ended(*jobs):
    wait_until(lambda: not any(job.active for job in jobs))
    return [job.state for job in jobs]


def test_the_queue_outlives_a_worker_that_cannot_start_and_a_job_that_cannot_be_sent(monkeypatch):
    monkeypatch.setattr(worker, "run_worker", light_worker.die)
    with closing(JobQueue()) as queue:
        assert ended(queue.submit("a", "one", SLEEP_TASK)) == ["failed"]
        monkeypatch.setattr(worker, "run_worker", light_worker.serve_without_the_right_to_change_priority)
        unsendable = queue.submit("a", "one", SLEEP_TASK, seconds=lambda: 0)
        assert ended(unsendable, queue.submit("b", "one", SLEEP_TASK)) == ["failed", "done"]
    unsendable.cancel()  # from a page that had not yet seen it fail
    assert "unexpected fault" in unsendable.message


def test_a_time_slice_counts_from_when_another_waits_and_a_refusal_hides_no_running_job(monkeypatch):
    monkeypatch.setattr(worker, "run_worker", light_worker.serve)
    monkeypatch.setattr("slopewise.jobs.queue.time", clock := Clock())
    with closing(JobQueue(time_slice_s=60)) as queue:
        long = queue.submit("a", "one", SLEEP_TASK, seconds=600)
        wait_until(lambda: long.latest_event.stage == "Napping")
        assert queue.record_failure("a", "one", SLEEP_TASK, InputError("No room.")) is long
        assert queue.busy_studies() == {("a", "one")}
        clock.advance(100)
        other = queue.submit("b", "one", SLEEP_TASK)
        clock.advance(0)
        clock.advance(59)
        assert not long.cancelled_at
        clock.now += 2
        assert ended(long, other) == ["cancelled", "done"]


def test_the_worker_imports_nothing_from_the_working_directory(tmp_path, monkeypatch):
    """The dashboard may be started inside a study that came from someone else."""
    (tmp_path / "multiprocessing.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(worker, "run_worker", light_worker.serve)
    with closing(JobQueue()) as queue:
        job = queue.submit(HOST_ID, "study", SLEEP_TASK)
        wait_until(lambda: not job.active)
    assert job.state == "done"
