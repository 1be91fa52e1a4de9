"""A run's training curves: gathered from its progress events, and kept beside its record."""

from pathlib import Path

from pydantic import BaseModel

from slopewise.progress import Event

_FILE = "history.json"


class History(BaseModel):
    points: list[dict[str, float]] = []

    def record(self, event: Event) -> None:
        if event.step is not None:
            self.points.append({"step": event.step, **event.values})

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "History":
        return cls.model_validate_json((folder / _FILE).read_bytes())
