"""The `[exposure]` table of the study file."""

from slopewise.study.files import Settings


class ExposureSettings(Settings):
    pass
