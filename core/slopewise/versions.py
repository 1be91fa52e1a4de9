"""The version that every stored file carries, under the key `format`."""

from slopewise.errors import InputError

FORMAT = 1


def require_known(version: object, file: object) -> None:
    """A newer file may mean something else by the same keys, so it is refused and not half read."""
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{file} has format {version}, and this Slopewise reads {FORMAT}. Upgrade Slopewise."
        )
