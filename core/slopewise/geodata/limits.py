"""The sizes past which input is refused. All lie well above real studies, unless a shared server lowers one."""

import os

from slopewise.errors import InputError


class _SharedServerLimit(int):
    """A limit that `slopewise --share --max-cells` has lowered, for its server and its worker."""


_DEFAULT_MAX_CELLS = 1_000_000_000
_shared_cells = int(os.environ.get("SLOPEWISE_MAX_CELLS") or _DEFAULT_MAX_CELLS)

MAX_GRID_CELLS: int = (
    _SharedServerLimit(_shared_cells) if _shared_cells < _DEFAULT_MAX_CELLS else _DEFAULT_MAX_CELLS
)
MAX_GRID_SIDE = 200_000
MAX_RASTER_SIDE = 5_000_000
MAX_BANDS = 2_000
MAX_BLOCK_BYTES = 1_000_000_000
MAX_CLASSES = 1_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_LAYERS = 1_000
MAX_VERTICES = 100_000_000
MAX_TABLE_CELLS = 50_000_000
MAX_TEXT_BYTES = 500_000_000  # of a file that is parsed in one piece: a table, GeoJSON or KML
MAX_SIDECAR_BYTES = 20_000_000
MAX_ZIP_BYTES = 20_000_000_000
MAX_ZIP_MEMBERS = 10_000
MAX_ZIP_DEPTH = 30
MAX_INPUT_FILES = 2_000
MAX_RECORD_BYTES = 50_000_000  # of settings or a run's JSON
MAX_ARRAY_BYTES = 2_000_000_000  # of one file of a run's arrays

CLIP_HINT = "Clip it to the study area."
TRIM_TABLE_HINT = "Keep only the rows and columns that the study needs."


def check_limit(limit: int, count: int, name: str, things: str, remedy: str) -> None:
    """Raise an InputError if the file called `name` has more than `limit` of `things`, such as "rows"."""
    if count <= limit:
        return
    if isinstance(limit, _SharedServerLimit):
        raise InputError(
            f"{name} has {count:,} {things}; this shared server takes {limit:,} at most. Use a smaller area or "
            "coarser data, run Slopewise on your own computer, or ask the teacher to raise the server's limit. "
            "The teacher sets it with `--max-cells`."
        )
    raise InputError(f"{name} has {count:,} {things}; the limit is {limit:,}. {remedy}")


def check_quota(size_bytes: int, room_bytes: int | None, name: str) -> None:
    """Raise an InputError if `size_bytes` exceeds `room_bytes`, which is what is left of a quota or None."""
    if room_bytes is not None and size_bytes > room_bytes:
        raise InputError(
            f"{name} needs {size_bytes / 1e6:,.1f} MB, and {max(room_bytes, 0) / 1e6:,.1f} MB of your space is "
            "left. Delete a study, a run or a file that you no longer need."
        )
