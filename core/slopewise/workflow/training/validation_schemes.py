"""Choosing how a study is validated."""

from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.sampling.settings import ValidationScheme
from slopewise.study.folder import Study
from slopewise.workflow.prepare.prepared import Prepared

_EARLIER_SHARE = 0.7


def available_schemes(study: Study) -> list[ValidationScheme]:
    """List the validation schemes that the study's files allow."""
    settings, schemes = study.settings, list[ValidationScheme](["spatial", "random", "holdout"])
    if settings.inventory and settings.inventory.date:
        schemes.append("temporal")
    if settings.test_inventory:
        schemes.append("test_inventory")
    return schemes


def with_validation(study: Study, prepared: Prepared, **changes: Any) -> Study:
    """Return the study with its `[validation]` changed.

    A temporal split that has no date gets the one that comes nearest to leaving 70% of the landslides for
    training.
    """
    validation = replace(study.settings.validation, **changes)
    if validation.scheme == "temporal" and validation.date is None:
        assert prepared.layers is not None and prepared.layers.inventory.dates is not None
        dates = prepared.layers.inventory.dates
        days, counts = np.unique(dates[~np.isnat(dates)], return_counts=True)
        if len(days) < 2:
            raise InputError(
                "Temporal validation needs landslides of two dates or more. Choose another kind of "
                "validation."
            )
        nearest = np.abs(counts.cumsum()[:-1] / counts.sum() - _EARLIER_SHARE).argmin()
        validation = replace(validation, date=days[nearest + 1].item())
    return study.changed(validation=validation)
