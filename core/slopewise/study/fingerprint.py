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

# Every other key counts, so a new setting cannot be forgotten.
_NO_EFFECT_ON_SAMPLES = {"format", "name", "trigger", "credit", "models", "sampling", "zones", "exposure"}
_USED_BY_SCHEME = {"spatial": "folds", "random": "folds", "holdout": "test_share", "temporal": "date"}
NON_LEGACY_KEYS = "corrections", "answers"
_ORDER = "factor_order"


class Fingerprint(BaseModel):
    """`settings` has every value in force, and `contents` a digest of each file's data, by its key in the study file.

    Neither holds a path, nor anything that depends on the system or on the names in Slopewise's code.
    """

    settings: dict[str, JsonValue]
    contents: dict[str, str]

    @classmethod
    def from_settings(cls, settings: StudySettings, contents: Mapping[str, str]) -> "Fingerprint":
        return cls(settings=canonicalize_settings(_in_force(settings)), contents=dict(contents))

    @property
    def digest(self) -> str:
        """A name for the samples and folds that today's method makes of it."""
        return canonical_digest(versions.METHOD_VERSION, self.model_dump())

    def to_legacy(self) -> "Fingerprint":
        """Return it without the keys that 0.1.0 lacked. No value of those makes a run of 0.1.0 stale."""
        settings = {key: value for key, value in self.settings.items() if key not in NON_LEGACY_KEYS}
        return Fingerprint(settings=settings, contents=self.contents)

    def changes_since(self, earlier: "Fingerprint", file_names: Mapping[str, str]) -> list[str]:
        """Name each file and setting that differs, such as "the file dem.tif" or "seed (was 0, now 1)"."""
        now = self if "corrections" in earlier.settings else self.to_legacy()
        settings = dict(diff_settings(earlier.settings, now.settings))
        if len(settings) > 1:
            settings.pop(_ORDER, None)
        files = [
            f"the file {file_names[key]}"
            for key, content in self.contents.items()
            # Another band or CRS gives other data, and the setting says so better.
            if earlier.contents.get(key, content) != content
            and not any(setting == "crs" or setting.startswith(f"{key}.") for setting in settings)
        ]
        return [*dict.fromkeys(files), *(f"{key} ({change})" for key, change in settings.items())]


def _in_force(settings: StudySettings) -> dict[str, Any]:
    """The settings with defaults resolved, and without the keys that the chosen scheme or units ignore."""
    keys = settings.model_dump(mode="json", exclude=_NO_EFFECT_ON_SAMPLES)
    scales = {scale for name in settings.terrain_factors for scale in TERRAIN_FACTORS[name].setting_names}
    of_units = {
        "cells": {"kind"},
        "polygons": {"kind", "path"},
        "slope_units": keys["units"].keys() - {"path"},
    }
    used = {
        "terrain_scales": scales,
        "units": of_units[settings.units.kind],
        "validation": {_USED_BY_SCHEME.get(settings.scheme)},
    }
    for table, names in used.items():
        keys[table] = {name: value for name, value in keys[table].items() if name in names}
    keys["validation"]["scheme"] = settings.scheme
    keys["terrain"] = list(settings.terrain_factors)
    keys["switched_off"] = sorted(name for name, table in keys.pop("screening").items() if not table["use"])
    keys[_ORDER] = [factor.name for factor in settings.factors]
    keys["factors"] = {factor.pop("name"): factor | {"encoding": None} for factor in keys["factors"]}
    keys["answers"] = _answers_in_force(settings) or None
    return _as_read(keys, settings)


def _as_read(value: Any, settings: StudySettings) -> Any:
    """Give each file the options that answers set on it. Its layer is left to the digest of its data."""
    if not isinstance(value, dict):
        return value
    table = {name: _as_read(part, settings) for name, part in value.items()}
    if isinstance(path := table.get("path"), str):
        table |= {"layer": None, **settings.georeference_overrides(path)}
    return table


def _answers_in_force(settings: StudySettings) -> list[str]:
    """The other answers that change anything, each as a phrase that names its file by its key."""
    keys = {file.path: key for key, file in settings.files_by_key().items()}
    return sorted(
        " ".join(
            map(
                _shown,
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
    """One spelling of each value, with no path and no key that is unset."""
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


def diff_settings(then: Any, now: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """The dotted key of each setting that differs, and how it does."""
    if then == now:
        return
    if isinstance(then, dict) and isinstance(now, dict):
        # Other units or another scheme bring their own keys, which are no further news.
        choice = [name for name in ("kind", "scheme") if key != "factors" and then.get(name) != now.get(name)]
        for name in choice or then | now:
            yield from diff_settings(then.get(name), now.get(name), f"{key}.{name}" if key else name)
    elif isinstance(then, dict) or isinstance(now, dict):
        yield key, "added" if then is None else "removed"
    elif isinstance(then, list) and isinstance(now, list):
        moves = [f"with {item}" for item in now if item not in then]
        moves += [f"without {item}" for item in then if item not in now]
        yield key, f"now {', '.join(moves) or 'in another order'}"
    else:
        yield key, f"was {_shown(then)}, now {_shown(now)}"


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " or ".join(map(str, value))
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
