"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slopewise.storage.integrity import fsync_path, verify_geotiff
from slopewise.storage.scratch import scratch_folder


@contextmanager
def atomic_write(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """A scratch path that becomes `path` in one step if the block ends well, and vanishes if not.

    A `durable` one reaches the disk first, so that a power cut cannot leave it empty under its name.
    """
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        verify_geotiff(scratch)
        if durable:
            fsync_path(scratch)
        scratch.replace(path)


def write_bytes_atomic(path: Path, content: bytes) -> None:
    """For what cannot be made again."""
    with atomic_write(path, durable=True) as scratch:
        scratch.write_bytes(content)
