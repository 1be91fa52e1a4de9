"""Questions that the data cannot settle, their possible answers, and the errors that carry them to the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import tomli_w

from slopewise.errors import InputError

if TYPE_CHECKING:  # the commands import this module, and start without NumPy
    import numpy as np
    from numpy.typing import NDArray

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class QuestionMap:
    """A question's map: named sets of points and named boxes, over an optional north-up image that fills `bounds`.

    Bounds are west, south, east and north. With `classes`, the image holds indices into them.
    """

    caption: str
    bounds: Bounds | None = None
    image: "NDArray[np.float32] | None" = None
    classes: Sequence[str] = ()
    points: Mapping[str, "NDArray[np.float64]"] = field(default_factory=dict)
    boxes: Mapping[str, Bounds] = field(default_factory=dict)


@dataclass(frozen=True)
class QuestionChart:
    """A question's bar chart: for each named group, the share of it that falls in each of `classes`."""

    caption: str
    classes: Sequence[str]
    shares: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class AnswerOption:
    """One possible answer. `title` labels its button, and `keys` are what its entry holds beside `answer`."""

    answer: str
    title: str
    keys: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Question:
    """An observation about the data, with what to ask the user about it and the answers to choose from.

    `about` names a factor or a column, and `file` is a path as the study file has it. An answer holds for as long
    as the study uses that file.
    """

    kind: str
    observation: str
    prompt: str
    choices: Sequence[AnswerOption]
    about: str | None = None
    file: str | None = None
    figure: QuestionMap | QuestionChart | None = field(default=None, repr=False, compare=False)

    def answer_entry(self, answer: str) -> dict[str, Any]:
        """Return the `[[answers]]` entry that gives one of the answers."""
        choices = {choice.answer: choice for choice in self.choices}
        if answer not in choices:
            raise InputError(f"'{answer}' does not answer this question. Choose from {', '.join(choices)}.")
        subject = {"question": self.kind, "about": self.about, "file": self.file}
        known = {key: value for key, value in subject.items() if value is not None}
        return {**known, "answer": answer, **choices[answer].keys}

    def __str__(self) -> str:
        """Return the question, and the lines of each answer as they can be pasted at the end of the study file."""
        if not self.choices:
            return f"{self.observation} {self.prompt}"
        lead = "one of these answers" if self.choices[1:] else "these lines"
        blocks = [
            f"# {one.title}\n{format_answer_toml(self.answer_entry(one.answer))}" for one in self.choices
        ]
        return "\n".join(
            [f"{self.observation} {self.prompt}\nAdd {lead} at the end of the study file:\n", *blocks]
        )


def format_answer_toml(entry: Mapping[str, Any]) -> str:
    """Write one answer as TOML. It is never written inline, as no further entry could then follow it.

    >>> print(format_answer_toml({"about": 'the "old" map'}), end="")
    [[answers]]
    about = "the \\"old\\" map"
    """
    return f"[[answers]]\n{tomli_w.dumps(entry)}"


class QuestionError(InputError):
    """The error for data that raises questions which only the user can answer.

    Its message has the lines of the study file that give each answer.

    Parameters
    ----------
    questions : sequence of Question
        The open questions, which are kept as `questions`. `question` is the first of them.

    Examples
    --------
    >>> try:  # doctest: +SKIP
    ...     slopewise.run_study(study)
    ... except slopewise.QuestionError as error:
    ...     study = study.with_answer(error.question, error.question.choices[0].answer)
    """

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__("\n".join(map(str, questions)))
        self.questions = tuple(questions)
        self.question = questions[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions,), vars(self)


class GeoreferenceError(QuestionError):
    """The error for a file that lies in the wrong place, or in no known place, which one of its settings may fix.

    `file` is the file's name. `correction` holds the keys to set on it, such as ``{"crs": "EPSG:23700"}`` or
    ``{"swap_xy": True}``. It is empty, and the question has no choices, when the user has to supply the CRS.
    """

    KIND, ANSWER = "misplaced_file", "correct"

    def __init__(
        self,
        questions: Sequence[Question],
        file: str = "",
        correction: Mapping[str, str | bool] | None = None,
    ) -> None:
        super().__init__(questions)
        self.file = file
        self.correction = dict(correction or {})
