"""A run's training curves and its swarm's moves: gathered from its progress events, and kept beside its record."""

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
_MOST_POINTS, _MOST_SWARMS = 5000, 200
_MOST_MOMENTS = 45

CurvePoint = dict[str, float]
ItemT = TypeVar("ItemT")


class TrainingHistory(Record):
    """`points` follow each other through the stages, each of which counts its own steps and has its own keys.

    `trial` holds the curves of the passing network that is in training, such as a swarm's candidate.
    """

    points: list[CurvePoint] = Field([])
    swarms: list[SwarmSnapshot] = Field([])
    trial_points: list[CurvePoint] = Field([], exclude=True)

    def record(self, event: ProgressEvent) -> None:
        """Lists only grow or are replaced, so another thread may read them meanwhile."""
        if event.trial:
            if event.step is not None:
                # A curve that starts again replaces its forerunner.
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
        if len(self.points) > _MOST_POINTS:
            self.points = _thinned(self.points, [point["step"] for point in self.points], _MOST_POINTS)
        if len(self.swarms) > _MOST_SWARMS:
            self.swarms = _thinned(self.swarms, [view.iteration for view in self.swarms], _MOST_SWARMS)

    @property
    def searches_weights(self) -> bool:
        """Such a search is all of the training, while one for settings is followed by it."""
        return bool(self.swarms and self.points) and "train_loss" in self.points[0]

    def timeline(self) -> list[float]:
        """When each point came. A search counts the candidates tried, which is fair to any population, and what
        follows it comes at infinity. Other training counts its points.
        """
        if not self.swarms:
            return list(range(len(self.points)))
        population = self.swarms[0].population
        return [point["step"] * population if "best" in point else math.inf for point in self.points]

    def until(self, moment: float) -> "TrainingHistory":
        """As it stood at a moment of its `clock`."""
        points = self.points[: bisect_right(self.timeline(), moment)]
        swarms = [view for view in self.swarms if view.iteration * view.population <= moment]
        return self.model_copy(update={"points": points, "swarms": swarms})

    def save(self, folder: Path) -> None:
        self.write(folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "TrainingHistory":
        return cls.read(folder / _FILE)


def group_comparable_histories(histories: Mapping[str, TrainingHistory]) -> list[dict[str, TrainingHistory]]:
    """The runs in groups that can share a chart: searches of the same values for the same fitness."""
    groups: dict[object, dict[str, TrainingHistory]] = {}
    for name, history in histories.items():
        key = (history.swarms[0].objective_id, *history.swarms[0].positions) if history.swarms else name
        groups[key] = groups.pop(key, {}) | {name: history}  # so the last run's group comes last
    return list(groups.values())


def replay_times(histories: Iterable[TrainingHistory]) -> list[float]:
    """Where a replay of runs together stops. A search is followed most closely at its start."""
    histories = list(histories)
    times = sorted({time for history in histories for time in history.timeline()})
    if not any(history.swarms for history in histories):
        return [*times[: -1 : -(-len(times) // _MOST_MOMENTS)], times[-1]]
    ratio = (max(filter(math.isfinite, times), default=1) / times[0]) ** (1 / _MOST_MOMENTS)
    kept = times[:1]
    for time in times[1:]:
        if time >= kept[-1] * ratio or time == times[-1]:
            kept.append(time)
    return kept


def _thinned(entries: list[ItemT], steps: Sequence[float], most: int) -> list[ItemT]:
    """The first tenth, where most happens, the last, and one entry for each equal stretch of steps between."""
    stretch = max(steps) / (most / 2)
    return [
        entry
        for place, entry in enumerate(entries)
        if not most // 10 < place < len(entries) - 1 or steps[place] // stretch != steps[place - 1] // stretch
    ]
