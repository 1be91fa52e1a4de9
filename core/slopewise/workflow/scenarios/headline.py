"""The sentence that answers a scenario: what happens to the ground that it is about."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from slopewise.text import pluralize
from slopewise.workflow.maps.exposure import ASSET_NOUNS, format_amount


@dataclass(frozen=True)
class Move:
    """The ground that moves one way, in units or km², and what stands on it. `zones` is its longest move."""

    amount: float
    zones: int = 1
    assets: float = 0


@dataclass(frozen=True)
class Ground:
    """The ground that a headline is about: `amount` of the units that `noun` names, or of km² if it is None.

    `scope` says whether that is the "chosen" area, the whole "map", or what a new road or earthworks "reach".
    """

    amount: float
    noun: str | None
    scope: str

    @property
    def name(self) -> str:
        """The ground in words, such as "your 3 slopes"."""
        size = pluralize(int(self.amount), self.noun) if self.noun else format_km2(self.amount)
        size = self.noun if self.noun and self.amount == 1 else size
        forms = {"chosen": "your {}", "map": "the map's {}", "reach": "the {} affected"}
        return forms[self.scope].format(size)


def write_headline(ground: Ground, up: Move, down: Move, asset: str | None, mean_change: float) -> str:
    """Say how much of the ground changes zone, and how much of the named asset stands on that.

    >>> write_headline(Ground(3, "slope", "chosen"), Move(2, 1, 14), Move(0), "buildings", 0.1)
    '2 of your 3 slopes move up a zone, with 14 buildings on them.'
    >>> write_headline(Ground(4.0, None, "chosen"), Move(0.25), Move(1.5, 2), None, -0.1)
    '1.5 km² of your 4 km² moves down a zone or more, and 0.25 km² moves up a zone.'
    >>> write_headline(Ground(1, "slope", "chosen"), Move(0), Move(0), None, 0.1)
    'Your slope stays in its zone, though its score rises.'
    """
    moves = [(way, move) for way, move in (("up", up), ("down", down)) if move.amount]
    if not moves:
        way = "rises" if mean_change > 0 else "falls"
        if ground.noun and ground.amount == 1:
            return _sentence(f"{ground.name} stays in its zone, though its score {way}")
        return _sentence(f"none of {ground.name} changes zone, though the score {way} on average")
    count: Callable[[float], str] = "{:,.0f}".format if ground.noun else format_km2
    clauses: list[str] = []
    for way, move in sorted(moves, key=lambda pair: -pair[1].amount):
        is_plural = bool(ground.noun) and move.amount > 1
        subject = count(move.amount) if clauses else f"{count(move.amount)} of {ground.name}"
        if move.amount == ground.amount:
            subject = ground.name if ground.noun and not is_plural else f"all of {ground.name}"
        clause = f"{subject} {'move' if is_plural else 'moves'} {way} a zone{' or more' * (move.zones > 1)}"
        if asset:
            clause += f", with {_amount_of(asset, move.assets)} on {'them' if is_plural else 'it'}"
        clauses.append(clause)
    return _sentence(", and ".join(clauses))


def format_km2(area_km2: float) -> str:
    """Format an area to a tenth of a km², or to two digits if it is small.

    >>> format_km2(1234.56), format_km2(0.000025)
    ('1,234.6 km²', '0.000025 km²')
    """
    return f"{area_km2:,.1f} km²" if area_km2 >= 9.95 else f"{Decimal(f'{area_km2:.2g}'):f} km²"


def _amount_of(asset: str, amount: float) -> str:
    text = format_amount(asset, amount)
    if text in ("0", "0.0"):
        return f"no {ASSET_NOUNS[asset].removeprefix('km of ')}"
    return (
        f"1 {'person' if asset == 'people' else 'building'}"
        if text == "1"
        else f"{text} {ASSET_NOUNS[asset]}"
    )


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
