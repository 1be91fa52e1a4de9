"""Saving a user's edit of an experiment's request."""

from typing import Any

from slopewise.study.folder import Study
from slopewise.workflow.experiments.requests import ExperimentRequest, write_request
from slopewise.workflow.experiments.trials import plan_trials
from slopewise.workflow.experiments.values import resolve_values, settings_to_vary


def edit_request(study: Study, request: ExperimentRequest, **changes: Any) -> None:
    """Save the request with some fields changed. One that could not be run is refused, and not saved.

    Under *Any setting*, models that lack the setting move it to the first that they share, with new values.
    Models that share none are saved all the same, since that is the way from one such model to another.
    """
    edited = request.model_copy(update=changes)
    offered = settings_to_vary(study, edited) if request.name == "setting" else {edited.varied_setting: ""}
    if offered:
        setting = edited.varied_setting if edited.varied_setting in offered else next(iter(offered))
        if setting != request.varied_setting:
            edited = edited.model_copy(update={"setting": setting, "values": ()})
            edited.values = tuple(resolve_values(study, edited, edited.variation(study)))
        plan_trials(study, edited, study.experiments)
    write_request(study, edited)
