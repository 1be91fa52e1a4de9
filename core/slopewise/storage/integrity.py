"""Making sure that what was written is all there."""

import os
from itertools import product
from pathlib import Path


def verify_geotiff(path: Path) -> None:
    """GDAL writes a GeoTIFF's last blocks as it closes the file, and raises nothing if they find no room."""
    if path.suffix == ".tif" and not _is_whole(path):
        raise OSError(f"{path.name} was cut short as it was written")


def fsync_path(path: Path) -> None:
    """Wait until a file, or every file of a folder, is on the disk."""
    for file in filter(Path.is_file, (path, *path.rglob("*"))):
        with file.open("rb+") as opened:
            os.fsync(opened.fileno())


def _is_whole(path: Path) -> bool:
    """Whether every block that the directory lists lies inside the file, which is never sparse."""
    import rasterio  # settings are saved without it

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
