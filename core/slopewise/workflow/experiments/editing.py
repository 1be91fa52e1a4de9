"""Saving a user's edit of an experiment's request."""

from typing import Any

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.selection import merge_selection
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request, write_request
from slopewise.workflow.experiments.trials import plan_trials
from slopewise.workflow.experiments.values import parse_values, resolve_values, settings_to_vary


def set_request_field(study: Study, shown: ExperimentRequest, field: str, value: Any) -> None:
    """Save one field of an experiment's request, and keep what another tab has saved meanwhile.

    `shown` is the request as the user saw it. `values` is given as the text that was typed.
    """
    with study.locked():
        study, request = study.reload(), read_last_request(study, shown.name)
        if field == "values":
            if request.varied_setting != shown.varied_setting:
                raise InputError(
                    "The values were not saved, because the experiment now varies another setting. "
                    "Check the setting, and type its values again."
                )
            value = parse_values(value, study, request)
        if field == "models":
            value = tuple(merge_selection(request.used_models, shown.used_models, value))
        edit_request(study, request, **{field: value})


def edit_request(study: Study, request: ExperimentRequest, **changes: Any) -> None:
    """Save the request with some fields changed. One that could not be run is refused, and not saved.

    Under *Any setting*, models that lack the setting move it to the first that they share, with new values.
    Models that share none are saved all the same, since that is the way from one such model to another.
    """
    edited = request.model_copy(update=changes)
    available = settings_to_vary(study, edited) if request.name == "setting" else {edited.varied_setting: ""}
    if available:
        setting = edited.varied_setting if edited.varied_setting in available else next(iter(available))
        if setting != request.varied_setting:
            edited = edited.model_copy(update={"setting": setting, "values": ()})
            edited.values = tuple(resolve_values(study, edited, edited.variation(study)))
        plan_trials(study, edited, study.experiments)
    write_request(study, edited)
