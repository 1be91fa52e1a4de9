"""The versions of the stored files' format, and of the method that makes runs."""

from slopewise.errors import InputError

FORMAT_VERSION = 1
# Raise this when the same data and settings would give other samples or folds. Stored runs then count as made by
# an earlier version: they still open, and are not ranked against new ones.
METHOD_VERSION = 2
# Raise this when the same DEM would get another automatic scale. It does the same for the runs on such units alone.
AUTOMATIC_SCALE_VERSION = 2


def require_supported_format(version: object, file: object) -> None:
    """Refuse a file of a newer format, which may mean something else by the same keys."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{file} has format {version}, and this version of Slopewise reads only formats up to "
            f"{FORMAT_VERSION}. Upgrade Slopewise."
        )
