"""Atomic writes: a file is written completely or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slopewise.storage.integrity import fsync_path, verify_geotiff
from slopewise.storage.scratch import scratch_folder


@contextmanager
def atomic_write(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` by one rename if the block succeeds, and is removed if it fails.

    A `durable` file is flushed to the disk first, so that a power cut cannot leave it empty under its final name.
    """
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        verify_geotiff(scratch)
        if durable:
            fsync_path(scratch)
        scratch.replace(path)


def write_bytes_atomic(path: Path, content: bytes) -> None:
    """Write bytes atomically and durably. Use it for anything that cannot be computed again."""
    with atomic_write(path, durable=True) as scratch:
        scratch.write_bytes(content)
