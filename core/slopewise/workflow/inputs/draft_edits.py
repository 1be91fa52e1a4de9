"""The edits that the Data page makes to a study's draft.

Each is applied under the study's lock to the draft as it is on disk, so that another tab's edits stay.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from slopewise.errors import InputError
from slopewise.geodata.discover.metadata import DatasetMetadata, DatasetRole
from slopewise.questions import Question
from slopewise.study.folder import Study
from slopewise.study.selection import merge_selection
from slopewise.study.settings.answers import Answer
from slopewise.study.settings.files import FactorKind, FactorSettings, FileOptions, FileSettings
from slopewise.study.settings.study import validate_settings
from slopewise.workflow.inputs.draft import Draft, FileAssignment, has_draft
from slopewise.workflow.inputs.editing import FileListing, editing_draft
from slopewise.workflow.inputs.factor_columns import factor_entries_for_columns, selected_factor_columns


def set_study_detail(study: Study, key: str, value: object) -> None:
    """Draft the study's name, trigger, credit, CRS or cell size. A value that could not be saved is refused now."""
    study.changed(**{key: value})
    with editing_draft(study) as draft:
        draft.about[key] = value


def answer_in_draft(study: Study, question: Question, answer: str) -> None:
    """Draft the answer to a question that checking the draft has raised."""
    with study.locked():
        if has_draft(study):  # or a second click would start a draft after the first had saved it
            with editing_draft(study) as draft:
                draft.set_answer(question, answer)


def remove_answer_from_draft(study: Study, answer: Answer) -> None:
    """Take back an answer that is not saved yet."""
    with editing_draft(study) as draft:
        draft.answers = [one for one in draft.answers if one != answer]


@dataclass(frozen=True)
class ListedFile:
    """The entry at `index` of a listing's draft, as a page showed it, with the edits that can be made to it.

    An edit finds the entry wherever it has moved since, and is refused if it is gone or has another role.
    """

    study: Study
    listing: FileListing
    index: int

    @property
    def file(self) -> FileAssignment:
        """The file's role and options when it was listed."""
        return self.listing.draft.files[self.index]

    @property
    def is_readable(self) -> bool:
        """Whether the file could be read when it was listed, and so has `metadata`."""
        return self.file.dataset in self.listing.metadata

    @property
    def metadata(self) -> DatasetMetadata:
        """What the file holds."""
        return self.listing.metadata[self.file.dataset]

    def set_role(self, role: DatasetRole) -> None:
        """Give the file another role."""
        with self._editing() as (draft, index):
            draft.set_role(index, role, self.study, self.listing.metadata.get(self.file.dataset))

    def set_option(self, key: str, value: Any) -> None:
        """Set one option, or unset it with None. A name or a CRS that could not be saved is refused now."""
        if key in ("name", "crs"):
            validate_settings(
                FactorSettings if key == "name" else FileOptions, {key: value}, self.file.file_name
            )
        with self._editing() as (draft, index):
            draft.files[index].options[key] = value

    def set_factor_kind(self, kind: FactorKind) -> None:
        """Set a factor's kind. An NDVI factor that still has its image's name is renamed to ndvi."""
        with self._editing() as (draft, index):
            options = draft.files[index].options
            is_name_free = all(use.get("name") != "ndvi" for use in draft.options_in_use())
            if kind == "ndvi" and is_name_free and options.get("name") == self.metadata.name:
                options["name"] = "ndvi"
            options["kind"] = kind

    def set_near_infrared(self, path: str, band: int) -> None:
        """Choose an NDVI factor's near-infrared band. A band of the same file shares that file's options."""
        shared = self.file.options_for(FileSettings) if path == self.file.options["path"] else {}
        self.set_option("nir", shared | {"path": path, "band": band})

    def set_kept_values(self, column: str, values: Sequence[str]) -> None:
        """Choose the values of the filter's column whose landslides are kept."""
        shown = list(map(str, self.file.options["where"][column]))
        with self._editing() as (draft, index):
            where = draft.files[index].options.get("where") or {}
            if column not in where:
                raise InputError(
                    f"The landslides are no longer filtered by {column}. Choose the filter again."
                )
            kept = merge_selection(list(map(str, where[column])), shown, values)
            draft.files[index].options["where"] = where | {column: kept}

    def factor_columns(self) -> tuple[list[str], list[str]]:
        """Return the columns of a table or of polygons that are factors, and those of them that hold classes."""
        return _split_columns(self._column_scales(self.listing.draft, self.file))

    def set_factor_columns(self, used: Sequence[str], categorical: Sequence[str]) -> None:
        """Choose the columns that are factors, and those of them that hold classes."""
        shown_used, shown_categorical = self.factor_columns()
        with self._editing() as (draft, index):
            file = draft.files[index]
            scales = self._column_scales(draft, file)
            now_used, now_categorical = _split_columns(scales)
            file.options["factors"] = factor_entries_for_columns(
                file,
                scales,
                merge_selection(now_used, shown_used, used),
                merge_selection(now_categorical, shown_categorical, categorical),
            )

    def add_factor(self) -> None:
        """Add one more factor from the same file, for another of its bands or columns."""
        with self._editing() as (draft, index):
            draft.add_factor_from(index, self.study, self.metadata)

    @contextmanager
    def _editing(self) -> Iterator[tuple[Draft, int]]:
        """Yield the draft as it is on disk, with the place that this entry has in it now."""
        with editing_draft(self.study) as draft:
            yield draft, draft.current_index(self.listing.draft, self.index)

    def _column_scales(self, draft: Draft, file: FileAssignment) -> dict[str, str | None]:
        try:
            return selected_factor_columns(self.study, draft, file)
        except InputError:
            return {}  # checking the draft will say what is wrong


def _split_columns(scales: dict[str, str | None]) -> tuple[list[str], list[str]]:
    return list(scales), [column for column, scale in scales.items() if scale == "categorical"]
