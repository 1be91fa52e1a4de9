"""The one place through which errors, warnings, notes and help texts pass on their way to a page.

The engine writes each message once, for commands and pages alike. It names a setting as `key` under [table], or as
`key` alone at the top level or on a file, and keeps a remedy that only commands have in a sentence of its own. Here
each key becomes the label of its control, and those sentences are left out.
"""

import re
from contextlib import suppress

import streamlit as st

from slopewise.errors import InputError
from slopewise.questions import QuestionError
from slopewise.study.folder import STUDY_FILE
from slopewise.study.settings.faults import SettingsFileError
from slopewise.web import access
from slopewise.web.controls import Control, find_control
from slopewise.web.markdown import escape_markdown
from slopewise.web.navigation import PAGES, current_page

SETTING = re.compile(
    r"(?P<of_study>[Tt]he study's )?`(?P<key>\w+)(?: = (?P<value>[^`]+))?`"
    r"(?: under \[\[?(?P<table>[^\]]+)\]\]?(?: \(entry \d+\))?)?"
)
# Options are listed one by one, so that a file with two dashes in its name cannot lose its sentence.
_FOR_COMMANDS = re.compile(
    r"(?<![\w-])--(out|run|study|model|device|scheduler|max-cells|memory-limit)\b"
    r"|`(slopewise|dask|pip) |\b[Tt]he study file\b|\b(In|From) Python\b"
)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?])\s+(?=[A-Z`])")
_QUOTED = re.compile(r"""(["'`])(\w+)\1""")


def translate_message(message: str, page: str = "") -> str:
    """Rewrite an engine message for a reader who is on `page`, and return it as plain text.

    The first sentence says what happened, so it always stays. So does a key that has no control.

    >>> translate_message("A fold is empty. Lower `folds` under [validation]. Or give another --out.", "map")
    'A fold is empty. Lower “Folds” on the Train page.'
    """
    if message.startswith(opening := f"{STUDY_FILE}: "):
        message = _capitalize(message.removeprefix(opening))
    first, *others = _BETWEEN_SENTENCES.split(message)
    kept = [first, *(sentence for sentence in others if not _FOR_COMMANDS.search(sentence))]
    return " ".join(_name_controls(sentence, page) for sentence in kept)


def page_text(message: str | InputError) -> str:
    """Return a message or an error as plain text for the page that is being drawn, without the server's paths."""
    if isinstance(message, SettingsFileError):
        text = str(message)
    elif isinstance(message, QuestionError) and message.question.choices:
        # Its own text ends in lines to paste into the study file, where a page has buttons.
        observation = translate_message(message.question.observation, current_page())
        text = f"{observation} The Data page asks what to do about this when it checks the file."
    else:
        text = translate_message(str(message), current_page())
    with suppress(InputError):  # the message may be that this browser has no workspace
        text = access.find_workspace(st.context.cookies).redact_paths(text)
    return text


def page_markdown(message: str | InputError) -> str:
    """Return `page_text`, escaped for an element that reads Markdown."""
    return escape_markdown(page_text(message))


def find_named_control(setting: re.Match[str]) -> Control | None:
    """Return the control for a match of `SETTING`, or None if no page has one."""
    return find_control(setting["key"], setting["table"] or ("study" if setting["of_study"] else ""))


def _name_controls(sentence: str, page: str) -> str:
    """Replace the keys in one sentence by their controls, and the values given for them by their titles."""
    titles: dict[str, str] = {}

    def name(setting: re.Match[str]) -> str:
        if (control := find_named_control(setting)) is None:
            return setting[0]
        titles.update(control.choices)
        text = _describe_control(control, page) + (f" to {setting['value']}" if setting["value"] else "")
        return text if setting.start() else _capitalize(text)

    if (named := SETTING.sub(name, sentence)) == sentence:
        return sentence
    named = _QUOTED.sub(lambda value: f"“{titles[value[2]]}”" if value[2] in titles else value[0], named)
    return re.sub(
        r"\bto `?(true|false)\b`?", lambda value: "to on" if value[1] == "true" else "to off", named
    )


def _describe_control(control: Control, page: str) -> str:
    label = f"a file with the role “{control.label}”" if control.is_role else f"“{control.label}”"
    within = f" under “{control.within}”" if control.within else ""
    return label + within + ("" if control.page == page else f" on the {PAGES[control.page].title} page")


def _capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]
