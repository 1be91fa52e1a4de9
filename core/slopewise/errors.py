"""The one family of exceptions that Slopewise raises on purpose."""

import errno
from collections.abc import Mapping, Sequence
from typing import Any

from slopewise.questions import Question


class SlopewiseError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(SlopewiseError):
    """A fault in the user's files or settings. The message says which file, what is wrong and what to do."""


class QuestionError(InputError):
    """The data raises questions that only the user can answer. The message has the lines that answer each.

    `question` is the first of `questions`. `Study.answered` takes it with one of its answers.
    """

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__("\n".join(map(str, questions)))
        self.questions = tuple(questions)
        self.question = questions[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions,), vars(self)


class GeoreferenceError(QuestionError):
    """A file lies in the wrong place, or in no known place, and a setting of that file may cure it.

    `file` is the file's name. `cure` holds the keys to set on it, such as ``{"crs": "EPSG:23700"}`` or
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


class ModelTrainingError(InputError):
    """Some of the models that were asked for could not be trained. `finished` names those that were."""

    def __init__(self, message: str, finished: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.finished = finished

    @classmethod
    def from_errors(cls, refusals: Mapping[str, InputError], finished: Sequence[str]) -> "ModelTrainingError":
        """Make one error of each model's own. A reason that several share is given once."""
        names: dict[str, list[str]] = {}
        for name, refusal in refusals.items():
            names.setdefault(str(refusal), []).append(name)
        sentences = [f"Could not train {', '.join(own)}: {reason}" for reason, own in names.items()]
        return cls(" ".join(sentences) + (f" Finished: {', '.join(finished)}." if finished else ""), finished)


class CancelledError(SlopewiseError):
    """Raised by a progress reporter to stop the work that called it."""


class DiskFullError(SlopewiseError, OSError):
    """There was no room to write. It is no fault of the input: the same work succeeds once there is."""

    errno = errno.ENOSPC
