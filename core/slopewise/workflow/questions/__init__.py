"""The questions that stop training until the user answers them.

A new question is one module here, which has a `QuestionKind`, and one line in `QUESTION_KINDS`.
"""

from slopewise.errors import InputError
from slopewise.questions import Question, QuestionError
from slopewise.study.settings.answers import Answer
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.questions import corridor, label_column, label_leak, placement, searched_ground
from slopewise.workflow.questions.kind import QuestionKind

# In the order of asking: an answer may change the samples that the kinds after it look at.
QUESTION_KINDS: tuple[QuestionKind, ...] = (
    placement.KIND,
    label_column.KIND,
    label_leak.KIND,
    corridor.KIND,
    searched_ground.KIND,
)


def unanswered_questions(prepared: Prepared) -> list[Question]:
    """Return the open questions of the first kind that has any."""
    answers = prepared.study.settings.answers
    for answer in answers:
        describe_answer(answer)  # refuses one that is misspelt
    for kind in QUESTION_KINDS:
        questions = [
            one for one in kind.find(prepared) if not any(answer.resolves(one) for answer in answers)
        ]
        if questions:
            return questions
    return []


def require_answers(prepared: Prepared) -> None:
    """Raise `QuestionError` if the study has an open question."""
    if questions := unanswered_questions(prepared):
        raise QuestionError(questions)


def describe_answer(answer: Answer) -> str:
    """Say in a sentence what the user answered, and what follows from it."""
    kinds = {kind.name: kind for kind in QUESTION_KINDS}
    if answer.question not in kinds:
        raise InputError(
            f"The study holds an answer to the question '{answer.question}', and there is no question of that name. "
            f"Remove the answer, or choose from {', '.join(kinds)}."
        )
    return kinds[answer.question].describe_answer(answer)


def answer_notes(prepared: Prepared) -> list[str]:
    """Return a note on each answer, except those about a factor that the study no longer has."""
    factors = {factor.name for factor in prepared.study_units.available_factors}
    of_factors = {kind.name for kind in QUESTION_KINDS if kind.is_about_factor}
    return [
        f"Answered: {describe_answer(answer)}"
        for answer in prepared.study.settings.answers
        if answer.question not in of_factors or answer.about in factors
    ]
