"""Asking for, and saving, one option of a file on the Data page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from slopewise.geodata.facts import FileFacts
from slopewise.study.exposure import ExposureSettings
from slopewise.study.files import FactorSettings, InventorySettings
from slopewise.study.folder import Study
from slopewise.web.forms import bound
from slopewise.workflow.draft import Assignment, Draft
from slopewise.workflow.intake import Listing, editing_draft

_FIELDS = FactorSettings.model_fields | InventorySettings.model_fields | ExposureSettings.model_fields


@dataclass(frozen=True)
class Row:
    """The entry at `index` of the listing's draft, as the page showed it."""

    study: Study
    listing: Listing
    index: int
    facts: FileFacts

    @property
    def file(self) -> Assignment:
        return self.listing.draft.files[self.index]

    def edit(self, change: Callable[[Assignment, Draft], dict[str, Any]]) -> None:
        """Save the options that `change` makes of this row's entry and its draft, as they are on disk."""
        with editing_draft(self.study) as draft:
            file = draft.files[draft.place_of(self.listing.draft, self.index)]
            file.options |= change(file, draft)

    def save(self, **options: Any) -> None:
        self.edit(lambda file, draft: options)

    def ask(
        self, widget: Callable[..., Any], option: str, label: str, unset: Any = None, **options: Any
    ) -> Any:
        value, about = self.file.options.get(option), _FIELDS.get(option)
        if value is None or ("options" in options and value not in options["options"]):
            value = unset

        def save(new: Any) -> None:
            self.save(**{option: None if new == "" else new})

        return bound(
            widget,
            label,
            value,
            save,
            f"file/{self.index}/{option}",
            help=about and about.description,
            **options,
        )

    def ask_column(self, option: str, label: str) -> Any:
        return self.ask(
            st.selectbox, option, label, options=self.facts.columns, index=None, placeholder="None"
        )
