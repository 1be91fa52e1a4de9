"""What the user last asked of each experiment, so that the page comes back to it."""

from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.workflow.experiments.trials import Request

_FIRST = "hidden-neurons"


class _Kept(Record):
    request: Request


def last_request(study: Study, name: str | None = None) -> Request:
    """For one experiment, or else for the one that was touched last."""
    kept = sorted(study.experiments.glob(f"{name or '*'}.request"), key=lambda path: path.stat().st_mtime_ns)
    return read_request(kept[-1]) if kept else Request(name=name or _FIRST)


def read_request(path: Path) -> Request:
    return _Kept.read(path, "Remove it.").request


def keep_request(study: Study, request: Request) -> None:
    with study.locked():
        _Kept(request=request).write(study.experiments / f"{request.name}.request")


def settings_to_vary(study: Study, request: Request) -> dict[str, tuple[str, tuple[Any, ...]]]:
    """The settings that all of the request's models have, each with its title and some values to start from."""
    entries = study.settings.entries_for(request.models or request.experiment.models)
    declared = [entry.setting_fields() for entry in entries]
    shared = {name: field for name, field in declared[0].items() if all(name in other for other in declared)}
    return {name: (field.metadata["title"], _around(field)) for name, field in shared.items()}


def _around(field: Any) -> tuple[Any, ...]:
    if get_origin(field.type) is Literal or field.type is bool:
        return get_args(field.type) or (False, True)
    low, high = (
        field.metadata.get("ge", 0),
        field.metadata.get("le", field.metadata.get("lt", float("inf")) * 0.9),
    )
    values = (min(max((field.default or 0.1) * ratio, low), high) for ratio in (0.25, 0.5, 1, 2))
    return tuple(dict.fromkeys(round(value) if field.type is int else value for value in values))


def parse_values(text: str) -> tuple[Any, ...]:
    """
    >>> parse_values("2; 0.5, relu True")
    (2, 0.5, 'relu', 'True')
    """

    def parsed(part: str) -> Any:
        try:
            return int(part) if part.isdecimal() else float(part)
        except ValueError:
            return part

    return tuple(map(parsed, text.replace(", ", " ").replace(";", " ").split()))
