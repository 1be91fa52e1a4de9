"""Progress events: how long work tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class SwarmSnapshot:
    """A swarm at one iteration: by dimension, each candidate's value and that of the best so far.

    A candidate's fitness is None until it is scored, and if its training diverged. Of a large `population`
    only some are listed. Searches with one `objective_id` measure fitness alike, so theirs can be compared.
    """

    iteration: int
    positions: dict[str, list[int | float | str]]
    fitness: list[float | None]
    best: dict[str, int | float | str]
    logarithmic: tuple[str, ...] = ()
    population: int = 1
    objective_id: int = field(default=0, metadata={"alias": "contest"})


@dataclass(frozen=True)
class ProgressEvent:
    """A report that the work is at `stage`, and `fraction` (0 to 1) done.

    Training adds one point of its curves: `values` at `step`.

    If `trial` is set, the curves belong to a temporary network, such as a swarm's candidate.
    """

    stage: str
    fraction: float
    step: int | None = None
    values: dict[str, float] = field(default_factory=dict)
    run: str | None = None
    swarm: SwarmSnapshot | None = None
    trial: bool = False


# A reporter may raise CancelledError to stop the work.
Reporter = Callable[[ProgressEvent], None]


def silent(event: ProgressEvent) -> None:
    """Ignore the event. This is the reporter for callers that do not watch progress."""


def sub_reporter(report: Reporter, start: float, end: float, run: str | None = None) -> Reporter:
    """Return a reporter for one part of the work, which spans `start` to `end` of the whole.

    >>> sub_reporter(lambda event: print(event.fraction), 0.5, 1.0)(ProgressEvent("Training", 0.5))
    0.75
    """

    def report_part(event: ProgressEvent) -> None:
        report(replace(event, fraction=start + (end - start) * event.fraction, run=run or event.run))

    return report_part


def trial_reporter(report: Reporter, stage: str) -> Reporter:
    """Return a reporter that marks its events as those of a temporary network, trained as one step of `stage`."""
    return lambda event: report(replace(event, stage=stage, trial=True))
