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

# What a user says about one file's numbers. Said of another file, it would give a wrong map without an error.
_CORRECTIONS = ("crs", "swap_xy", "nodata", "height_unit", "population_per")


def scenarios_by_path(study: Study, draft: Draft | None = None) -> dict[str, list[str]]:
    """The names of the scenarios that read each file, as saved or else once `draft` is."""
    names: dict[str, list[str]] = {}
    replaced = draft.replaced if draft else {}
    with suppress(InputError):  # the What-if page reports a damaged file of scenarios
        for scenario in read_scenarios(study):
            paths = {file.path for change in scenario.changes for file in change.files()}
            for path in {replaced.get(path, path) for path in paths}:
                names.setdefault(path, []).append(scenario.name)
    return names


def paths_with_same_name(path: str, in_use: Collection[str]) -> list[str]:
    """The paths of `in_use` with the same file name. Those in folders of the same name rule out the others."""
    shared = {other: _shared_ending(path, other) for other in sorted(in_use)}
    return [other for other, count in shared.items() if count == max(1, *shared.values())]


def _shared_ending(first: str, second: str) -> int:
    """In how many of their last names two paths agree, in any letter case."""
    return sum(
        takewhile(bool, map(eq, first.casefold().split("/")[::-1], second.casefold().split("/")[::-1]))
    )


def pending_replacements(study: Study, draft: Draft) -> dict[str, list[str]]:
    """For each upload that waits for the user's answer, the files in use that it could replace."""
    in_use = draft.paths_in_use() | scenarios_by_path(study, draft).keys()
    waiting = [path for path in draft.undecided if path not in in_use and (study.folder / path).is_file()]
    return {path: found for path in waiting if (found := paths_with_same_name(path, in_use))}


def outdated_options(study: Study, options: dict[str, Any], new: str) -> dict[str, Any]:
    """Those of a file's options that do not pass on to the file at `new`.

    If only side files differ, the numbers are the same, and just the CRS is left to the new ones.
    """
    keys: tuple[str, ...] = _CORRECTIONS
    with suppress(InputError):  # the old file has gone missing
        before, after = (
            [file_hash(file) for file in Source(study.folder / path).files()]
            for path in (options["path"], new)
        )
        if before[0] == after[0]:
            keys = () if before == after else ("crs",)
    return {key: options[key] for key in keys if options.get(key) is not None and options[key] is not False}


def _repoint(study: Study, options: dict[str, Any], new: str) -> None:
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
        changes = [change.model_dump() for change in scenario.changes]
        for change in changes:
            change["factor"] = names.get(change["factor"], change["factor"])
            for file in filter(None, (change.get("file"), (change["area"] or {}).get("file"))):
                if new := draft.replaced.get(file["path"]):
                    _repoint(study, file, new)
        return Scenario.model_validate({"name": scenario.name, "changes": changes})

    for scenario in read_scenarios(study) if names or draft.replaced else ():
        if updated(scenario) != scenario:
            edit_scenario(study, scenario.name, updated)
