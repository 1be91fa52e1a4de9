"""The factors that a model takes."""

from slopewise.workflow.preparation import Prepared


def inputs_for(prepared: Prepared, model: str) -> Prepared:
    return prepared
