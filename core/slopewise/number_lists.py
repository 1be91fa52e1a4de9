"""Reading and writing lists of numbers as people type them, in any form of the product."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal

from slopewise.errors import InputError

Numbers = tuple[float, ...]

# What separates one number from the next.
_SEMICOLONS = r" *(?:;|, |,$) *"
_SPACES = rf"{_SEMICOLONS}| +"
_COMMAS = r"[;, ]"
# The decimal marks, and the marks that group thousands. Spaces and apostrophes may always group them.
_POINT, _COMMA, _EITHER = (".", ","), (",", "."), (".,", "")
_GAPS = " '\u00a0\u202f\u2009\u2019"


def parse_numbers(
    text: str, *, allow_percent: bool = False, is_valid: Callable[[float], bool] | None = None
) -> Numbers:
    """Read a typed list of numbers. Text that has no reading, or several, raises `InputError`.

    Semicolons, spaces or commas separate the numbers, which may have decimal commas or grouped thousands.
    With `allow_percent`, 50% is 0.5. `is_valid` tells which numbers make sense. It only chooses between readings.

    >>> parse_numbers("15, 25.5; 35"), parse_numbers("0,5; 0,7"), parse_numbers("10,000")
    ((15.0, 25.5, 35.0), (0.5, 0.7), (10000.0,))
    >>> parse_numbers("1,2,3"), parse_numbers("50%", allow_percent=True)
    ((1.0, 2.0, 3.0), (0.5,))
    >>> parse_numbers("2,4", is_valid=float.is_integer)
    (2.0, 4.0)
    """
    typed = text.strip()
    text = re.sub(r"[\t\r\n]", ";", typed).replace("\u2212", "-")
    text = re.sub(r"(?<=\d)\s+%", "%", text)
    readings = _readings(text)
    if not readings:
        parts = [part for part in re.split(_SPACES, text) if part and not _readings(part)]
        problem = f"'{parts[0]}' is not a number" if parts else f"'{typed}' uses commas in more than one way"
        raise InputError(
            f"{problem}. Write the list as {'0.2; 0.55; 80%' if allow_percent else '15; 25.5; 1000'}."
        )
    if "%" in text and not allow_percent:
        raise InputError(f"'{typed}' has a percent sign, but these numbers are not shares. Leave it out.")
    first, *others = [one for one in readings if is_valid and all(map(is_valid, one))] or readings
    if others:
        meanings = " or ".join(f"'{format_numbers(one)}'" for one in (first, *others))
        raise InputError(f"'{typed}' could mean {meanings}. Type the one that you mean.")
    return first


def format_numbers(numbers: Iterable[float]) -> str:
    """Write numbers as a list that `parse_numbers` reads in only one way.

    >>> format_numbers([0.0001, 25.0, 1e6])
    '0.0001; 25; 1000000'
    """
    return "; ".join(f"{number:.12g}" for number in numbers)


def _readings(text: str) -> list[Numbers]:
    """Return every list that the text can stand for. Unlikely readings count only where there is no other."""
    notations = [_POINT]
    # A comma may be a decimal mark, but nobody writes ten as 10,000.
    if re.search(r",(?!000(?!\d))\d", text):
        notations += [_COMMA, _EITHER]
    separators = [_SPACES, _SEMICOLONS] if ";" in text else [_SPACES]
    likely = [_read(text, separator, *notation) for separator in separators for notation in notations]
    if ";" not in text and (", " in text or " " not in text):
        likely.append(_read(text, _COMMAS, *_POINT))
    unlikely = [_read(text, _SEMICOLONS, *notation) for notation in (_POINT, _COMMA)]
    return _distinct(likely) or _distinct(unlikely)


def _distinct(readings: Iterable[Numbers | None]) -> list[Numbers]:
    return list(dict.fromkeys(one for one in readings if one is not None))


def _read(text: str, separator: str, decimal_marks: str, group_marks: str) -> Numbers | None:
    """Parse the numbers under one convention, or return None if some part of the text does not follow it."""
    group, decimal = f"[{group_marks}{_GAPS}]", f"[{decimal_marks}]"
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    number = rf"[+-]?(?:(?:{whole})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][+-]?\d{{1,3}})?%?"
    numbers = []
    for part in filter(None, re.split(separator, text)):
        if not re.fullmatch(number, part, re.ASCII):
            return None
        digits = Decimal(re.sub(group, "", part).replace(",", ".").removesuffix("%"))
        numbers.append(float(digits / 100 if part.endswith("%") else digits))
    return tuple(numbers) if all(map(math.isfinite, numbers)) else None
