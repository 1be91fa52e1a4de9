"""A study on disk: its settings, and the way from them to its files."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock

from slopewise.errors import InputError
from slopewise.geodata.source import Source
from slopewise.questions import Question, format_answer_toml
from slopewise.screening.settings import ScreeningSettings
from slopewise.storage.atomic import write_bytes_atomic
from slopewise.storage.cache import Cache
from slopewise.storage.digests import digest
from slopewise.storage.scratch import translate_disk_full
from slopewise.study.fingerprint import Fingerprint
from slopewise.study.settings.answers import FACTOR_EXCLUDING_ANSWERS, Answer, merge_answer
from slopewise.study.settings.faults import SettingsFileError
from slopewise.study.settings.files import FactorSettings, FileOptions, FileSettings
from slopewise.study.settings.study import SettingsT, StudySettings, validate_settings

STUDY_FILE = "study.toml"
RESULTS_DIR = "results"

_LOCK = ".lock"


@dataclass(frozen=True)
class Study:
    path: Path
    settings: StudySettings
    cache: Cache = field(default_factory=Cache.for_user)
    results_override: Path | None = None  # where `slopewise run --out` put the runs
    read_only: bool = False  # a published study, as a visitor sees it
    factors_in_use: frozenset[str] | None = (
        None  # those of a stored run, in place of the `[screening]` switches
    )

    @classmethod
    def open(cls, path: Path | str) -> "Study":
        """Read a study from its TOML file or its folder."""
        path = Path(path).absolute()
        path = path / STUDY_FILE if path.is_dir() else path
        return cls(path, read_settings(StudySettings, path))

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def results(self) -> Path:
        return self.results_override or self.folder / RESULTS_DIR

    @property
    def experiments(self) -> Path:
        return self.results / ".experiments"

    def changed(self, **changes: Any) -> "Study":
        """The study with some top-level settings replaced and all checked again. Nothing is saved."""
        return replace(
            self, settings=validate_settings(StudySettings, dict(self.settings) | changes, self.path.name)
        )

    def with_screening(self, names: Iterable[str], **changes: Any) -> "Study":
        """The study with the `[screening]` tables of some factors changed.

        Switching a factor on takes back an answer that left it out.
        """
        tables, names = self.settings.screening, list(names)
        tables = tables | {name: replace(tables.get(name, ScreeningSettings()), **changes) for name in names}
        switched_on = names if changes.get("use") else []
        return self.changed(
            screening={name: table for name, table in tables.items() if table != ScreeningSettings()},
            answers=[
                one
                for one in self.settings.answers
                if one.answer not in FACTOR_EXCLUDING_ANSWERS or one.about not in switched_on
            ],
        )

    def with_answer(self, question: Question, answer: str) -> "Study":
        """The study with one of a question's answers given. Nothing is saved."""
        given = validate_settings(Answer, question.answer_entry(answer), self.path.name)
        return self.changed(answers=merge_answer(self.settings.answers, given))

    def without_answer(self, answer: Answer) -> "Study":
        """The study with an answer taken back, so that its question is asked again. Nothing is saved."""
        return self.changed(answers=[one for one in self.settings.answers if one != answer])

    def with_training_settings(self, other: StudySettings) -> "Study":
        """The study with the sampling, screening and encodings of settings that have the same basis."""
        encodings = {factor.name: factor.encoding for factor in other.factors}
        factors = [
            one.model_copy(update={"encoding": encodings.get(one.name)}) for one in self.settings.factors
        ]
        return self.changed(sampling=other.sampling, screening=other.screening, factors=factors)

    def require_writable(self, out: Path | None = None) -> None:
        """A read-only study may still be run into an `out` folder that lies elsewhere."""
        if self.read_only and (out or self.folder).resolve().is_relative_to(self.folder.resolve()):
            raise InputError("This study is read-only. Make a copy of it to change it.")

    @contextmanager
    def locked(self, out: Path | None = None) -> Iterator[None]:
        """The sole right to write to the study's folder, or else to the folder of results `out`.

        A thread may take it again. The system frees it if the process is killed. Reading never needs it.
        """
        self.require_writable(out)
        folder = (out or self.folder).resolve()
        if folder.name == RESULTS_DIR and (folder.parent / STUDY_FILE).is_file():
            folder = folder.parent
        with (
            translate_disk_full(folder),
            FileLock(folder / _LOCK, is_singleton=True).acquire(poll_interval=0.01),
        ):
            yield

    def reload(self) -> "Study":
        """The study as it is on disk now."""
        return replace(self, settings=Study.open(self.path).settings)

    def update(self, edit: Callable[["Study"], "Study"]) -> "Study":
        """Save an edit of the study as it is on disk now. Nobody else writes meanwhile."""
        with self.locked():
            edited = edit(self.reload())
            edited.save()
        return edited

    def save(self) -> None:
        """Overwrite the study file. To change a study that others may have open, use `update`."""
        with self.locked():
            write_settings(self.path, self.settings.to_toml_dict())

    def source(self, file: FileSettings | FactorSettings) -> Source:
        assert file.path is not None
        options = {name: getattr(file, name) for name in FileOptions.model_fields}
        if file is self.settings.table:
            options |= self.settings.model_dump(include={"x", "y"}, exclude_none=True)
        options |= self.settings.georeference_overrides(file.path)
        written = file.path if file.path in self.settings.paths() else None
        return Source(self.folder / file.path, assumed_crs=self.settings.crs, study_path=written, **options)

    def files(self) -> list[FileSettings | FactorSettings]:
        """Every file in use, starting with the one that sets the grid if there is a DEM or a table."""
        return list(self.settings.files_by_key().values())

    def fingerprint(self) -> Fingerprint:
        """Record the settings and the data that decide the samples and folds."""
        from slopewise.geodata.read.content_digest import content_digest

        files = self.settings.files_by_key()
        contents = {key: content_digest(self.source(file), self.cache) for key, file in files.items()}
        return Fingerprint.from_settings(self.settings, contents)

    def changes_since(self, earlier: Fingerprint) -> list[str]:
        """Name the files and settings that differ from those of a stored fingerprint."""
        names = {
            key: self.source(file).name + (f" (layer {file.layer})" if file.layer else "")
            for key, file in self.settings.files_by_key().items()
        }
        return self.fingerprint().changes_since(earlier, names)

    def fingerprint_digest(self) -> str:
        """A name for the samples and folds: the digest of the fingerprint and of the method's version."""
        return self.fingerprint().digest

    def resolved_settings(self) -> dict[str, Any]:
        """The settings with every default written out and absolute paths, so that they open from anywhere."""
        spelt_out = self.settings.model_copy(update={"terrain": self.settings.terrain_factors})
        return spelt_out.to_dict(lambda path: str(self.folder / path))


def read_settings(kind: type[SettingsT], path: Path) -> SettingsT:
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsFileError(
            f"{path} cannot be opened: {error.strerror}. Give a study file or its folder."
        ) from None
    except ValueError as error:
        raise SettingsFileError(
            f"{path.name} is not TOML in UTF-8: {error}. Text needs straight quotes, and a path with "
            "backslashes single ones. Correct it and try again."
        ) from None
    try:
        return validate_settings(kind, written, path.name)
    except InputError as error:
        raise SettingsFileError(str(error)) from None


def write_settings(path: Path, written: dict[str, Any]) -> None:
    write_bytes_atomic(path, format_settings_toml(written).encode())


def format_settings_toml(written: dict[str, Any]) -> str:
    """Write settings as TOML, with the answers last and in a form that more can be added to."""
    others = {key: value for key, value in written.items() if key != "answers"}
    return "\n".join([tomli_w.dumps(others), *map(format_answer_toml, written.get("answers", ()))])


def safe_file_name(text: str) -> str:
    """A user's name as one harmless file name. Names that had to change get a tag, which keeps them apart.

    >>> safe_file_name("mlp-bbo"), safe_file_name("../a")[:5]
    ('mlp-bbo', '___a-')
    """
    safe = re.sub(r"[^\w .()-]|^[. ]+|[. ]+$", lambda match: "_" * len(match[0]), text)
    safe = re.sub(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))", "_", safe)  # devices on Windows
    return safe if safe == text and len(text.encode()) <= 200 else f"{safe[:40]}-{digest(text)[:6]}"
