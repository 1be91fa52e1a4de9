"""The screening settings of one factor."""

from dataclasses import dataclass
from typing import Literal

from slopewise.options import option

Encoding = Literal["one_hot", "minmax", "zscore", "frequency"]
ClassMethod = Literal[
    "natural_breaks", "quantile", "equal_interval", "geometric_interval", "compass", "typed"
]


@dataclass(frozen=True)
class ScreeningSettings:
    """Whether a factor is used, how it is divided into classes, and how it is encoded."""

    use: bool = option(
        True, "Use in models", "A factor that is switched off stays in the study but is not used."
    )
    method: ClassMethod | None = option(
        None, "Classes by", "Default: typed if breaks are given, compass for aspect, else natural breaks."
    )
    classes: int = option(5, "Number of classes", "Ties in the values can leave fewer.", ge=2, le=20)
    breaks: tuple[float, ...] = option(
        (), "Breaks", "A value on a break belongs to the class above it.", max_length=100
    )
    encoding: Encoding | None = option(
        None, "Encoding", "How the values are shown to a model. Default: the model's own."
    )
