"""Keeping users' text from being read as Markdown."""

import re

from slopewise.display.text import area, factor_title, number, pair_title, run_name_title, words  # noqa TEMP


def plain(text: str) -> str:
    r"""A user's text, made to stay text where Streamlit would read Markdown.

    >>> print(plain("![a](b)"))
    \!\[a\]\(b\)
    """
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
