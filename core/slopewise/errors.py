"""The exceptions that Slopewise raises on purpose. Those that carry questions are in `questions`."""

import errno
from collections.abc import Mapping, Sequence


class SlopewiseError(Exception):
    """The base of every error whose message is meant for the user."""


class InputError(SlopewiseError):
    """A fault in the user's files or settings. The message says which file, what is wrong and what to do.

    Examples
    --------
    >>> try:  # doctest: +SKIP
    ...     slopewise.Study.open("no such folder")
    ... except slopewise.InputError as error:
    ...     print(error)
    """


class ModelTrainingError(InputError):
    """The error for models that could not be trained. `finished` names those that were."""

    def __init__(self, message: str, finished: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.finished = finished

    @classmethod
    def from_errors(cls, errors: Mapping[str, InputError], finished: Sequence[str]) -> "ModelTrainingError":
        """Combine the errors of several models, given by name, into one. A reason that several share is given once."""
        names: dict[str, list[str]] = {}
        for name, error in errors.items():
            names.setdefault(str(error), []).append(name)
        sentences = [f"Could not train {', '.join(own)}: {reason}" for reason, own in names.items()]
        return cls(" ".join(sentences) + (f" Finished: {', '.join(finished)}." if finished else ""), finished)


class CancelledError(SlopewiseError):
    """The signal that a progress reporter raises to stop the work that called it."""


class DiskFullError(SlopewiseError, OSError):
    """The error for a full disk. It is no fault of the input: the same work succeeds once there is room."""

    errno = errno.ENOSPC
