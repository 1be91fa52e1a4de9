"""What a factor is, apart from its values."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["continuous", "circular", "categorical"]


@dataclass(frozen=True)
class Factor:
    """One column of values, which are float32 with NaN for missing.

    A circular value is a bearing in degrees; flat ground has none. A categorical value is an index into
    `classes`, the class names from the largest class down, so renumbering a file's codes changes nothing.
    """

    name: str
    scale: Scale = "continuous"
    classes: tuple[str, ...] = ()
    unit: str = ""
    family: str = ""  # the factor that this one is a spread or another scale of, if any
