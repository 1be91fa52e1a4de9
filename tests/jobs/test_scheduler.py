from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.jobs.job import Job
from slopewise.jobs.scheduler import MAX_WAITING, MAX_WAITING_PER_OWNER, RoundRobinScheduler
from slopewise.study.classroom import HOST_ID


def queue_of(owners):
    turns = RoundRobinScheduler()
    for owner in owners:
        turns.add(Job("task", {}, owner))
    return turns


def served(turns):
    return [turns.start_next().owner for _ in turns.waiting()]


def test_visitors_are_served_round_robin_and_the_teacher_goes_first():
    assert served(queue_of([*"aaabbc", HOST_ID])) == [HOST_ID, *"abcaba"]


def test_the_visitor_served_last_waits_behind_a_newcomer():
    turns = queue_of("aa")
    turns.start_next()
    turns.add(Job("task", {}, "b"))
    assert served(turns) == [*"ba"]


@given(
    st.lists(st.sampled_from("abcdef")).filter(lambda owners: max(Counter(owners).values(), default=0) <= 3)
)
def test_the_positions_shown_are_the_order_served_and_nobody_gets_two_jobs_ahead(owners):
    turns = queue_of(owners)
    shown, had = turns.waiting(), Counter()
    for job in shown:
        assert turns.start_next() is job
        had[job.owner] += 1
        assert all(had[job.owner] - had[other.owner] <= 1 for other in turns.waiting())
    assert len(shown) == len(owners)


def test_the_queue_is_bounded_for_each_and_for_all_but_not_for_the_teacher():
    turns = queue_of("a" * MAX_WAITING_PER_OWNER)
    with pytest.raises(InputError, match="You have 3 jobs waiting"):
        turns.add(Job("task", {}, "a"))
    turns.waiting()[0].cancel()
    turns.add(Job("task", {}, "a"))
    full = queue_of(map(str, range(MAX_WAITING)))
    with pytest.raises(InputError, match="60 jobs are waiting"):
        full.add(Job("task", {}, "late"))
    full.add(Job("task", {}, HOST_ID))
    assert full.start_next().owner == HOST_ID


def test_a_job_that_is_cancelled_just_as_it_is_taken_is_passed_over(monkeypatch):
    turns = queue_of("ab")
    first, second = seen = turns.waiting()
    monkeypatch.setattr(turns, "waiting", lambda: seen)
    first.cancel()
    assert (turns.start_next(), first.state) == (second, "cancelled")
    assert RoundRobinScheduler().start_next() is None
