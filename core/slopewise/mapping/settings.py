"""What a user may choose about zones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ZoneSettings:
    pass
