"""The question whether the searched area is as it was inferred.

Training does not wait for this answer, since the inferred ground is a sound default. The Data page asks for it.
"""

from slopewise.questions import AnswerOption, Question
from slopewise.study.settings.answers import ALL_SEARCHED, KEEP
from slopewise.study.settings.study import StudySettings
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.searched_ground import NO_MAPPED_AREA_WARNING, inferred_area_warning
from slopewise.workflow.questions.kind import QuestionKind


def searched_area_question(settings: StudySettings, prepared: Prepared) -> Question | None:
    """Return the question for a study that has no mapped area, until it is answered."""
    layers, inventory = prepared.layers, settings.inventory
    if not (layers and inventory) or (layers.searched_area and not layers.training.is_area_inferred):
        return None
    everywhere = AnswerOption(ALL_SEARCHED, "All of it was searched")
    if layers.searched_area and layers.land_mask:
        observation = inferred_area_warning(layers.searched_area, layers.land_mask)
        prompt = (
            "The ground that seems to have been searched is green on the map. The rest is similar, yet has no "
            "landslides. Is the outline right?"
        )
        choices = [AnswerOption(KEEP, "Accept the outline"), everywhere]
    else:
        observation, prompt, choices = NO_MAPPED_AREA_WARNING, "Was all of it searched?", [everywhere]
    question = Question(KIND.name, observation, prompt, choices, file=inventory.path)
    # An outline that was accepted says nothing once a change of the study has taken it away.
    options = {choice.answer for choice in choices}
    is_settled = any(one.resolves(question) and one.answer in options for one in settings.answers)
    return None if is_settled else question


KIND = QuestionKind(
    "searched_ground",
    lambda prepared: (),
    {
        KEEP: "The outline of the searched ground, as inferred from {file}, is accepted.",
        ALL_SEARCHED: "All of the ground was searched for the landslides of {file}.",
    },
)
