"""Whether the searched ground is as it was inferred.

Training does not wait for this answer, since the inferred ground is a sound default. The Data page asks for it.
"""

from slopewise.questions import Choice, Question
from slopewise.study.answers import ALL_SEARCHED, KEEP
from slopewise.study.settings import StudySettings
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.questions.kind import QuestionKind
from slopewise.workflow.searched_ground import TAKEN_AS_SEARCHED, inferred_warning


def open_question(settings: StudySettings, prepared: Prepared) -> Question | None:
    """Return the question for a study that has no mapped area, until it is answered."""
    layers, inventory = prepared.layers, settings.inventory
    if not (layers and inventory) or (layers.area and not layers.training.is_inferred):
        return None
    everywhere = Choice(ALL_SEARCHED, "All of it was searched")
    if layers.area and layers.land:
        seen = inferred_warning(layers.area, layers.land)
        asks = "That ground is green on the map. The rest is similar, yet has no landslides. Is the outline right?"
        choices = [Choice(KEEP, "Accept the outline"), everywhere]
    else:
        seen, asks, choices = TAKEN_AS_SEARCHED, "Was all of it searched?", [everywhere]
    question = Question(KIND.name, seen, asks, choices, file=inventory.path)
    # An outline that was accepted says nothing once a change of the study has taken it away.
    offered = {choice.answer for choice in choices}
    is_settled = any(one.settles(question) and one.answer in offered for one in settings.answers)
    return None if is_settled else question


KIND = QuestionKind(
    "searched_ground",
    lambda prepared: (),
    {
        KEEP: "The outline of the searched ground, as inferred from {file}, is accepted.",
        ALL_SEARCHED: "All of the ground was searched for the landslides of {file}.",
    },
)
