"""The one style of the printed figures, and the forms in which they are saved."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure

INK = "#1f2933"
MUTED = "#5f6b76"
MM_PER_INCH = 25.4
PIXELS_PER_MM = 10  # of hatching and of saved pictures alike, or the lines would shimmer

# Matplotlib's own font covers Latin, Greek, Cyrillic and Arabic. Other scripts need one of the system's.
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Nirmala UI",
    "Arial Unicode MS",
)


@contextmanager
def print_style() -> Iterator[None]:
    """Apply the report's Matplotlib style. Figures must be both made and saved within it.

    A name such as ``$x$`` is never read as a formula.
    """
    installed = set(font_manager.get_font_names())
    style: dict[Any, Any] = {
        "text.parse_math": False,
        "font.family": [name for name in _FONTS if name in installed],
        "font.size": 8,
        "text.color": INK,
        "axes.edgecolor": MUTED,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.labelcolor": INK,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.labelcolor": INK,
        "ytick.labelcolor": INK,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # text that can be searched and copied
        "svg.hashsalt": "slopewise",
    }
    with mpl.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(width_mm: float, height_mm: float, **options: Any) -> Figure:
    """Create a figure whose size is given in millimetres."""
    return Figure((width_mm / MM_PER_INCH, height_mm / MM_PER_INCH), **options)


def to_svg_data_url(figure: Figure) -> str:
    """Return a chart as an SVG data URL. As an image, it can run no script and shares no id with another chart."""
    return _data_url(figure, "svg+xml", format="svg", metadata={"Date": None, "Creator": None})


def to_jpeg_data_url(figure: Figure) -> str:
    """Return a map as a JPEG data URL. Shaded relief is several times larger as PNG."""
    dpi = PIXELS_PER_MM * MM_PER_INCH
    return _data_url(figure, "jpeg", format="jpeg", dpi=dpi, pil_kwargs={"quality": 85, "subsampling": 0})


def truncate_text(text: str, max_length: int) -> str:
    """Put text on one line, and shorten it to `max_length` characters with an ellipsis.

    >>> truncate_text("Muzaffarabad\\nFormation", 16)
    'Muzaffarabad Fo…'
    """
    line = " ".join(text.split())
    return line if len(line) <= max_length else f"{line[: max_length - 1]}…"


def format_date(when: date) -> str:
    """Format a date with its month in words.

    >>> format_date(date(2005, 10, 8))
    '8 October 2005'
    """
    return f"{when.day} {when:%B %Y}"


def _data_url(figure: Figure, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
