"""Progress events: how long work tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class SwarmView:
    """A swarm at one iteration: by dimension, each candidate's value and that of the best so far.

    A candidate's fitness is None until it is scored, and if its training diverged. Of a large `population`
    only some are listed. Searches of one `contest` measure fitness alike, so theirs can be compared.
    """

    iteration: int
    positions: dict[str, list[int | float | str]]
    fitness: list[float | None]
    best: dict[str, int | float | str]
    logarithmic: tuple[str, ...] = ()
    population: int = 1
    contest: int = 0


@dataclass(frozen=True)
class Event:
    """Work is `fraction` (0 to 1) done. Training adds one point of its curves: `values` at `step`.

    The curves of a `trial` are those of a passing network, such as a swarm's candidate.
    """

    stage: str
    fraction: float
    step: int | None = None
    values: dict[str, float] = field(default_factory=dict)
    run: str | None = None
    swarm: SwarmView | None = None
    trial: bool = False


# A reporter may raise CancelledError to stop the work.
Reporter = Callable[[Event], None]


def silent(event: Event) -> None:
    """The reporter for callers that do not watch."""


def share(report: Reporter, start: float, end: float, run: str | None = None) -> Reporter:
    """A reporter for one part of the work, which spans `start` to `end` of the whole.

    >>> share(lambda event: print(event.fraction), 0.5, 1.0)(Event("Training", 0.5))
    0.75
    """

    def report_part(event: Event) -> None:
        report(replace(event, fraction=start + (end - start) * event.fraction, run=run or event.run))

    return report_part


def as_trial(report: Reporter, stage: str) -> Reporter:
    """A reporter for training that is only one step of `stage`."""
    return lambda event: report(replace(event, stage=stage, trial=True))
