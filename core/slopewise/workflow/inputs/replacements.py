"""Replacing a file in use by an upload of the same name, in the draft and then in the what-if scenarios."""

from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile
from operator import eq
from typing import Any

from slopewise.errors import InputError
from slopewise.geodata.source import Source
from slopewise.storage.digests import file_hash
from slopewise.study.folder import Study
from slopewise.study.scenarios import Scenario, edit_scenario, read_scenarios
from slopewise.workflow.inputs.draft import Draft

# These options describe one particular file. Applied to another, they would give a wrong map without any error.
_FILE_SPECIFIC_OPTIONS = ("crs", "swap_xy", "nodata", "height_unit", "population_per")


def scenarios_by_path(study: Study, draft: Draft | None = None) -> dict[str, list[str]]:
    """Name the scenarios that read each file, either as they are saved or as they will be once `draft` is."""
    names: dict[str, list[str]] = {}
    replaced = draft.replaced if draft else {}
    with suppress(InputError):  # the What-if page reports a damaged file of scenarios
        for scenario in read_scenarios(study):
            paths = {file.path for file in scenario.files()}
            for path in {replaced.get(path, path) for path in paths}:
                names.setdefault(path, []).append(scenario.name)
    return names


def paths_with_same_name(path: str, in_use: Collection[str]) -> list[str]:
    """List the paths in `in_use` that have the same file name as `path`.

    If some also lie in folders of the same name, only those are listed.
    """
    shared = {other: _shared_ending(path, other) for other in sorted(in_use)}
    return [other for other, count in shared.items() if count == max(1, *shared.values())]


def _shared_ending(first: str, second: str) -> int:
    """Count how many of their last components two paths share, in any letter case."""
    return sum(
        takewhile(bool, map(eq, first.casefold().split("/")[::-1], second.casefold().split("/")[::-1]))
    )


def pending_replacements(study: Study, draft: Draft) -> dict[str, list[str]]:
    """Map each upload that waits for the user's decision to the files in use that it could replace."""
    in_use = draft.paths_in_use() | scenarios_by_path(study, draft).keys()
    waiting = [path for path in draft.undecided if path not in in_use and (study.folder / path).is_file()]
    return {path: namesakes for path in waiting if (namesakes := paths_with_same_name(path, in_use))}


def outdated_options(study: Study, options: dict[str, Any], new: str) -> dict[str, Any]:
    """Return those of a file's options that must not pass on to its replacement at the path `new`.

    If only the side files differ, the values are the same, and just the CRS is dropped in favour of the new side
    files.
    """
    keys: tuple[str, ...] = _FILE_SPECIFIC_OPTIONS
    with suppress(InputError):  # the old file has gone missing
        before, after = (
            [file_hash(file) for file in Source(study.folder / path).files()]
            for path in (options["path"], new)
        )
        if before[0] == after[0]:
            keys = () if before == after else ("crs",)
    return {key: options[key] for key in keys if options.get(key) is not None and options[key] is not False}


def _repoint(study: Study, options: dict[str, Any], new: str) -> None:
    """Point a file's options at the path `new`, and drop those that described only the old file."""
    for key in outdated_options(study, options, new):
        del options[key]
    options["path"] = new


def replace_file_references(study: Study, draft: Draft, old: str, new: str) -> None:
    """Point every use of the file at `old` to the one at `new`."""
    draft.files = [one for one in draft.files if one.dataset[0] != new]
    for use in draft.options_in_use():
        if use["path"] == old:
            _repoint(study, use, new)
    draft.undecided.remove(new)
    replaced = {first: new if last == old else last for first, last in draft.replaced.items()} | {old: new}
    draft.replaced = {first: last for first, last in replaced.items() if first != last}


def update_scenarios(study: Study, draft: Draft) -> None:
    """Save the scenarios with the draft's new files and factor names in place of the old ones."""
    names = draft.renamed_factors()

    def updated(scenario: Scenario) -> Scenario:
        written = scenario.model_dump()
        for part in written, *written["changes"]:
            if part.get("factor") in names:
                part["factor"] = names[part["factor"]]
            for file in filter(None, (part.get("file"), (part["area"] or {}).get("file"))):
                if new := draft.replaced.get(file["path"]):
                    _repoint(study, file, new)
        return Scenario.model_validate(written)

    for scenario in read_scenarios(study) if names or draft.replaced else ():
        if updated(scenario) != scenario:
            edit_scenario(study, scenario.name, updated)
