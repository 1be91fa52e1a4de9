"""The `[exposure]` table of the study file."""

from typing import Literal

from pydantic import Field

from slopewise.study.settings.files import FileSettings, Settings


class ExposureSettings(Settings):
    """The `[exposure]` table: the buildings, roads and people to count in each zone, and the districts to count by."""

    buildings: FileSettings | None = Field(
        None, title="Buildings", description="A file of buildings, as points or as footprints."
    )
    roads: FileSettings | None = Field(None, title="Roads", description="A file of roads, as lines.")
    population: FileSettings | None = Field(
        None, title="Population", description="A raster of the number of people."
    )
    population_per: Literal["cell", "km2"] = Field(
        "cell",
        title="Its values are",
        description="Whether the population raster counts people in each cell, or per square kilometre.",
    )
    districts: FileSettings | None = Field(
        None, title="Districts", description="A file of polygons, each of which gets its own counts."
    )
    district_name: str | None = Field(
        None,
        title="Column with their names",
        description="The column that holds the names of the districts. By default the likeliest one is taken.",
    )

    @property
    def has_assets(self) -> bool:
        """Whether there is anything to count. Districts alone are not."""
        return bool(self.buildings or self.roads or self.population)

    def files(self) -> list[FileSettings]:
        return list(filter(None, [self.buildings, self.roads, self.population, self.districts]))
