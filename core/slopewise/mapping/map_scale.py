"""The largest scale at which a map may be used."""

import math

_CELL_ON_PAPER_M = 0.0005
_UNIT_ON_PAPER_M = 0.01
_STANDARD_SCALES = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 10)


def largest_scale(cell_m: float, unit_m2: float | None = None) -> int:
    """Return the denominator of the largest standard scale at which a cell is at most half a millimetre on paper.

    A typical unit of `unit_m2` must also be at most a centimetre across, since the map knows nothing finer.

    >>> largest_scale(10), largest_scale(28.6), largest_scale(10, unit_m2=250_000)
    (20000, 60000, 50000)
    """
    needed = max(cell_m / _CELL_ON_PAPER_M, math.sqrt(unit_m2 or 0) / _UNIT_ON_PAPER_M)
    decade = 10 ** math.floor(math.log10(needed))
    return round(next(step for step in _STANDARD_SCALES if step * decade >= needed * 0.999) * decade)
