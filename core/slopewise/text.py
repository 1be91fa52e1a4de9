"""Formatting counts, lists and numbers for notes and messages."""

import math
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import SupportsInt


def pluralize(count: int, thing: str) -> str:
    """Return a count followed by its noun, in the singular or the plural.

    >>> pluralize(1, "row"), pluralize(1200, "class")
    ('1 row', '1,200 classes')
    """
    ending = "" if count == 1 else "es" if thing.endswith(("s", "ch")) else "s"
    return f"{count:,} {thing}{ending}"


def join_names(names: Iterable[object], limit: int = 15) -> str:
    """Join names with commas. Those beyond the first `limit` are only counted.

    >>> join_names("abcd", limit=2)
    'a, b and 2 more'
    """
    texts = [str(name) for name in names]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit:,} more" if len(texts) > limit else "")


def join_with_and(texts: Iterable[str]) -> str:
    """Join texts as in a sentence.

    >>> join_with_and("abc"), join_with_and("a")
    ('a, b and c', 'a')
    """
    *others, last = texts
    return f"{', '.join(others)} and {last}" if others else last


def format_number(value: float, spec: str) -> str:
    """Format a number as `format` does, but round halves away from zero, as browsers and spreadsheets do.

    >>> format_number(1734.5, ",.0f"), format_number(-0.125, ".2f")
    ('1,735', '-0.13')
    """
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(float(value)) if math.isfinite(value) else value, spec)


def format_metres(length_m: float) -> str:
    """Format a length in metres to three significant digits.

    >>> format_metres(28.5549), format_metres(1112.0)
    ('28.6 m', '1,110 m')
    """
    return f"{float(f'{length_m:.3g}'):,g} m"


def count_notes(*entries: tuple[SupportsInt, str, str]) -> list[str]:
    """Return a note for each (count, noun, sentence) whose count is not zero, with both put in place of "{}".

    >>> count_notes((2, "row", "Dropped {}."), (0, "row", "Repaired {}."))
    ['Dropped 2 rows.']
    """
    return [text.replace("{}", pluralize(int(count), thing), 1) for count, thing, text in entries if count]
