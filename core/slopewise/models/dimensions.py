"""The dimensions of a search space. Each maps a place from 0 to 1 to a setting's value."""

from collections.abc import Mapping
from dataclasses import dataclass

SettingValue = int | float | str


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`: whole ones if both ends are, and evenly by ratio if `log`.

    >>> Range(16, 128).at(0.5), Range(0.001, 0.1, log=True).at(0.5)
    (72, 0.01)
    """

    low: float
    high: float
    log: bool = False

    def at(self, place: float) -> SettingValue:
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        return round(value) if isinstance(low + high, int) else float(f"{value:.4g}")


@dataclass(frozen=True)
class Categorical:
    """One of a few values, each as likely.

    >>> Categorical(("best", "random")).at(1.0)
    'random'
    """

    values: tuple[SettingValue, ...]

    def at(self, place: float) -> SettingValue:
        return self.values[min(int(place * len(self.values)), len(self.values) - 1)]


SearchSpace = Mapping[str, Range | Categorical]
