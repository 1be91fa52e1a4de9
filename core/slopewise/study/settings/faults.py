"""Plain sentences for what pydantic finds wrong with a setting, so that its own wording never reaches a user."""

import reprlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel

from slopewise.errors import InputError

# What a value must be, by pydantic's error type. The fields in braces come from the error's context.
_REQUIREMENTS = {
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "finite_number": "a finite number",
    "literal_error": "{expected}",
    "union_tag_invalid": "of one of the kinds {expected_tags}",
    "union_tag_not_found": "a table with the key {discriminator}",
    "string_too_long": "at most {max_length} characters long",
    "too_long": "a list of at most {max_length} values",
    "too_short": "a list of at least {min_length} values",
}
# The same for a value of the wrong type, by the first word of the error type, as in int_parsing.
_TYPES = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "date": "a date, such as 2005-10-08",
    "tuple": "a list",
    **dict.fromkeys(("dict", "model", "dataclass"), "a table of settings"),
}


class SettingsFileError(InputError):
    """A settings file on disk cannot be read. No control can mend it, so pages show the message as it is."""


def describe_fault(kind: type[BaseModel], fault: Mapping[str, Any]) -> str:
    """Say which setting of `kind` one of pydantic's errors is about, what is wrong with it and what to do."""
    location, value = fault["loc"], fault["input"]
    name = _setting_name(location)
    match fault["type"]:
        case "value_error":
            return f"{fault['ctx']['error']}."
        case "extra_forbidden" | "unexpected_keyword_argument":
            return f"{name} is not a setting. {_advice_on_unknown_key(kind, str(location[-1]))}"
        case "missing":
            return f"{name} is missing. Add it."
        case "tuple_type":
            example = f"[[{location[-1]}]] above each entry" if isinstance(value, dict) else f"[{value!r}]"
            return f"{name} must be a list. Write {example}."
    return describe_bad_value(name, fault)


def describe_bad_value(name: str, fault: Mapping[str, Any]) -> str:
    """Say that the setting called `name` cannot have the value in one of pydantic's errors, and what it must be.

    >>> describe_bad_value("Folds", {"type": "less_than_equal", "input": 50, "ctx": {"le": 20}})
    'Folds cannot be 50. It must be at most 20.'
    """
    kind, value = fault["type"], fault["input"]
    context = {key: _format_limit(limit) for key, limit in fault.get("ctx", {}).items()}
    if value is None or kind == "string_too_short":
        return f"{name} cannot be empty. Fill it in."
    if kind == "too_long":
        return f"{name} has {len(value):,} entries, and the limit is {context['max_length']}. Keep fewer."
    shown = f"{value:.12g}" if isinstance(value, float) else reprlib.repr(value)
    requirement = _REQUIREMENTS.get(kind) or _TYPES.get(kind.partition("_")[0])
    remedy = f"It must be {requirement.format(**context)}." if requirement else "Give it another value."
    return f"{name} cannot be {shown}. {remedy}"


def _format_limit(limit: object) -> str:
    return f"{limit:,.12g}" if isinstance(limit, int | float) else str(limit)


def _setting_name(location: Sequence[str | int]) -> str:
    """Name the setting at one of pydantic's locations in the form that all messages use.

    >>> _setting_name(("validation", "folds")), _setting_name(("models", 1, "hidden"))
    ('`folds` under [validation]', '`hidden` under [[models]] (entry 2)')
    """
    match location:
        case ("name",):  # of a study, a factor, a run or a scenario: the message's opening says which
            return "the name"
        case (str(table), int(entry), *_, str(key)):
            return f"`{key}` under [[{table}]] (entry {entry + 1})"
        case (*keys, int()):
            return f"an item of {_setting_name(keys)}"
        case (*keys, "where", _, int(), _) | (*keys, "where", _):  # a column's name and a type's follow
            return f"a value of {_setting_name([*keys, 'where'])}"
        case (key,):
            return f"`{key}`"
        case (*tables, key):
            return f"`{key}` under [{'.'.join(map(str, tables))}]"
    return "the entry"


def _advice_on_unknown_key(kind: type[BaseModel], key: str) -> str:
    schema = kind.model_json_schema()
    tables = schema, *schema.get("$defs", {}).values()
    known = {name for table in tables for name in table.get("properties", ())}
    if key in known:
        return "Move it to the table that it belongs to, or above the first one if it is a key of the whole study."
    near = get_close_matches(key, known, 1)
    return f"Did you mean `{near[0]}`?" if near else "Remove it."
