"""How a raster's values become colours, and what its legend says."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from slopewise.mapping.zones import Zone, rgba
from slopewise.screening.classes import Classes

Values = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Legend = dict[str, Any]

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
# Paul Tol's muted and light schemes, which colour-blind readers can tell apart.
DISTINCT = (
    *("#88ccee", "#cc6677", "#ddcc77", "#117733", "#332288", "#aa4499", "#44aa99", "#999933", "#882255"),
    *("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#aaaa00", "#dddddd"),
)
_CLEAR = (0, 0, 0, 0)


class Style(Protocol):
    @property
    def resampling(self) -> Any: ...

    def colour(self, values: Values) -> Image.Image:
        """The picture of a tile's values, which are NaN where there are none."""

    def legend(self) -> Legend: ...


@lru_cache(32)
def blend(colours: tuple[str, ...], count: int) -> Pixels:
    """`count` colours spread evenly along a ramp."""
    stops, places = np.array([rgba(colour) for colour in colours]), np.linspace(0, len(colours) - 1, count)
    return (
        np.column_stack([np.interp(places, range(len(colours)), channel) for channel in stops.T])
        .round()
        .astype(np.uint8)
    )


@dataclass(frozen=True)
class Ramp:
    low: float
    high: float
    colours: tuple[str, ...] = VIRIDIS
    ends: tuple[str, str] = ("", "")
    resampling: str = "nearest"

    def colour(self, values: Values) -> Image.Image:
        step = np.clip((values - self.low) * (254 / ((self.high - self.low) or 1)), 0, 254).round()
        table = np.vstack([blend(self.colours, 255), np.zeros((1, 4), np.uint8)])
        return _paint(table, np.fmin(step, 255))

    def legend(self) -> Legend:
        return {"ramp": self.colours, "ends": self.ends}


@dataclass(frozen=True)
class Palette:
    """One colour for each class; the legend lists the classes numbered in `listed`."""

    classes: Classes
    colours: tuple[str, ...]
    listed: tuple[int, ...]
    resampling = "nearest"

    def colour(self, values: Values) -> Image.Image:
        # A palette holds 256 colours, and many classes share one.
        colours, of_class = np.unique(self.colours, return_inverse=True)
        table = np.array([*map(rgba, colours), _CLEAR], np.uint8)
        return _paint(
            table,
            np.where(np.isnan(values), len(colours), of_class.take(self.classes.of(values), mode="clip")),
        )

    def legend(self) -> Legend:
        return {"swatches": [(self.classes.names[index], self.colours[index]) for index in self.listed]}


@dataclass(frozen=True)
class Coded:
    """Whole numbers from 0 to 254, each with its name and colour. Other values are clear."""

    zones: tuple[Zone, ...]
    resampling = "nearest"

    def colour(self, values: Values) -> Image.Image:
        table = np.zeros((256, 4), np.uint8)
        table[[zone.code for zone in self.zones]] = [rgba(zone.colour) for zone in self.zones]
        return _paint(table, np.fmin(values, 255))

    def legend(self) -> Legend:
        return {"swatches": [(zone.name, zone.colour) for zone in self.zones]}


@dataclass(frozen=True)
class Marks:
    """Wherever there is a value. Marks smaller than a pixel still show, and `grow` widens them."""

    name: str
    fill: str
    grow: bool = False
    resampling = "max"

    def colour(self, values: Values) -> Image.Image:
        marked = np.isfinite(values)
        marked = ndimage.binary_dilation(marked, np.ones((3, 3))) if self.grow else marked
        return _paint(np.array([_CLEAR, rgba(self.fill)], np.uint8), marked.view(np.uint8))

    def legend(self) -> Legend:
        return {"swatches": [(self.name, self.fill)]}


@dataclass(frozen=True)
class Hatch:
    """Lines over wherever there is a value, which leave the colours beneath readable.

    `pattern` is "/", "\\" or "." so that overlays differ by more than colour. It repeats within a tile's width.
    """

    name: str
    ink: str
    pattern: str
    tint: int = 40
    resampling = "nearest"

    def colour(self, values: Values) -> Image.Image:
        row, column = np.ogrid[: values.shape[0], : values.shape[1]]
        if self.pattern == ".":
            inked = (row % 4 < 2) & ((column + row // 4 * 4) % 8 < 2)
        else:
            inked = (column + (row if self.pattern == "/" else -row)) % 8 < 2
        table = np.array([_CLEAR, rgba(self.ink, self.tint), rgba(self.ink, 235)], np.uint8)
        return _paint(table, np.isfinite(values) * (1 + inked))

    def legend(self) -> Legend:
        ink, tint = self.ink, f"{self.ink}{self.tint:02x}"
        angle = 135 if self.pattern == "/" else 45
        lines = f"repeating-linear-gradient({angle}deg, {ink} 0 1.5px, {tint} 1.5px 5px)"
        dots = f"radial-gradient({ink} 1.2px, {tint} 1.3px) 0 0 / 5px 5px"
        return {"swatches": [(self.name, dots if self.pattern == "." else lines)]}


@dataclass(frozen=True)
class Outlines:
    """A line where two units meet. Unit 0, the plains, is filled with `plains` if that is given.

    `unit_m` is the width of a typical unit.
    """

    line: str
    plains: str | None = None
    unit_m: float = np.inf
    alpha: int = 230
    resampling = "nearest"

    def seen_at(self, pixel_m: float) -> "Outlines":
        """Lines fade as they crowd, so that the ground stays visible from afar: by zoom, alike in all tiles."""
        return replace(self, alpha=int(np.interp(self.unit_m / pixel_m, [2, 7, 20], [25, 130, 230])))

    def colour(self, values: Values) -> Image.Image:
        labels = np.nan_to_num(values, nan=-1)
        edge = (labels != np.roll(labels, -1, 0)) | (labels != np.roll(labels, -1, 1))
        table = [_CLEAR, rgba(self.plains, 190) if self.plains else _CLEAR, rgba(self.line, self.alpha)]
        return _paint(np.array(table, np.uint8), np.where(edge, 2, labels == 0))

    def legend(self) -> Legend:
        return {
            "swatches": [("Unit boundary", self.line)] + ([("Plain", self.plains)] if self.plains else [])
        }


def _paint(table: Pixels, index: NDArray[Any]) -> Image.Image:
    """A picture with a palette has a quarter of the bytes to compress."""
    image = Image.fromarray(index.astype(np.uint8))
    image.putpalette(table.tobytes(), "RGBA")
    return image
