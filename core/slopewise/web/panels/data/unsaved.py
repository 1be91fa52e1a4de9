"""Changes to the data that are not saved yet: the questions that they raise, and the notice on other pages."""

from pathlib import PurePosixPath
from typing import Any

import streamlit as st

from slopewise.study.folder import Study
from slopewise.text import join_names
from slopewise.web import session
from slopewise.web.markdown import escape_markdown
from slopewise.web.panels.data.roles import assignment_title
from slopewise.web.panels.file_choice import POPULATION_UNITS
from slopewise.web.widgets.tables import bullet_list
from slopewise.workflow.inputs.editing import FileListing, keep_both_files, replace_file
from slopewise.workflow.inputs.replacements import outdated_options, pending_replacements
from slopewise.workflow.inputs.unsaved import unsaved_changes

_MAX_CHANGES = 4
_OPTION_PHRASES = {
    "crs": "true coordinate system {}",
    "swap_xy": "swap x and y",
    "nodata": "{:g} for missing",
    "height_unit": "heights in {}",
}


def show_unsaved_notice(study: Study) -> None:
    """Say that the page does not show the Data page's unsaved changes, and lead to where they are saved."""
    if study.read_only or not (changes := unsaved_changes(study)):
        return
    if not study.settings.has_data:
        text = "The files on the Data page are not saved yet. Press **Check and save** there."
    else:
        more = [f"And {len(changes) - _MAX_CHANGES} more."] if changes[_MAX_CHANGES:] else []
        text = (
            "**The Data page has unsaved changes.** This page, and anything that you start from it, uses the data "
            f"as last saved.\n{bullet_list(changes[:_MAX_CHANGES] + more)}"
        )
    st.warning(text, icon=":material/warning:")
    session.show_page_link("data", "Save or discard them")


def show_replacement_questions(study: Study, listing: FileListing) -> None:
    """Ask of each upload that has the name of a file in use whether it replaces that file."""
    asked = pending_replacements(study, listing.draft)
    with st.container():
        for new, olds in asked.items():
            _show_replacement_question(study, listing, new, olds)
        pairs = {olds[0]: new for new, olds in asked.items() if len(olds) == 1}
        if len(pairs) == len(asked) > 1:
            st.button(
                f"Replace all {len(pairs)}",
                on_click=session.guard_callback(_replace_all),
                args=(study, pairs),
            )


def _replace_all(study: Study, pairs: dict[str, str]) -> None:
    for old, new in pairs.items():
        replace_file(study, old, new)


def _show_replacement_question(study: Study, listing: FileListing, new: str, olds: list[str]) -> None:
    with st.container(border=True):
        st.markdown(
            f":material/help: **Does the new {escape_markdown(PurePosixPath(new).name)} replace the one in use?**"
        )
        lines = [f"New: {_describe_file(listing, new)}."]
        for old in olds:
            uses = [
                assignment_title(one)
                for one in listing.draft.files
                if _reads(one.options, old) and one.role != "unused"
            ]
            uses += [f"What-if: {name}" for name in listing.scenarios.get(old, ())]
            lines.append(f"In use: {_describe_file(listing, old)}, as {'; '.join(uses)}.")
            if dropped := _dropped_options(study, listing, old, new):
                lines.append(
                    f"Replacing it drops what you set for it: {join_names(dropped)}. Set that again below if it is "
                    "true of the new file."
                )
        st.markdown(bullet_list(lines))
        with st.container(horizontal=True):
            for old in olds:
                st.button(
                    escape_markdown(f"Replace {old}") if olds[1:] else "Replace",
                    f"replace/{(old, new)}",
                    on_click=session.guard_callback(replace_file),
                    args=(study, old, new),
                )
            st.button(
                "Keep both",
                f"keep/{new}",
                on_click=session.guard_callback(keep_both_files),
                args=(study, new),
            )


def _reads(options: dict[str, Any], path: str) -> bool:
    """Tell whether a use of a file reads `path`, as its own file or as its near-infrared band."""
    return path in (options["path"], (options.get("nir") or {}).get("path"))


def _describe_file(listing: FileListing, path: str) -> str:
    summaries = [metadata.summary for (other, _), metadata in listing.metadata.items() if other == path]
    return f"{path} ({'; '.join(summaries) or 'cannot be read'})"


def _dropped_options(study: Study, listing: FileListing, old: str, new: str) -> list[str]:
    """Describe the options that were set on the old file and would not pass on to the new one."""
    dropped: dict[str, Any] = {}
    for use in listing.draft.options_in_use():
        if use["path"] == old:
            dropped |= outdated_options(study, use, new)
    return [
        POPULATION_UNITS[value].lower() if key == "population_per" else _OPTION_PHRASES[key].format(value)
        for key, value in dropped.items()
    ]
