"""Making sure that a file was written completely and has reached the disk."""

import os
from itertools import product
from pathlib import Path


def verify_geotiff(path: Path) -> None:
    """Raise OSError if a .tif that was just written is incomplete. Other files pass unchecked.

    GDAL writes a GeoTIFF's last blocks as it closes the file, and raises nothing if the disk is full.
    """
    if path.suffix == ".tif" and not _has_all_blocks(path):
        raise OSError(f"{path.name} was cut short as it was written")


def fsync_path(path: Path) -> None:
    """Wait until a file, or every file of a folder, is on the disk."""
    for file in filter(Path.is_file, (path, *path.rglob("*"))):
        with file.open("rb+") as opened:
            os.fsync(opened.fileno())


def _has_all_blocks(path: Path) -> bool:
    """Return whether every block of a GeoTIFF lies inside the file. Slopewise writes no sparse ones."""
    import rasterio  # imported late, since saving settings must not load GDAL

    size = path.stat().st_size
    with (
        rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"),
        rasterio.open(path, driver="GTiff", GEOREF_SOURCES="INTERNAL") as dataset,
    ):
        rows, columns = dataset.block_shapes[0]
        for row, column in product(range(-(-dataset.height // rows)), range(-(-dataset.width // columns))):
            start, length = (
                int(dataset.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", bidx=1) or 0)
                for item in ("OFFSET", "SIZE")
            )
            if not (start and length) or start + length > size:
                return False
    return True
