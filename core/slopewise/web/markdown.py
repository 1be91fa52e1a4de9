"""Keeping users' text from being read as Markdown."""

import re


def escape_markdown(text: str) -> str:
    r"""Escape text, so that it stays text where Streamlit would read Markdown.

    >>> print(escape_markdown("![a](b)"))
    \!\[a\]\(b\)
    """
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
