"""What a study's draft would change, in words."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from slopewise.study.folder import Study
from slopewise.study.settings.exposure import ExposureSettings
from slopewise.study.settings.files import FactorSettings, FileSettings, InventorySettings, unused_factor_keys
from slopewise.text import pluralize
from slopewise.workflow.inputs.draft import (
    EXPOSURE_ROLES,
    Draft,
    FileAssignment,
    draft_unit_kind,
    has_draft,
    read_draft,
)
from slopewise.workflow.inputs.replacements import pending_replacements, scenarios_by_path

_GENERAL_TITLES = {
    "name": "name",
    "trigger": "trigger",
    "credit": "credit",
    "crs": "coordinate system",
    "cell_size": "cell size",
}
_DEFAULTS = {
    key: field.get_default(call_default_factory=True)
    for kind in (FactorSettings, InventorySettings, ExposureSettings)
    for key, field in kind.model_fields.items()
}


def unsaved_changes(study: Study) -> list[str]:
    """Describe each difference between the draft and the saved study in a sentence."""
    if not has_draft(study):
        return []
    draft = read_draft(study)
    changes = [
        f"A new {PurePosixPath(path).name} may replace the one in use."
        for path in pending_replacements(study, draft)
    ]
    changes += _file_changes(study, draft)
    if (kind := draft_unit_kind(study, draft)) != study.settings.units.kind:
        changes.append(f"The mapping units become {'grid cells' if kind == 'cells' else 'your polygons'}.")
    if draft.answers:
        changes.append(f"The study gains {pluralize(len(draft.answers), 'answer')}.")
    changed = [
        title for key, title in _GENERAL_TITLES.items() if draft.about.get(key) != draft.base.about.get(key)
    ]
    return changes + [f"The study's {title} changes." for title in changed]


def _file_changes(study: Study, draft: Draft) -> list[str]:
    """Describe each file that the draft adds, removes, replaces or uses differently."""
    before = _uses_by_path(draft.base.files, scenarios_by_path(study))
    after = _uses_by_path(draft.files, scenarios_by_path(study, draft))
    replaced = {
        old: new for old, new in draft.replaced.items() if old in before.keys() - after and new in after
    }
    names, changes = Counter(PurePosixPath(path).name for path in before | after), []
    for path in before | after:
        name = path if names[PurePosixPath(path).name] > 1 else PurePosixPath(path).name
        if path in replaced:
            changes.append(f"{name} is replaced by {replaced[path]}.")
        elif path not in after:
            changes.append(f"{name} is no longer used.")
        elif path not in before:
            changes += [] if path in replaced.values() else [f"{name} is added."]
        elif before[path] != after[path]:
            changes.append(f"The role or the settings of {name} change.")
    return changes


def _uses_by_path(
    files: Sequence[FileAssignment], scenarios: dict[str, list[str]]
) -> dict[str, Counter[str]]:
    """Return the uses of each file, in a form that compares equal whenever they would be saved alike."""
    uses = {path: Counter(names) for path, names in scenarios.items()}
    for one in files:
        if one.role != "unused":
            uses.setdefault(one.dataset[0], Counter())[
                repr((one.role, sorted(_saved_options(one).items())))
            ] += 1
        if one.role == "factor" and (nir := _saved_options(one).get("nir")):
            uses.setdefault(nir["path"], Counter())["nir"] += 1
    return uses


def _saved_options(one: FileAssignment) -> dict[str, Any]:
    """Return the options that count in the file's role and differ from their defaults."""
    fields = InventorySettings.model_fields if one.role.endswith("inventory") else FileSettings.model_fields
    others = {"table": ("label", "factors"), "units": ("factors",)} | EXPOSURE_ROLES
    keys = {*fields, *others.get(one.role, ())}
    if one.role == "factor":
        keys = FactorSettings.model_fields.keys() - unused_factor_keys(one.options.get("kind"))
    return {key: one.options[key] for key in keys if one.options.get(key) not in (None, _DEFAULTS.get(key))}
