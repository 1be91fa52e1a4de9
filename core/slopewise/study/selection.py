"""Saving a multiple choice as what the user added and removed, so that another tab's choices stay."""

from collections.abc import Sequence


def merge_selection(saved: Sequence[str], shown: Sequence[str], selected: Sequence[str]) -> list[str]:
    """Return `saved` with the additions and removals that turn `shown` into `selected`.

    >>> merge_selection(saved=["a", "b", "other"], shown=["a", "b"], selected=["b", "c"])
    ['b', 'other', 'c']
    """
    kept = [one for one in saved if one in selected or one not in shown]
    return kept + [one for one in selected if one not in shown and one not in saved]
