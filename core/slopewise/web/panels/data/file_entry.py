"""Asking for, and saving, one option of a file on the Data page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from slopewise.geodata.discover.metadata import DatasetMetadata
from slopewise.study.folder import Study
from slopewise.study.settings.exposure import ExposureSettings
from slopewise.study.settings.files import FactorSettings, InventorySettings
from slopewise.web.widgets.forms import show_bound_widget
from slopewise.workflow.inputs.draft import Draft, FileAssignment
from slopewise.workflow.inputs.editing import FileListing, editing_draft

_FIELDS = FactorSettings.model_fields | InventorySettings.model_fields | ExposureSettings.model_fields


@dataclass(frozen=True)
class FileRow:
    """The entry at `index` of the listing's draft, as the page showed it."""

    study: Study
    listing: FileListing
    index: int
    metadata: DatasetMetadata

    @property
    def file(self) -> FileAssignment:
        return self.listing.draft.files[self.index]

    def edit(self, change: Callable[[FileAssignment, Draft], dict[str, Any]]) -> None:
        """Save the options that `change` makes of this row's entry and its draft, as they are on disk."""
        with editing_draft(self.study) as draft:
            file = draft.files[draft.current_index(self.listing.draft, self.index)]
            file.options |= change(file, draft)

    def save(self, **options: Any) -> None:
        self.edit(lambda file, draft: options)

    def show_option(
        self, widget: Callable[..., Any], option: str, label: str, unset: Any = None, **options: Any
    ) -> Any:
        value, about = self.file.options.get(option), _FIELDS.get(option)
        if value is None or ("options" in options and value not in options["options"]):
            value = unset

        def save(new: Any) -> None:
            self.save(**{option: None if new == "" else new})

        return show_bound_widget(
            widget,
            label,
            value,
            save,
            f"file/{self.index}/{option}",
            help=about and about.description,
            **options,
        )

    def show_column_option(self, option: str, label: str) -> Any:
        return self.show_option(
            st.selectbox, option, label, options=self.metadata.columns, index=None, placeholder="None"
        )
