"""The `Study`, which joins a study's settings to its folder, and the reading and writing of settings as TOML."""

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
    """A landslide study: the settings of one study file, and the folder that holds its data and results.

    A study is immutable. `changed` and the `with_...` methods return a new one, and only `save` and `update` write
    to disk. Open one with `Study.open`, and pass it to `run_study` or to any other step.

    Attributes
    ----------
    path : Path
        The study file, usually ``study.toml``. The paths in the settings are relative to its folder.
    settings : StudySettings
        The validated content of that file.
    cache : Cache
        Where aligned layers and other intermediate results are kept. It is the user's cache by default.
    results_override : Path, optional
        A folder of runs to use in place of ``results/``, such as one that ``slopewise run --out`` wrote.
    read_only : bool
        Whether every write is refused, as it is for a visitor who opens a published study.
    factors_in_use : frozenset of str, optional
        The factors of a stored run, which take the place of the ``use`` switches under ``[screening]``.
    stored_threshold_m2 : float, optional
        The threshold at which a stored run's slope units were cut, which takes the place of the automatic scale.

    Examples
    --------
    >>> import slopewise
    >>> study = slopewise.Study.open(slopewise.write_example("valley", "valley"))  # doctest: +SKIP
    >>> study.changed(seed=1).settings.seed  # doctest: +SKIP
    1
    """

    path: Path
    settings: StudySettings
    cache: Cache = field(default_factory=Cache.for_user)
    results_override: Path | None = None
    read_only: bool = False
    factors_in_use: frozenset[str] | None = None
    stored_threshold_m2: float | None = None

    @classmethod
    def open(cls, path: Path | str) -> "Study":
        """Read a study from disk. Its settings are checked, but its data files are not read yet.

        Parameters
        ----------
        path : Path or str
            A study file, or a folder that holds ``study.toml``.

        Returns
        -------
        Study

        Raises
        ------
        InputError
            If the file cannot be read, or a setting in it is unknown or invalid.
        """
        path = Path(path).absolute()
        path = path / STUDY_FILE if path.is_dir() else path
        return cls(path, read_settings(StudySettings, path))

    @property
    def folder(self) -> Path:
        """The folder that holds the study file."""
        return self.path.parent

    @property
    def results(self) -> Path:
        """The folder that holds the runs, one subfolder each."""
        return self.results_override or self.folder / RESULTS_DIR

    @property
    def experiments(self) -> Path:
        """The hidden folder that holds the trials and tables of experiments."""
        return self.results / ".experiments"

    def changed(self, **changes: Any) -> "Study":
        """Return a copy with some top-level settings replaced. Nothing is saved.

        Parameters
        ----------
        **changes
            Top-level keys of the study file. A table is given as a dict, and replaces the whole of that table.

        Returns
        -------
        Study

        Raises
        ------
        InputError
            If the resulting settings are invalid.

        Examples
        --------
        >>> on_units = study.changed(units={"kind": "slope_units", "count": 3000})  # doctest: +SKIP
        """
        return replace(
            self, settings=validate_settings(StudySettings, dict(self.settings) | changes, self.path.name)
        )

    def with_screening(self, names: Iterable[str], **changes: Any) -> "Study":
        """Return a copy with the `[screening]` tables of some factors changed.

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
        """Return a copy in which a question about the data is answered. Nothing is saved.

        Parameters
        ----------
        question : Question
            The question, as `QuestionError.question` holds it.
        answer : str
            One of the answers that the error's message lists, such as ``"keep"``.

        Returns
        -------
        Study
        """
        given = validate_settings(Answer, question.answer_entry(answer), self.path.name)
        return self.changed(answers=merge_answer(self.settings.answers, given))

    def without_answer(self, answer: Answer) -> "Study":
        """Return a copy with an answer taken back, so that its question is asked again. Nothing is saved."""
        return self.changed(answers=[one for one in self.settings.answers if one != answer])

    def with_training_settings(self, other: StudySettings) -> "Study":
        """Return a copy with the sampling, screening and encodings of other settings of the same fingerprint."""
        encodings = {factor.name: factor.encoding for factor in other.factors}
        factors = [
            one.model_copy(update={"encoding": encodings.get(one.name)}) for one in self.settings.factors
        ]
        return self.changed(sampling=other.sampling, screening=other.screening, factors=factors)

    def require_writable(self, out: Path | None = None) -> None:
        """Refuse to write inside a read-only study. Writing to a folder `out` that lies elsewhere is allowed."""
        if self.read_only and (out or self.folder).resolve().is_relative_to(self.folder.resolve()):
            raise InputError("This study is read-only. Make a copy of it to change it.")

    @contextmanager
    def locked(self, out: Path | None = None) -> Iterator[None]:
        """Hold the exclusive lock on writing to the study's folder, or to the results folder `out` if it is given.

        The lock is reentrant within a thread, and the system frees it if the process is killed. Reading never
        needs it.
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
        """Return the study with the settings that are on disk now."""
        return replace(self, settings=Study.open(self.path).settings)

    def update(self, edit: Callable[["Study"], "Study"]) -> "Study":
        """Apply an edit to the study as it is on disk now, and save it, all under the study's lock.

        Unlike `save`, this keeps what others have saved since the study was opened.

        Parameters
        ----------
        edit : callable
            Takes the study as it is on disk, and returns the edited study.

        Returns
        -------
        Study
            The study as it was saved.

        Raises
        ------
        InputError
            If the study is read-only, or the edited settings are invalid.

        Examples
        --------
        >>> study = study.update(lambda now: now.changed(seed=1))  # doctest: +SKIP
        """
        with self.locked():
            edited = edit(self.reload())
            edited.save()
        return edited

    def save(self) -> None:
        """Overwrite the study file. To change a study that others may have open, use `update`."""
        with self.locked():
            write_settings(self.path, self.settings.to_toml_dict())

    def source(self, file: FileSettings | FactorSettings) -> Source:
        """Return the `Source` from which one of the study's files is read, with all the options that apply to it."""
        assert file.path is not None
        options = {name: getattr(file, name) for name in FileOptions.model_fields}
        if file is self.settings.table:
            options |= self.settings.model_dump(include={"x", "y"}, exclude_none=True)
        options |= self.settings.georeference_overrides(file.path)
        written = file.path if file.path in self.settings.paths() else None
        return Source(self.folder / file.path, assumed_crs=self.settings.crs, study_path=written, **options)

    def files(self) -> list[FileSettings | FactorSettings]:
        """List every file in use, starting with the one that sets the grid if there is a DEM or a table."""
        return list(self.settings.files_by_key().values())

    def fingerprint(self) -> Fingerprint:
        """Record the settings and the data that decide the samples and folds."""
        # This loads GDAL and pandas, which opening a study and editing its settings do not need.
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
        """Return the hash that identifies the samples and folds, from the fingerprint and the method's version."""
        return self.fingerprint().digest

    def resolved_settings(self) -> dict[str, Any]:
        """Return the settings with every default written out and every path absolute, so that they open anywhere."""
        explicit = self.settings.model_copy(update={"terrain": self.settings.terrain_factors})
        return explicit.to_dict(lambda path: str(self.folder / path))


def read_settings(kind: type[SettingsT], path: Path) -> SettingsT:
    """Read a TOML file, and validate it as settings of the class `kind`."""
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsFileError(
            f"{path} cannot be opened: {error.strerror}. Give a study file or its folder."
        ) from None
    except ValueError as error:
        raise SettingsFileError(
            f"{path.name} is not TOML in UTF-8: {error}. Put text in straight quotes, and a path that has "
            "backslashes in single quotes. Correct the file and try again."
        ) from None
    try:
        return validate_settings(kind, written, path.name)
    except InputError as error:
        raise SettingsFileError(str(error)) from None


def write_settings(path: Path, written: dict[str, Any]) -> None:
    """Write settings to a TOML file atomically."""
    write_bytes_atomic(path, format_settings_toml(written).encode())


def format_settings_toml(written: dict[str, Any]) -> str:
    """Format settings as TOML. The answers come last, as `[[answers]]` entries that a user can append to."""
    others = {key: value for key, value in written.items() if key != "answers"}
    return "\n".join([tomli_w.dumps(others), *map(format_answer_toml, written.get("answers", ()))])


def safe_file_name(text: str) -> str:
    """Turn a user's name into a safe file name. One that had to change gets a hash, which keeps it distinct.

    >>> safe_file_name("mlp-bbo"), safe_file_name("../a")[:5]
    ('mlp-bbo', '___a-')
    """
    safe = re.sub(r"[^\w .()-]|^[. ]+|[. ]+$", lambda match: "_" * len(match[0]), text)
    safe = re.sub(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))", "_", safe)  # devices on Windows
    return safe if safe == text and len(text.encode()) <= 200 else f"{safe[:40]}-{digest(text)[:6]}"
