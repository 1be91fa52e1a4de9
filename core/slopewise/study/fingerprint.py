"""The settings and the data that decide a study's samples and folds, in a form that can be stored and compared."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, JsonValue

from slopewise import versions
from slopewise.questions import GeoreferenceError
from slopewise.storage.digests import canonical_digest
from slopewise.study.settings.answers import KEEP
from slopewise.study.settings.study import StudySettings
from slopewise.terrain.registry import TERRAIN_FACTORS

# Every key that is not listed here enters the fingerprint, so a new setting cannot be forgotten.
_NO_EFFECT_ON_SAMPLES = {"format", "name", "trigger", "credit", "models", "sampling", "zones", "exposure"}
_USED_BY_SCHEME = {"spatial": "folds", "random": "folds", "holdout": "test_share", "temporal": "date"}
NON_LEGACY_KEYS = "corrections", "answers"
_ORDER = "factor_order"
_SCALE_VERSION = "automatic_scale_version"


class Fingerprint(BaseModel):
    """The settings and the data that decide a study's samples and folds.

    `settings` has every effective value, and `contents` a digest of each file's data, by the file's key in the
    study file. Neither holds a path, nor anything that depends on the system or on the names in Slopewise's
    code.
    """

    settings: dict[str, JsonValue]
    contents: dict[str, str]

    @classmethod
    def from_settings(cls, settings: StudySettings, contents: Mapping[str, str]) -> "Fingerprint":
        """Build the fingerprint of a study's settings and of the digests of its files."""
        return cls(settings=canonicalize_settings(_effective_settings(settings)), contents=dict(contents))

    @property
    def digest(self) -> str:
        """A hash of the fingerprint and of the method's version, which identifies the samples and folds."""
        return canonical_digest(versions.METHOD_VERSION, self.model_dump())

    @property
    def has_earlier_scale(self) -> bool:
        """Whether it is of slope units whose size an earlier version of the automatic scale chose."""
        units = self.settings.get("units")
        return (
            isinstance(units, dict)
            and units.get("kind") == "slope_units"
            and not units.keys() & {"threshold_m2", "count"}
            and self.settings.get(_SCALE_VERSION) != versions.AUTOMATIC_SCALE_VERSION
        )

    def to_legacy(self) -> "Fingerprint":
        """Return the fingerprint without the keys that 0.1.0 lacked, since none of them makes a run of 0.1.0 stale."""
        settings = {
            key: value
            for key, value in self.settings.items()
            if key not in (*NON_LEGACY_KEYS, _SCALE_VERSION)
        }
        return Fingerprint(settings=settings, contents=self.contents)

    def changes_since(self, earlier: "Fingerprint", file_names: Mapping[str, str]) -> list[str]:
        """Name each file and setting that differs, such as "the file dem.tif" or "seed (was 0, now 1)"."""
        now = self if "corrections" in earlier.settings else self.to_legacy()
        settings = dict(diff_settings(earlier.settings, now.settings))
        settings.pop(_SCALE_VERSION, None)  # nothing that the user changed; see `has_earlier_scale`
        if len(settings) > 1:
            settings.pop(_ORDER, None)
        files = [
            f"the file {file_names[key]}"
            for key, content in self.contents.items()
            # Another band or CRS also changes the digest. Then only the setting is named, which says more.
            if earlier.contents.get(key, content) != content
            and not any(setting == "crs" or setting.startswith(f"{key}.") for setting in settings)
        ]
        return [*dict.fromkeys(files), *(f"{key} ({change})" for key, change in settings.items())]


def _effective_settings(settings: StudySettings) -> dict[str, Any]:
    """Return the settings with defaults resolved, and without the keys that the chosen scheme or units ignore."""
    keys = settings.model_dump(mode="json", exclude=_NO_EFFECT_ON_SAMPLES)
    scales = {scale for name in settings.terrain_factors for scale in TERRAIN_FACTORS[name].setting_names}
    keys_by_unit_kind = {
        "cells": {"kind"},
        "polygons": {"kind", "path"},
        "slope_units": keys["units"].keys() - {"path"},
    }
    used = {
        "terrain_scales": scales,
        "units": keys_by_unit_kind[settings.units.kind],
        "validation": {_USED_BY_SCHEME.get(settings.scheme)},
    }
    for table, names in used.items():
        keys[table] = {name: value for name, value in keys[table].items() if name in names}
    keys["validation"]["scheme"] = settings.scheme
    keys["terrain"] = list(settings.terrain_factors)
    keys["switched_off"] = sorted(name for name, table in keys.pop("screening").items() if not table["use"])
    keys[_ORDER] = [factor.name for factor in settings.factors]
    keys["factors"] = {factor.pop("name"): factor | {"encoding": None} for factor in keys["factors"]}
    keys[_SCALE_VERSION] = versions.AUTOMATIC_SCALE_VERSION if settings.units.has_automatic_scale else None
    keys["answers"] = _effective_answers(settings) or None
    return _with_file_overrides(keys, settings)


def _with_file_overrides(value: Any, settings: StudySettings) -> Any:
    """Give each file the options that answers set on it. Its layer is dropped, as the digest of its data covers it."""
    if not isinstance(value, dict):
        return value
    table = {name: _with_file_overrides(part, settings) for name, part in value.items()}
    if isinstance(path := table.get("path"), str):
        table |= {"layer": None, **settings.georeference_overrides(path)}
    return table


def _effective_answers(settings: StudySettings) -> list[str]:
    """List the answers that change the samples, each as a phrase that names its file by its key.

    Answers about a file's georeferencing are left out, since they count as options of that file.
    """
    keys = {file.path: key for key, file in settings.files_by_key().items()}
    return sorted(
        " ".join(
            map(
                _format_value,
                [
                    one.about or keys.get(one.file),
                    one.answer,
                    *(one.values or ()),
                    *([] if one.within is None else [one.within]),
                ],
            )
        )
        for one in settings.answers
        if one.answer not in (KEEP, GeoreferenceError.ANSWER) and (one.file is None or one.file in keys)
    )


def canonicalize_settings(value: Any, key: str = "") -> Any:
    """Give each value one spelling, and drop paths and unset keys, so that equal settings compare equal."""
    if isinstance(value, dict):
        if key == "where":
            return {
                column: sorted(map(canonicalize_settings, kept), key=str) for column, kept in value.items()
            }
        return {
            name: canonicalize_settings(part, "" if key == "factors" else name)
            for name, part in value.items()
            if part is not None and not (name == "path" and isinstance(part, str))
        }
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.upper() if key == "crs" else value


def diff_settings(before: Any, after: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key of each setting that differs, with a phrase such as "was 0, now 1"."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        # If the kind of units or the scheme has changed, only that is named, and not the keys that come with it.
        choice = [
            name for name in ("kind", "scheme") if key != "factors" and before.get(name) != after.get(name)
        ]
        for name in choice or before | after:
            yield from diff_settings(before.get(name), after.get(name), f"{key}.{name}" if key else name)
    elif isinstance(before, dict) or isinstance(after, dict):
        yield key, "added" if before is None else "removed"
    elif isinstance(before, list) and isinstance(after, list):
        differences = [f"with {item}" for item in after if item not in before]
        differences += [f"without {item}" for item in before if item not in after]
        yield key, f"now {', '.join(differences) or 'in another order'}"
    else:
        yield key, f"was {_format_value(before)}, now {_format_value(after)}"


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return " or ".join(map(str, value))
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
