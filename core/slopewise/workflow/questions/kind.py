"""The declaration that each kind of question makes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath

from slopewise.errors import InputError
from slopewise.geodata.crs import crs_name
from slopewise.questions import Question
from slopewise.study.settings.answers import Answer
from slopewise.workflow.prepare.prepared import Prepared


@dataclass(frozen=True)
class QuestionKind:
    """One kind of question: how to find it in a study, and how to describe its answers.

    `find` gives the questions that a prepared study raises, whether or not they have been answered.
    `answer_templates` has the sentence that records each answer, in which ``{about}``, ``{file}``, ``{values}``,
    ``{within}`` and ``{placement}`` are filled in. What an answer does is up to the step that reads it.
    """

    name: str
    find: Callable[[Prepared], Iterable[Question]]
    answer_templates: Mapping[str, str]
    is_about_factor: bool = False

    def describe_answer(self, answer: Answer) -> str:
        """Fill in the sentence that records an answer. An answer that is not offered raises `InputError`."""
        if answer.answer not in self.answer_templates:
            raise InputError(
                f"The study holds the answer '{answer.answer}', which the question '{self.name}' does not offer. "
                f"Choose from {', '.join(self.answer_templates)}."
            )
        placement = [f"in {crs_name(answer.crs)}"] if answer.crs else []
        if answer.swap_xy is not None:
            placement.append(f"with x and y {'swapped' if answer.swap_xy else 'as they are'}")
        return self.answer_templates[answer.answer].format(
            about=answer.about,
            file=PureWindowsPath(answer.file or "the inventory").name,
            within=f"{answer.within or 0:g}",
            values=format_alternatives(answer.values or ()),
            placement=", ".join(placement) or "as it is",
        )


def format_alternatives(values: Iterable[str]) -> str:
    """Quote some values of a column, joined by "or".

    >>> print(format_alternatives(["no", ""]))
    "no" or blank
    """
    return " or ".join(f'"{value}"' if value else "blank" for value in values)
