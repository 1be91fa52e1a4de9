"""A run's training curves and swarm snapshots, which are gathered from progress events and stored with the run."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from slopewise.progress import ProgressEvent, SwarmSnapshot
from slopewise.study.records import Record

_FILE = "history.json"
# A longer history is thinned to about half.
_MAX_POINTS, _MAX_SNAPSHOTS = 5000, 200
_MAX_REPLAY_STEPS = 45

CurvePoint = dict[str, float]
ItemT = TypeVar("ItemT")


class TrainingHistory(Record):
    """The curves and swarm snapshots of one run's training.

    `points` run through the stages in order. Each stage counts its own steps and has its own keys.
    `trial_points` are the curves of the candidate that a search is training just now, and are not stored.
    """

    points: list[CurvePoint] = Field([])
    swarms: list[SwarmSnapshot] = Field([])
    trial_points: list[CurvePoint] = Field([], exclude=True)

    def record(self, event: ProgressEvent) -> None:
        """Add a progress event. Lists only grow or are replaced, so another thread may read them meanwhile."""
        if event.trial:
            if event.step is not None:
                # A curve that starts again replaces the previous candidate's.
                kept = [
                    p
                    for p in self.trial_points
                    if event.step > p["step"] or p.keys().isdisjoint(event.values)
                ]
                self.trial_points = [*kept, {"step": event.step, **event.values}]
            return
        if event.step is not None:
            self.points.append({"step": event.step, **event.values})
        if event.swarm:
            repeats = bool(self.swarms) and self.swarms[-1].iteration == event.swarm.iteration
            self.swarms = [*self.swarms[: len(self.swarms) - repeats], event.swarm]
        if len(self.points) > _MAX_POINTS:
            self.points = _downsample(self.points, [point["step"] for point in self.points], _MAX_POINTS)
        if len(self.swarms) > _MAX_SNAPSHOTS:
            self.swarms = _downsample(
                self.swarms, [snapshot.iteration for snapshot in self.swarms], _MAX_SNAPSHOTS
            )

    @property
    def searches_weights(self) -> bool:
        """Whether a swarm searched the weights, which leaves no training to follow the search."""
        return bool(self.swarms and self.points) and "train_loss" in self.points[0]

    def timeline(self) -> list[float]:
        """Return the time of each point, for a replay.

        In a search, time is the number of candidates evaluated, which is fair to any population size, and the
        training that follows the search comes at infinity. Without a search, time is the point's index.
        """
        if not self.swarms:
            return list(range(len(self.points)))
        population = self.swarms[0].population
        return [point["step"] * population if "best" in point else math.inf for point in self.points]

    def until(self, moment: float) -> "TrainingHistory":
        """Return the history as it stood at a moment of its `timeline`."""
        points = self.points[: bisect_right(self.timeline(), moment)]
        swarms = [snapshot for snapshot in self.swarms if snapshot.iteration * snapshot.population <= moment]
        return self.model_copy(update={"points": points, "swarms": swarms})

    def save(self, folder: Path) -> None:
        self.write(folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "TrainingHistory":
        return cls.read(folder / _FILE)


def group_comparable_histories(histories: Mapping[str, TrainingHistory]) -> list[dict[str, TrainingHistory]]:
    """Group the runs that can share a chart: those that searched the same values for the same objective."""
    groups: dict[object, dict[str, TrainingHistory]] = {}
    for name, history in histories.items():
        key = (history.swarms[0].objective_id, *history.swarms[0].positions) if history.swarms else name
        groups[key] = groups.pop(key, {}) | {name: history}  # so the last run's group comes last
    return list(groups.values())


def replay_times(histories: Iterable[TrainingHistory]) -> list[float]:
    """Choose the times at which a joint replay of runs pauses.

    They are evenly spaced, or geometrically for a search, which changes most at its start.
    """
    histories = list(histories)
    times = sorted({time for history in histories for time in history.timeline()})
    if not any(history.swarms for history in histories):
        return [*times[: -1 : -(-len(times) // _MAX_REPLAY_STEPS)], times[-1]]
    ratio = (max(filter(math.isfinite, times), default=1) / times[0]) ** (1 / _MAX_REPLAY_STEPS)
    kept = times[:1]
    for time in times[1:]:
        if time >= kept[-1] * ratio or time == times[-1]:
            kept.append(time)
    return kept


def _downsample(entries: list[ItemT], steps: Sequence[float], limit: int) -> list[ItemT]:
    """Thin a series to about half of `limit`.

    The first tenth, where most happens, is kept, with the last entry and one for each equal stride of steps
    between.
    """
    stride = max(steps) / (limit / 2)
    return [
        entry
        for index, entry in enumerate(entries)
        if not limit // 10 < index < len(entries) - 1 or steps[index] // stride != steps[index - 1] // stride
    ]
