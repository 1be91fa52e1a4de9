"""How a raster's values become colours, and what its legend says."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from slopewise.arrays import Values
from slopewise.display.symbology import ColourRamp, Hatching
from slopewise.mapping.zones.definitions import Zone, hex_to_rgba
from slopewise.screening.classes import FactorClasses

Pixels = NDArray[np.uint8]
Legend = dict[str, Any]

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
# Paul Tol's muted and light schemes, which colour-blind readers can tell apart.
CATEGORICAL_COLOURS = (
    *("#88ccee", "#cc6677", "#ddcc77", "#117733", "#332288", "#aa4499", "#44aa99", "#999933", "#882255"),
    *("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#aaaa00", "#dddddd"),
)
_CLEAR = (0, 0, 0, 0)


class TileStyle(Protocol):
    """A rule that colours a tile's values, and describes itself in a legend."""

    @property
    def resampling(self) -> Any:
        """How cells are sampled for pixels: "nearest", "bilinear" or "max"."""

    def colourize(self, values: Values) -> Image.Image:
        """Turn a tile's values, which are NaN where there are none, into an image."""

    def legend(self) -> Legend:
        """Return the legend for assets/map.js: either a `ramp` with its `ends`, or `swatches`."""


@dataclass(frozen=True)
class RampStyle:
    """Values on a continuous colour ramp."""

    ramp: ColourRamp
    resampling: str = "nearest"

    def colourize(self, values: Values) -> Image.Image:
        return _palette_image(self.ramp.palette, self.ramp.palette_indices(values))

    def legend(self) -> Legend:
        return {"ramp": self.ramp.colours, "ends": self.ramp.end_labels}


@dataclass(frozen=True)
class PaletteStyle:
    """One colour for each class. The legend lists the classes that are numbered in `legend_classes`."""

    classes: FactorClasses
    colours: tuple[str, ...]
    legend_classes: tuple[int, ...]
    resampling = "nearest"

    def colourize(self, values: Values) -> Image.Image:
        # A palette holds 256 colours, and many classes share one.
        colours, of_class = np.unique(self.colours, return_inverse=True)
        table = np.array([*map(hex_to_rgba, colours), _CLEAR], np.uint8)
        return _palette_image(
            table,
            np.where(np.isnan(values), len(colours), of_class.take(self.classes.assign(values), mode="clip")),
        )

    def legend(self) -> Legend:
        return {
            "swatches": [(self.classes.names[index], self.colours[index]) for index in self.legend_classes]
        }


@dataclass(frozen=True)
class CodedStyle:
    """Whole numbers from 0 to 254, each with its name and colour. Other values are clear."""

    zones: tuple[Zone, ...]
    resampling = "nearest"

    def colourize(self, values: Values) -> Image.Image:
        table = np.zeros((256, 4), np.uint8)
        table[[zone.code for zone in self.zones]] = [hex_to_rgba(zone.colour) for zone in self.zones]
        return _palette_image(table, np.fmin(values, 255))

    def legend(self) -> Legend:
        return {"swatches": [(zone.name, zone.colour) for zone in self.zones]}


@dataclass(frozen=True)
class MaskStyle:
    """One colour wherever there is a value. Cells smaller than a pixel still show, and `dilate` widens them."""

    name: str
    fill: str
    dilate: bool = False
    resampling = "max"

    def colourize(self, values: Values) -> Image.Image:
        mask = np.isfinite(values)
        mask = ndimage.binary_dilation(mask, np.ones((3, 3))) if self.dilate else mask
        return _palette_image(np.array([_CLEAR, hex_to_rgba(self.fill)], np.uint8), mask.view(np.uint8))

    def legend(self) -> Legend:
        return {"swatches": [(self.name, self.fill)]}


@dataclass(frozen=True)
class HatchStyle:
    """A hatching over every cell that has a value or, if `code` is given, over those that hold that value."""

    name: str
    hatching: Hatching
    code: int | None = None
    resampling = "nearest"

    def colourize(self, values: Values) -> Image.Image:
        hatching = self.hatching
        mask = np.isfinite(values) if self.code is None else values == self.code
        tint, ink = (
            hex_to_rgba(hatching.colour, alpha) for alpha in (hatching.fill_alpha, hatching.ink_alpha)
        )
        return _palette_image(
            np.array([_CLEAR, tint, ink], np.uint8), mask * (1 + hatching.inked(values.shape))
        )

    def legend(self) -> Legend:
        return {"swatches": [(self.name, self.hatching.css_background)]}


@dataclass(frozen=True)
class OutlineStyle:
    """A line where two units meet. Unit 0, the plains, is filled with `plains_colour` if that is given.

    `unit_width_m` is the width of a typical unit.
    """

    line_colour: str
    plains_colour: str | None = None
    unit_width_m: float = np.inf
    alpha: int = 230
    resampling = "nearest"

    def at_pixel_size(self, pixel_m: float) -> "OutlineStyle":
        """Return the style with its lines faded as they crowd, so that the ground stays visible from afar.

        The fading depends only on the zoom, so it is alike in all tiles.
        """
        return replace(self, alpha=int(np.interp(self.unit_width_m / pixel_m, [2, 7, 20], [25, 130, 230])))

    def colourize(self, values: Values) -> Image.Image:
        labels = np.nan_to_num(values, nan=-1)
        edge = (labels != np.roll(labels, -1, 0)) | (labels != np.roll(labels, -1, 1))
        table = [
            _CLEAR,
            hex_to_rgba(self.plains_colour, 190) if self.plains_colour else _CLEAR,
            hex_to_rgba(self.line_colour, self.alpha),
        ]
        return _palette_image(np.array(table, np.uint8), np.where(edge, 2, labels == 0))

    def legend(self) -> Legend:
        return {
            "swatches": [("Unit boundary", self.line_colour)]
            + ([("Plain", self.plains_colour)] if self.plains_colour else [])
        }


def _palette_image(table: Pixels, index: NDArray[Any]) -> Image.Image:
    """Make an image from a table of colours and each pixel's index. It has a quarter of RGBA's bytes to compress."""
    image = Image.fromarray(index.astype(np.uint8))
    image.putpalette(table.tobytes(), "RGBA")
    return image
