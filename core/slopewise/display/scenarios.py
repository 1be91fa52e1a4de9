"""A scenario's changes in words."""

from pathlib import PurePosixPath

from slopewise.display.names import factor_title
from slopewise.study.scenarios import Change, Reclass, Replace, Scale, Shift
from slopewise.study.settings.files import FileSettings
from slopewise.text import join_names, pluralize


def describe_change(change: Change) -> str:
    """Return one line that says what a change does to which factor, and where.

    >>> describe_change(Scale(factor="rainfall", percent=20))
    'Rainfall +20%, everywhere'
    """
    area, factor = change.area, factor_title(change.factor)
    if isinstance(change, Scale):
        what = f"{factor} {change.percent:+g}%"
    elif isinstance(change, Shift):
        what = f"{factor} {change.by:+g}"
    elif isinstance(change, Reclass):
        what = f"{factor}: {join_names(change.classes) or 'every class'} to {change.to}"
    elif isinstance(change, Replace):
        what = f"{factor} replaced by {_file_name(change.file)}"
    else:
        what = f"{factor}: {_file_name(change.file) if change.file else 'a drawn line'} added"
    if area is None:
        return what if change.kind == "add_road" else f"{what}, everywhere"
    if area.file:
        return f"{what}, within {_file_name(area.file)}"
    return f"{what}, in {'a drawn area' if area.polygon else pluralize(len(area.units_at), 'selected unit')}"


def _file_name(file: FileSettings) -> str:
    return PurePosixPath(file.path).name
