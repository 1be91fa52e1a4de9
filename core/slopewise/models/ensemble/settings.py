"""The ensemble's settings, apart from its members so that reading them loads no torch."""

from dataclasses import dataclass

from slopewise.options import option


@dataclass(frozen=True)
class EnsembleSettings:
    networks: int = option(
        8, "Networks", "How many small networks are averaged. More are steadier and slower.", ge=1, le=64
    )
    trees: int = option(
        40, "Trees", "How many trees are averaged. More are steadier and slower to map.", ge=1, le=1000
    )
