from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.jobs.scheduler import MAX_WAITING, MAX_WAITING_PER_OWNER, RoundRobinScheduler
from slopewise.study.classroom import HOST_ID


def queue_of(owners):
    scheduler = RoundRobinScheduler()
    for owner in owners:
        scheduler.add(Job("task", {}, owner))
    return scheduler


def served(scheduler):
    return [scheduler.start_next().owner for _ in scheduler.waiting()]


def test_visitors_are_served_round_robin_and_the_teacher_goes_first():
    assert served(queue_of([*"aaabbc", HOST_ID])) == [HOST_ID, *"abcaba"]


def test_the_visitor_served_last_waits_behind_a_newcomer():
    scheduler = queue_of("aa")
    scheduler.start_next()
    scheduler.add(Job("task", {}, "b"))
    assert served(scheduler) == [*"ba"]


@given(
    st.lists(st.sampled_from("abcdef")).filter(lambda owners: max(Counter(owners).values(), default=0) <= 3)
)
def test_the_positions_shown_are_the_order_served_and_nobody_gets_two_jobs_ahead(owners):
    scheduler = queue_of(owners)
    shown, had = scheduler.waiting(), Counter()
    for job in shown:
        assert scheduler.start_next() is job
        had[job.owner] += 1
        assert all(had[job.owner] - had[other.owner] <= 1 for other in scheduler.waiting())
    assert len(shown) == len(owners)


def test_the_queue_is_bounded_for_each_and_for_all_but_not_for_the_teacher():
    scheduler = queue_of("a" * MAX_WAITING_PER_OWNER)
    with pytest.raises(InputError, match="You have 3 jobs waiting"):
        scheduler.add(Job("task", {}, "a"))
    scheduler.waiting()[0].cancel()
    scheduler.add(Job("task", {}, "a"))
    full = queue_of(map(str, range(MAX_WAITING)))
    with pytest.raises(InputError, match="60 jobs are waiting"):
        full.add(Job("task", {}, "late"))
    full.add(Job("task", {}, HOST_ID))
    assert full.start_next().owner == HOST_ID


def test_a_job_that_is_cancelled_just_as_it_is_taken_is_passed_over(monkeypatch):
    scheduler = queue_of("ab")
    first, second = seen = scheduler.waiting()
    monkeypatch.setattr(scheduler, "waiting", lambda: seen)
    first.cancel()
    assert (scheduler.start_next(), first.state) == (second, "cancelled")
    assert RoundRobinScheduler().start_next() is None
