"""The `[exposure]` table of the study file."""

from typing import Literal

from pydantic import Field

from slopewise.study.settings.files import FileSettings, Settings


class ExposureSettings(Settings):
    buildings: FileSettings | None = Field(
        None, title="Buildings", description="Building points or footprints."
    )
    roads: FileSettings | None = Field(None, title="Roads", description="Road lines.")
    population: FileSettings | None = Field(None, title="Population", description="A raster of people.")
    population_per: Literal["cell", "km2"] = Field(
        "cell",
        title="It holds",
        description="Whether that raster counts people in each cell, or per square kilometre.",
    )
    districts: FileSettings | None = Field(None, title="Districts", description="Polygons to count by.")
    district_name: str | None = Field(
        None, title="Named by", description="The column that names the districts. Default: the likeliest one."
    )

    @property
    def has_assets(self) -> bool:
        return bool(self.buildings or self.roads or self.population)

    def files(self) -> list[FileSettings]:
        return list(filter(None, [self.buildings, self.roads, self.population, self.districts]))
