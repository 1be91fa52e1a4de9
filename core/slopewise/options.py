"""Declaring a setting once, for the study file's check, the dashboard's form and the reference docs."""

from dataclasses import field
from typing import Any


def option(default: Any, title: str, description: str, **limits: float) -> Any:
    """Return a dataclass field with its label, a sentence of help and its limits (`ge`, `gt`, `le`, `lt`).

    The metadata keys are pydantic's own, so pydantic enforces the limits without being imported here.
    """
    return field(default=default, metadata={"title": title, "description": description, **limits})
