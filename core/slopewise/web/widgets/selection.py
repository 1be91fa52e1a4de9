"""Saving a list of picks as what the user added and took away, so that another tab's picks stay."""

from collections.abc import Sequence


def merge_selection(saved: Sequence[str], shown: Sequence[str], picked: Sequence[str]) -> list[str]:
    """
    >>> merge_selection(saved=["a", "b", "other"], shown=["a", "b"], picked=["b", "c"])
    ['b', 'other', 'c']
    """
    kept = [one for one in saved if one in picked or one not in shown]
    return kept + [one for one in picked if one not in shown and one not in saved]
