"""The sizes past which input is refused. All lie well above real studies, unless a teacher lowers one."""

import os

from slopewise.errors import InputError


class _Lowered(int):
    """A limit that `slopewise --share` has lowered, for its server and its worker."""


_MOST_CELLS = 1_000_000_000
_shared_cells = int(os.environ.get("SLOPEWISE_MAX_CELLS") or _MOST_CELLS)

MAX_GRID_CELLS: int = _Lowered(_shared_cells) if _shared_cells < _MOST_CELLS else _MOST_CELLS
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
MAX_TEXT_BYTES = 500_000_000  # of a file that is parsed whole: a table, GeoJSON or KML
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
    if count <= limit:
        return
    if isinstance(limit, _Lowered):
        raise InputError(
            f"{name} has {count:,} {things}; this shared server takes {limit:,}. Use a smaller area or coarser "
            "data, run Slopewise on your own computer, or ask the teacher to raise --max-cells."
        )
    raise InputError(f"{name} has {count:,} {things}; the limit is {limit:,}. {remedy}")


def check_quota(size_bytes: int, room_bytes: int | None, name: str) -> None:
    """`room_bytes` is what is left of a quota, if there is one."""
    if room_bytes is not None and size_bytes > room_bytes:
        raise InputError(
            f"{name} needs {size_bytes / 1e6:,.1f} MB, and {max(room_bytes, 0) / 1e6:,.1f} MB of your space is "
            "left. Delete a study, a run or a file that you no longer need."
        )
