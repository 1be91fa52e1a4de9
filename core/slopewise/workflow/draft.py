"""What each file is for, as proposed and then corrected. A draft reaches study.toml only once it works."""

from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from operator import eq
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from slopewise.errors import InputError, PlacementError
from slopewise.geodata.facts import FileFacts, Role
from slopewise.study.files import FactorSettings, FileSettings, InventorySettings, keys_unused_by
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.settings import LAYER_KEYS, checked

_FILE = ".draft.json"
_ABOUT = ("name", "trigger", "credit", "crs", "cell_size")
_SINGLE_ROLES = (*LAYER_KEYS, "table")


class Assignment(BaseModel):
    """One use of one file. `options` are its keys in the study file; a table also has `label` and `factors`."""

    role: Role
    options: dict[str, Any]

    @property
    def dataset(self) -> tuple[str, str | None]:
        return self.options["path"], self.options.get("layer")

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.options["path"]).name

    def keys_of(self, kind: type[BaseModel]) -> dict[str, Any]:
        return {
            key: value
            for key, value in self.options.items()
            if key in kind.model_fields and value is not None
        }


class _Content(BaseModel):
    about: dict[str, Any]
    files: list[Assignment]


class Draft(Record, _Content):
    """`base` is what the study said when the draft last looked, which tells its own changes from others'."""

    base: _Content

    def follow(self, now: _Content) -> None:
        """Take over what has changed in the study meanwhile, wherever the draft has not changed it too."""
        base, self.base = self.base, now
        self.about |= {
            key: value for key, value in now.about.items() if self.about.get(key) == base.about.get(key)
        }
        in_use = [one for one in self.files if one.role != "unused"]
        own = {one.dataset for one in base.files + in_use if (one in base.files) != (one in in_use)}
        gone = [one for one in base.files if one not in now.files and one.dataset not in own]
        new = [one for one in now.files if one not in base.files and one.dataset not in own]
        used = {one.dataset for one in new}
        kept = [
            one for one in self.files if one not in gone and (one.role != "unused" or one.dataset not in used)
        ]
        self.files = kept + [one.model_copy(deep=True) for one in new]

    def place_of(self, shown: "Draft", index: int) -> int:
        """Where an entry of an earlier state of the draft is now. Uses of one file are told apart by name."""
        wanted = shown.files[index]

        def alike(draft: Draft, by_name: bool) -> list[int]:
            return [
                place
                for place, one in enumerate(draft.files)
                if (one.dataset, one.role) == (wanted.dataset, wanted.role)
                and (not by_name or one.options.get("name") == wanted.options.get("name"))
            ]

        for by_name in True, False:
            then, now = alike(shown, by_name), alike(self, by_name)
            if len(then) == len(now):
                return now[then.index(index)]
        raise InputError(f"Not saved: {wanted.file_name} has meanwhile been removed, or given another role.")

    def add(self, study: Study, facts: FileFacts) -> None:
        """Take up a new file's proposal, unless another file has that role."""
        new = proposal(study, facts)
        if new.role != "factor" and any(one.role == new.role for one in self.files):
            new.role = "unused"
        self.files.append(new)

    def uses(self) -> list[dict[str, Any]]:
        """The options of every use of a file, near-infrared bands included."""
        options = [one.options for one in self.files if one.role != "unused"]
        return options + [one["nir"] for one in options if one.get("kind") == "ndvi" and one.get("nir")]

    def renew(self, paths: Collection[str]) -> set[str]:
        """Let new files replace those of the same name, and return the ones that did. Like folders pair first."""
        pairs = {(use["path"], new) for use in self.uses() for new in paths}
        renewed: dict[str, str] = {}
        for old, new in sorted(pairs, key=lambda pair: (-_shared_ending(*pair), pair)):
            if _shared_ending(old, new) and old not in renewed and new not in renewed.values():
                renewed[old] = new
        for use in self.uses():
            use["path"] = renewed.get(use["path"], use["path"])
        return set(renewed.values())

    def give_role(self, index: int, role: Role, study: Study, facts: FileFacts | None) -> None:
        """Choices already made stay, and the file's proposal fills in what its new role asks for."""
        options = proposal(study, facts).options if facts else {}
        self.files[index] = Assignment(role=role, options=options | self.files[index].options)

    def use_again(self, index: int, study: Study, facts: FileFacts) -> None:
        """One more factor from a file, such as another band or column."""
        placed = proposal(study, facts).options | self.files[index].keys_of(FileSettings)
        uses = sum(one.dataset == self.files[index].dataset for one in self.files)
        self.files.insert(
            index + 1, Assignment(role="factor", options=placed | {"name": f"{facts.name}_{uses + 1}"})
        )

    def cure(self, error: PlacementError) -> None:
        for use in self.uses():
            if PurePosixPath(use["path"]).name == error.file:
                use |= error.cure


def _shared_ending(first: str, second: str) -> int:
    """In how many of their last names two paths agree."""
    return sum(takewhile(bool, map(eq, first.split("/")[::-1], second.split("/")[::-1])))


def proposal(study: Study, facts: FileFacts) -> Assignment:
    options = {key: getattr(facts, key) for key in ("name", "kind", "column", "date", "label", "x", "y")}
    options |= {"layer": facts.source.layer}
    if (path := facts.source.path).is_relative_to(study.folder):
        path = path.relative_to(study.folder)
    options["path"] = path.as_posix()
    return Assignment(role=facts.role, options={key: value for key, value in options.items() if value})


def read_draft(study: Study) -> Draft:
    path, now = study.folder / _FILE, _content_of(study)
    if not path.exists():
        return Draft(**now.model_dump(), base=now)
    draft = Draft.read(path, "Remove it; only the unsaved changes of the Data page are lost.")
    draft.follow(now)
    return draft


def keep_draft(study: Study, draft: Draft) -> None:
    with study.locked():
        draft.write(study.folder / _FILE)


def discard_draft(study: Study) -> None:
    with study.locked():
        (study.folder / _FILE).unlink(missing_ok=True)


def has_draft(study: Study) -> bool:
    return (study.folder / _FILE).exists()


def _content_of(study: Study) -> _Content:
    settings, files = study.settings, []
    ready = [factor.model_dump(exclude_defaults=True) for factor in settings.factors if not factor.path]
    of_columns = {"factors": ready} if ready else {}
    of_table = of_columns | settings.model_dump(include={"label", "x", "y"}, exclude_none=True)
    for role in _SINGLE_ROLES:
        if file := getattr(settings, role):
            files.append(
                Assignment(role=role, options=_options(file) | (of_table if role == "table" else {}))
            )
    if settings.units.path:
        files.append(Assignment(role="units", options=_options(settings.units.path) | of_columns))
    files += [
        Assignment(role="factor", options=_options(factor)) for factor in settings.factors if factor.path
    ]
    return _Content(about=settings.model_dump(include=set(_ABOUT)), files=files)


def _options(file: BaseModel) -> dict[str, Any]:
    written = file.model_dump(mode="json", exclude_defaults=True)
    options = {"path": written} if isinstance(written, str) else written
    return options | ({"nir": _options(nir)} if (nir := getattr(file, "nir", None)) else {})


def drafted(study: Study, draft: Draft) -> Study:
    """The study as the draft would have it. Its settings are checked, but its files are not yet read."""
    changes: dict[str, Any] = dict.fromkeys((*_SINGLE_ROLES, "label", "x", "y")) | draft.about
    factors, single = [], dict[str, Assignment]()
    for one in draft.files:
        if one.role == "factor":
            keys = one.keys_of(FactorSettings)
            for unused in keys_unused_by(keys.get("kind")):  # chosen for another kind
                keys.pop(unused, None)
            factors.append(checked(FactorSettings, keys, one.file_name))
        elif one.role != "unused" and single.setdefault(one.role, one) is not one:
            raise InputError(
                f"{single[one.role].file_name} and {one.file_name} have the same role. Keep one."
            )
    if "inventory" not in single and "table" not in single:
        raise InputError(
            "No file holds the landslides. Give one the role of landslides, or of a sample table."
        )
    for role, one in single.items():
        kind = InventorySettings if role.endswith("inventory") else FileSettings
        changes[role] = checked(kind, one.keys_of(kind), one.file_name)
        if role == "table":
            changes["label"] = one.options.get("label")
        if role in ("table", "units"):
            factors += one.options.get("factors") or []

    units, polygons = study.settings.units, changes.pop("units", None)
    if polygons != units.path:
        units = replace(units, path=polygons, kind="polygons" if polygons else "cells")
    if not changes["dem"]:
        changes["terrain"] = None
        if units.kind == "slope_units":
            units = replace(units, kind="polygons" if polygons else "cells")
    return study.changed(**changes, factors=factors, units=units)
