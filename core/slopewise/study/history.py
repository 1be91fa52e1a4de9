"""A run's training curves and its swarm's moves: gathered from its progress events, and kept beside its record."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from slopewise.progress import Event, SwarmView
from slopewise.study.records import Record

_FILE = "history.json"
# A longer history is thinned to about half.
_MOST_POINTS, _MOST_SWARMS = 5000, 200

Point = dict[str, float]
Entry = TypeVar("Entry")


class History(Record):
    """`points` follow each other through the stages, each of which counts its own steps and has its own keys.

    `trial` holds the curves of the passing network that is in training, such as a swarm's candidate.
    """

    points: list[Point] = Field([])
    swarms: list[SwarmView] = Field([])
    trial: list[Point] = Field([], exclude=True)

    def record(self, event: Event) -> None:
        """Lists only grow or are replaced, so another thread may read them meanwhile."""
        if event.trial:
            if event.step is not None:
                # A curve that starts again replaces its forerunner.
                kept = [p for p in self.trial if event.step > p["step"] or p.keys().isdisjoint(event.values)]
                self.trial = [*kept, {"step": event.step, **event.values}]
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

    def save(self, folder: Path) -> None:
        self.write(folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "History":
        return cls.read(folder / _FILE)


def _thinned(entries: list[Entry], steps: Sequence[float], most: int) -> list[Entry]:
    """The first tenth, where most happens, the last, and one entry for each equal stretch of steps between."""
    stretch = max(steps) / (most / 2)
    return [
        entry
        for place, entry in enumerate(entries)
        if not most // 10 < place < len(entries) - 1 or steps[place] // stretch != steps[place - 1] // stretch
    ]
