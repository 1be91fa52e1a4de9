"""The one family of exceptions that Slopewise raises on purpose."""

import errno
from collections.abc import Mapping, Sequence


class SlopewiseError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(SlopewiseError):
    """A fault in the user's files or settings. The message says which file, what is wrong and what to do."""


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
