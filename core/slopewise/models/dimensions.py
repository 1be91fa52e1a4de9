"""The dimensions of a hyperparameter search. Each maps a position from 0 to 1 to a setting's value."""

from collections.abc import Mapping
from dataclasses import dataclass

SettingValue = int | float | str


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`: integers if both ends are, and on a logarithmic scale if `log`.

    >>> Range(16, 128).at(0.5), Range(0.001, 0.1, log=True).at(0.5)
    (72, 0.01)
    """

    low: float
    high: float
    log: bool = False

    def at(self, position: float) -> SettingValue:
        """Return the value at a position from 0 to 1, as an integer or to four significant digits."""
        low, high = self.low, self.high
        value = low * (high / low) ** position if self.log else low + (high - low) * position
        return round(value) if isinstance(low + high, int) else float(f"{value:.4g}")


@dataclass(frozen=True)
class Categorical:
    """A choice among a few values, each equally likely.

    >>> Categorical(("best", "random")).at(1.0)
    'random'
    """

    values: tuple[SettingValue, ...]

    def at(self, position: float) -> SettingValue:
        """Return the value at a position from 0 to 1."""
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]


SearchSpace = Mapping[str, Range | Categorical]
