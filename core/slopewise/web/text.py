"""Keeping users' text from being read as Markdown."""

import re


def plain(text: str) -> str:
    r"""A user's text, made to stay text where Streamlit would read Markdown.

    >>> print(plain("![a](b)"))
    \!\[a\]\(b\)
    """
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
