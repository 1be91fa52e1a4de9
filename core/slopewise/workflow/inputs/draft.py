"""The draft of a study's inputs: the role of each file, as proposed and then corrected by the user.

A draft is stored beside the study file, and is saved into that file only once it has passed its checks.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel

from slopewise.errors import InputError
from slopewise.geodata.discover.metadata import DatasetMetadata, DatasetRole
from slopewise.questions import Question
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.settings.answers import GEOREFERENCE_KEYS, Answer, merge_answer
from slopewise.study.settings.exposure import ExposureSettings
from slopewise.study.settings.files import FactorSettings, FileSettings, InventorySettings, unused_factor_keys
from slopewise.study.settings.study import LAYER_KEYS, validate_settings

_DRAFT_FILE = ".draft.json"
_GENERAL_KEYS = ("name", "trigger", "credit", "crs", "cell_size")
_SINGLE_ROLES = (*LAYER_KEYS, "table")
# The files of `[exposure]`, each with the keys of that table which describe it.
EXPOSURE_ROLES: dict[DatasetRole, tuple[str, ...]] = {
    "buildings": (),
    "roads": (),
    "population": ("population_per",),
    "districts": ("district_name",),
}


class FileAssignment(BaseModel):
    """One use of one file: its role, and its options as the study file has them.

    The options of a table also hold `label` and `factors`. `saved_name` is a factor's name in the saved study,
    which tells a renamed factor from a new one.
    """

    role: DatasetRole
    options: dict[str, Any]
    saved_name: str | None = None

    @property
    def dataset(self) -> tuple[str, str | None]:
        """The file's path and layer, which together identify the dataset."""
        return self.options["path"], self.options.get("layer")

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.options["path"]).name

    def options_for(self, kind: type[BaseModel]) -> dict[str, Any]:
        """Return the options that are set and that the settings class `kind` accepts."""
        return {
            key: value
            for key, value in self.options.items()
            if key in kind.model_fields and value is not None
        }


class _DraftContent(BaseModel):
    """The part of a study that the Data page edits: its general keys, under `about`, and the uses of its files."""

    about: dict[str, Any]
    files: list[FileAssignment]


class Draft(Record, _DraftContent):
    """The unsaved state of the Data page.

    `base` is what the saved study said when the draft was last rebased, which tells the draft's own changes from
    those of others. `undecided` are the paths of uploads that have the name of a file in use, until the user
    says whether they replace it. `replaced` maps the path of each replaced file to that of the file in its
    place. `answers` are those given to the questions that Check and save raised.
    """

    base: _DraftContent
    undecided: list[str] = []
    replaced: dict[str, str] = {}
    answers: list[Answer] = []

    def rebase(self, now: _DraftContent) -> None:
        """Take over what has changed in the study meanwhile, wherever the draft has not changed it too."""
        base, self.base = self.base, now
        self.about |= {
            key: value for key, value in now.about.items() if self.about.get(key) == base.about.get(key)
        }
        in_use = [one for one in self.files if one.role != "unused"]

        def use_of(one: FileAssignment) -> tuple[object, bool]:
            """Identify a use. Counting a file as exposure is independent of any use that the model makes of it."""
            return one.dataset, one.role in EXPOSURE_ROLES

        edited = {use_of(one) for one in base.files + in_use if (one in base.files) != (one in in_use)}
        gone = [one for one in base.files if one not in now.files and use_of(one) not in edited]
        new = [one for one in now.files if one not in base.files and use_of(one) not in edited]
        used = {one.dataset for one in new}
        kept = [
            one for one in self.files if one not in gone and (one.role != "unused" or one.dataset not in used)
        ]
        self.files = kept + [one.model_copy(deep=True) for one in new]

    def current_index(self, shown: "Draft", index: int) -> int:
        """Return the present index of the entry that had `index` in an earlier state of the draft, `shown`.

        Several uses of one file are told apart by their names.
        """
        wanted = shown.files[index]

        def matches(draft: Draft, by_name: bool) -> list[int]:
            return [
                position
                for position, one in enumerate(draft.files)
                if (one.dataset, one.role) == (wanted.dataset, wanted.role)
                and (not by_name or one.options.get("name") == wanted.options.get("name"))
            ]

        for by_name in True, False:
            then, now = matches(shown, by_name), matches(self, by_name)
            if len(then) == len(now):
                return now[then.index(index)]
        raise InputError(f"Not saved: {wanted.file_name} has meanwhile been removed, or given another role.")

    def add(self, study: Study, metadata: DatasetMetadata) -> None:
        """Add a file with its proposed role, unless another file has that role. A factor gets a name that is free."""
        new = propose_assignment(study, metadata)
        if new.role != "factor" and any(one.role == new.role for one in self.files):
            new.role = "unused"
        taken = {str(one.options.get("name")).casefold() for one in self.files if one.role == "factor"}
        names = chain([metadata.name], (f"{metadata.name}_{number}" for number in count(2)))
        new.options["name"] = next(name for name in names if name not in taken)
        self.files = [one for one in self.files if one.dataset != new.dataset] + [new]

    def options_in_use(self) -> list[dict[str, Any]]:
        """List the options of every use of a file, near-infrared bands included. Editing them edits the draft."""
        options = [one.options for one in self.files if one.role != "unused"]
        return options + [one["nir"] for one in options if one.get("kind") == "ndvi" and one.get("nir")]

    def paths_in_use(self) -> set[str]:
        """Return the paths of the files that have a role."""
        return {use["path"] for use in self.options_in_use()}

    def renamed_factors(self) -> dict[str, str]:
        """Map the saved name of each renamed factor to its new name."""
        saved = {one.saved_name for one in self.base.files}
        names = {
            one.saved_name: (one.options.get("name") or "").strip()
            for one in self.files
            if one.role == "factor" and one.saved_name and one.saved_name in saved
        }
        return {old: new for old, new in names.items() if new != old}

    def set_role(self, index: int, role: DatasetRole, study: Study, metadata: DatasetMetadata | None) -> None:
        """Give a file a role. Options that are set stay, and the file's proposal fills in those of a new role."""
        file = self.files[index]
        is_new = all((one.dataset, one.role) != (file.dataset, role) for one in self.base.files)
        options = (
            propose_assignment(study, metadata).options if metadata and is_new and role != "unused" else {}
        )
        file.role, file.options = role, options | file.options

    def add_factor_from(self, index: int, study: Study, metadata: DatasetMetadata) -> None:
        """Add another factor from the file at `index`, such as for another band or column."""
        placed = propose_assignment(study, metadata).options | self.files[index].options_for(FileSettings)
        uses = sum(one.dataset == self.files[index].dataset for one in self.files)
        self.files.insert(
            index + 1, FileAssignment(role="factor", options=placed | {"name": f"{metadata.name}_{uses + 1}"})
        )

    def set_answer(self, question: Question, answer: str) -> None:
        """Give an answer, in place of any setting of its file that it corrects."""
        given = validate_settings(Answer, question.answer_entry(answer), "The answer")
        self.answers = list(merge_answer(self.answers, given))
        for use in self.options_in_use():
            for key in given.georeference_overrides if use["path"] == given.file else ():
                use.pop(key, None)


def propose_assignment(study: Study, metadata: DatasetMetadata) -> FileAssignment:
    """Propose a role and options for a discovered file, from its metadata."""
    options = {key: getattr(metadata, key) for key in ("name", "kind", "column", "date", "label", "x", "y")}
    options |= {"layer": metadata.source.layer}
    if (path := metadata.source.path).is_relative_to(study.folder):
        path = path.relative_to(study.folder)
    options["path"] = path.as_posix()
    return FileAssignment(role=metadata.role, options={key: value for key, value in options.items() if value})


def read_draft(study: Study) -> Draft:
    """Read the study's draft, rebased on the saved study. If none is stored, start one from the saved study."""
    path, now = study.folder / _DRAFT_FILE, _content_of(study)
    if not path.exists():
        return Draft(**now.model_dump(), base=now)
    draft = Draft.read(path, "Remove it; only the unsaved changes of the Data page are lost.")
    draft.rebase(now)
    return draft


def write_draft(study: Study, draft: Draft) -> None:
    """Store the draft in the study's folder, so that it survives a refresh or a restart."""
    with study.locked():
        draft.write(study.folder / _DRAFT_FILE)


def discard_draft(study: Study) -> None:
    """Remove the stored draft, and with it the unsaved changes. Uploaded files stay."""
    with study.locked():
        (study.folder / _DRAFT_FILE).unlink(missing_ok=True)


def has_draft(study: Study) -> bool:
    """Return whether a draft is stored, even one that changes nothing."""
    return (study.folder / _DRAFT_FILE).exists()


def _content_of(study: Study) -> _DraftContent:
    """Express the saved study's files and general keys in the form that a draft edits."""
    settings, files = study.settings, []
    ready = [factor.model_dump(exclude_defaults=True) for factor in settings.factors if not factor.path]
    column_options = {"factors": ready} if ready else {}
    table_options = column_options | settings.model_dump(include={"label", "x", "y"}, exclude_none=True)
    for role in _SINGLE_ROLES:
        if file := getattr(settings, role):
            files.append(
                FileAssignment(
                    role=role, options=_file_options(file) | (table_options if role == "table" else {})
                )
            )
    if settings.units.path:
        files.append(
            FileAssignment(role="units", options=_file_options(settings.units.path) | column_options)
        )
    files += [
        FileAssignment(role="factor", options=_file_options(factor), saved_name=factor.name)
        for factor in settings.factors
        if factor.path
    ]
    for role, keys in EXPOSURE_ROLES.items():
        if file := getattr(settings.exposure, role):
            described = settings.exposure.model_dump(include=set(keys), exclude_defaults=True)
            files.append(FileAssignment(role=role, options=_file_options(file) | described))
    return _DraftContent(about=settings.model_dump(include=set(_GENERAL_KEYS)), files=files)


def _file_options(file: BaseModel) -> dict[str, Any]:
    """Return a file's settings as a dict of its path and of the options that differ from their defaults."""
    written = file.model_dump(mode="json", exclude_defaults=True)
    options = {"path": written} if isinstance(written, str) else written
    return options | ({"nir": _file_options(nir)} if (nir := getattr(file, "nir", None)) else {})


def apply_draft(study: Study, draft: Draft) -> Study:
    """Return the study as the draft would have it. Its settings are checked, but its files are not read yet."""
    changes: dict[str, Any] = dict.fromkeys((*_SINGLE_ROLES, "label", "x", "y")) | draft.about
    factors, single = [], dict[DatasetRole, FileAssignment]()
    for one in draft.files:
        if one.role == "factor":
            keys = one.options_for(FactorSettings)
            for unused in unused_factor_keys(keys.get("kind")):  # chosen for another kind
                keys.pop(unused, None)
            factors.append(validate_settings(FactorSettings, keys, one.file_name))
        elif one.role != "unused" and single.setdefault(one.role, one) is not one:
            raise InputError(
                f"{single[one.role].file_name} and {one.file_name} have the same role, which only one "
                "file can have. Give one of them another role."
            )
    if "inventory" not in single and "table" not in single:
        raise InputError(
            "No file holds the landslides. Give one the role of landslides, or of a sample table."
        )
    exposure: dict[str, Any] = {}
    for role, one in single.items():
        kind = InventorySettings if role.endswith("inventory") else FileSettings
        file = validate_settings(kind, one.options_for(kind), one.file_name)
        if role in EXPOSURE_ROLES:
            described = one.options_for(ExposureSettings)
            exposure |= {role: file} | {
                key: described[key] for key in EXPOSURE_ROLES[role] if key in described
            }
        else:
            changes[role] = file
        if role == "table":
            changes["label"] = one.options.get("label")
        if role in ("table", "units"):
            factors += one.options.get("factors") or []

    if not changes["dem"]:
        changes["terrain"] = None
    units = replace(study.settings.units, path=changes.pop("units", None), kind=draft_unit_kind(study, draft))
    screening = _renamed_screening(study.settings.screening, draft.renamed_factors())
    changes["answers"] = _drafted_answers(study, draft)
    return study.changed(**changes, factors=factors, units=units, exposure=exposure, screening=screening)


def _drafted_answers(study: Study, draft: Draft) -> tuple[Answer, ...]:
    """Return the saved answers under the factors' new names, followed by the draft's own.

    An answer on a misplaced file gives way to a CRS or a swap that is set on that file afterwards.
    """
    names = draft.renamed_factors()
    paths = {one.saved_name: one.dataset[0] for one in draft.base.files if one.role == "factor"}
    answers = tuple(
        one.model_copy(update={"about": names[one.about]})
        if one.about in names and one.file in (None, paths[one.about])
        else one
        for one in study.settings.answers
    )
    for given in draft.answers:
        answers = merge_answer(answers, given)
    before, now = (
        _georeference_options(one.options for one in files) for files in (draft.base.files, draft.files)
    )
    newly_set = {(path, key) for path, key, _ in now - before}
    return tuple(
        one for one in answers if not any((one.file, key) in newly_set for key in one.georeference_overrides)
    )


def _georeference_options(uses: Iterable[dict[str, Any]]) -> set[tuple[str, str, object]]:
    """Return the path, key and value of every CRS or swap of x and y that is set on a file."""
    return {(use["path"], key, use[key]) for use in uses for key in GEOREFERENCE_KEYS if use.get(key)}


def draft_unit_kind(study: Study, draft: Draft) -> Literal["cells", "slope_units", "polygons"]:
    """Return the kind of mapping units that the study would have under the draft.

    It changes only when polygons are newly given, or when the file that the saved kind needs is taken away.
    """
    saved, paths = study.settings.units, {one.role: one.dataset for one in draft.files}
    before = saved.path and (draft.replaced.get(saved.path.path, saved.path.path), saved.path.layer)
    if "units" in paths and paths["units"] != before:
        return "polygons"
    if saved.kind == "slope_units" and "dem" not in paths:
        return "polygons" if "units" in paths else "cells"
    return "cells" if saved.kind == "polygons" and "units" not in paths else saved.kind


def _renamed_screening(
    screening: dict[str, ScreeningSettings], names: dict[str, str]
) -> dict[str, ScreeningSettings]:
    """Return the `[screening]` tables under the factors' new names.

    A renamed factor never inherits the table of another that had its new name before.
    """
    names = names | {f"{old}_spread": f"{new}_spread" for old, new in names.items()}
    return {
        names.get(name, name): table
        for name, table in screening.items()
        if name in names or name not in names.values()
    }
