"""The one place through which errors, warnings, notes and help texts pass on their way to a page.

The engine writes each message once, for commands and pages alike. It names a setting as `key` under [table], or as
`key` alone at the top level or on a file. Where both have the key, as with `crs`, the top-level one is followed by
"for the whole study". A remedy that only commands have stands in a sentence of its own.

Here each key becomes the label of its control, and the sentences for commands are left out.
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

_SETTING = re.compile(
    r"(?P<verb>\b[Ss]et )?`(?P<key>\w+)`"
    r"(?: under \[\[?(?P<table>[^\]]+)\]\]?(?: \(entry \d+\))?|(?P<of_study> for the whole study))?"
)
# The reasons why a run is out of date name settings by dotted keys, as in "validation.folds (was 5, now 4)".
_CHANGED_SETTING = re.compile(r"(?<=[:,] )([a-z_]+)(?:\.([^(),]+))?(?= \((?:was |now |added\)|removed\)))")
_CHANGES_WITHOUT_CONTROL = {"switched_off": "the factors that are switched off", "answers": "your answers"}
# Options are listed one by one, so that a file with two dashes in its name cannot lose its sentence.
_FOR_COMMANDS = re.compile(
    r"(?<![\w-])--(out|run|study|model|device|scheduler|max-cells|memory-limit)\b"
    r"|`(slopewise|dask|pip) |\b[Tt]he study file\b|\b(In|From) Python\b"
)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?])\s+(?=[A-Z`])")
_VALUE = re.compile(r"""\b(to|or) (["'`]?)(\w+)\2""")


def translate_message(message: str, page: str = "") -> str:
    """Rewrite an engine message for a reader who is on `page`, and return it as plain text.

    The first sentence says what happened, so it always stays. So does a key that has no control.

    >>> translate_message("A fold is empty. Lower `folds` under [validation]. Or give another --out.", "map")
    'A fold is empty. Lower “Folds” on the Train page.'
    """
    if message.startswith(opening := f"{STUDY_FILE}: "):
        message = _capitalize(message.removeprefix(opening))
    first, *others = _BETWEEN_SENTENCES.split(_CHANGED_SETTING.sub(_name_change, message))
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


def _name_controls(sentence: str, page: str) -> str:
    """Replace the keys in one sentence by their controls, and the values given for them by their titles."""
    titles = {"true": "on", "false": "off"}

    def name(setting: re.Match[str]) -> str:
        control = find_control(setting["key"], setting["table"] or ("study" if setting["of_study"] else ""))
        if control is None:
            return setting[0]
        titles.update({value: f"“{title}”" for value, title in control.choices.items()})
        verb = "" if not setting["verb"] else "add " if control.is_role else "set "
        text = verb + _describe_control(control, page)
        return text if setting.start() and setting[0][0] != "S" else _capitalize(text)

    if (named := _SETTING.sub(name, sentence)) == sentence:
        return sentence
    return _VALUE.sub(
        lambda value: f"{value[1]} {titles[value[3]]}" if value[3] in titles else value[0], named
    )


def _name_change(change: re.Match[str]) -> str:
    """Name the setting that a dotted key stands for, such as `seed`, `dem.band` or `factors.rain.column`."""
    table, rest = change.groups()
    if rest is None:
        control = find_control(table, "study")
        return (
            f"“{control.label}”" if control else _CHANGES_WITHOUT_CONTROL.get(table, table.replace("_", " "))
        )
    if table == "factors":
        name, _, key = rest.partition(".")
        owner = f"the factor '{name}'"
    else:
        key, role = rest, find_control(table, "study")
        owner = f"the file for “{role.label}”" if role else ""
    control = find_control(key.partition(".")[0], table)
    return " of ".join(filter(None, [f"“{control.label}”" if control else "", owner])) or change[0]


def _describe_control(control: Control, page: str) -> str:
    label = f"a file with the role “{control.label}”" if control.is_role else f"“{control.label}”"
    within = f" under “{control.within}”" if control.within else ""
    return label + within + ("" if control.page == page else f" on the {PAGES[control.page].title} page")


def _capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]
