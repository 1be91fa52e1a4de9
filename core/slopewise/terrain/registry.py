"""The terrain factors that a study can derive from its DEM, with their titles, units and formulas."""

from collections.abc import Callable
from dataclasses import dataclass

from slopewise.arrays import Values
from slopewise.geodata.factor import MeasurementScale
from slopewise.terrain import formulas


@dataclass(frozen=True)
class TerrainFactor:
    """The description and formula of one terrain factor.

    A `standard` factor is derived by default. `setting_names` lists the fields of `TerrainSettings` that change it.
    """

    title: str
    summary: str
    unit: str
    compute: Callable[..., Values]
    standard: bool = False
    scale: MeasurementScale = "continuous"
    classes: tuple[str, ...] = ()
    setting_names: tuple[str, ...] = ()


_WINDOW = ("window_m",)
_CHANNELS = ("drainage_threshold_m2",)

TERRAIN_FACTORS: dict[str, TerrainFactor] = {
    "elevation": TerrainFactor(
        "Elevation", "Height of the ground.", "m", formulas.elevation, standard=True
    ),
    "slope": TerrainFactor(
        "Slope", "How steep the ground is.", "°", formulas.slope, standard=True
    ),
    "aspect": TerrainFactor(
        "Aspect", "The compass direction that the slope faces; flat ground has none.", "°",
        formulas.aspect, standard=True, scale="circular",
    ),
    "plan_curvature": TerrainFactor(
        "Plan curvature", "Negative in hollows, which gather water, and positive on spurs, which shed it.",
        "per 100 m", formulas.plan_curvature, standard=True,
    ),
    "profile_curvature": TerrainFactor(
        "Profile curvature", "Positive where the slope steepens downhill, negative where it eases.",
        "per 100 m", formulas.profile_curvature, standard=True,
    ),
    "twi": TerrainFactor(
        "Wetness index (TWI)", "High where much land drains onto gentle ground, which stays wet.", "",
        formulas.wetness, standard=True,
    ),
    "spi": TerrainFactor(
        "Stream power index (SPI)", "High where much water runs over steep ground and can cut into it.", "m",
        formulas.stream_power,
    ),
    "sti": TerrainFactor(
        "Sediment transport index (STI)", "How much soil the runoff can carry away.", "",
        formulas.sediment_transport,
    ),
    "tri": TerrainFactor(
        "Ruggedness index (TRI)", "How much a cell differs in height from its eight neighbours.", "m",
        formulas.ruggedness,
    ),
    "relative_position": TerrainFactor(
        "Relative position", "Near 1 where most ground nearby is high, near 0 where most of it is low.", "",
        formulas.relative_position, setting_names=_WINDOW,
    ),
    "tpi": TerrainFactor(
        "Position index (TPI)", "Height above the ground nearby: positive on ridges, negative in valleys.",
        "m", formulas.topographic_position, standard=True, setting_names=_WINDOW,
    ),
    "relief": TerrainFactor(
        "Relief", "The difference between the highest and the lowest ground nearby.", "m",
        formulas.relief, standard=True, setting_names=_WINDOW,
    ),
    "terrain_entropy": TerrainFactor(
        "Terrain information entropy", "Low in young land that is still being cut, high in worn-down land.",
        "", formulas.entropy, setting_names=_WINDOW,
    ),
    "drainage": TerrainFactor(
        "Drainage network", "The channels that the shape of the ground implies.", "",
        formulas.drainage, scale="categorical", classes=("Hillslope", "Channel"), setting_names=_CHANNELS,
    ),
    "drainage_distance": TerrainFactor(
        "Distance to drainage", "How far it is to the nearest channel, which may undercut the slope.", "m",
        formulas.drainage_distance, standard=True, setting_names=_CHANNELS,
    ),
    "height_above_drainage": TerrainFactor(
        "Height above drainage", "How far the ground stands above the channel that it drains to.", "m",
        formulas.height_above_drainage, standard=True, setting_names=_CHANNELS,
    ),
}  # fmt: skip
