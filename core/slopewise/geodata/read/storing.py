"""Writing the strips of a user's data to a layer, and noting how much of the grid they cover."""

import tempfile
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from slopewise.errors import InputError
from slopewise.geodata.extent import no_overlap_error
from slopewise.geodata.layer import LayerWriter, Strips
from slopewise.geodata.limits import MAX_CLASSES


def write_class_strips(writer: LayerWriter, strips: Strips, name: str) -> list[float]:
    """Write strips of codes as class indices, and return each class's code.

    The largest class comes first, and of equal ones the first met, so the codes themselves decide nothing.
    """
    cells: Counter[float] = Counter()
    strip_codes = []
    with tempfile.TemporaryFile() as spool:
        for rows, values in strips:
            index, codes = pd.factorize(values.ravel())
            counts = np.bincount(index + 1)[1:]
            cells.update(dict(zip(codes[: MAX_CLASSES + 1].tolist(), counts.tolist(), strict=False)))
            if len(cells) > MAX_CLASSES:
                raise too_many_classes_error(name)
            np.save(spool, index.astype(np.int16).reshape(values.shape))
            strip_codes.append((rows, codes.tolist()))
        rank = {code: position for position, (code, _) in enumerate(cells.most_common())}
        spool.seek(0)
        for rows, codes in strip_codes:
            writer.write(rows, np.array([*map(rank.get, codes), np.nan], np.float32)[np.load(spool)])
    return list(rank)


def too_many_classes_error(name: str) -> InputError:
    """Return the error for a categorical factor with more classes than the limit."""
    return InputError(
        f"{name} has more than {MAX_CLASSES:,} different values, too many for classes. "
        "Use it as a continuous factor, or group its values first."
    )


def write_value_strips(
    writer: LayerWriter, strips: Strips, convert: Callable[[Any], Any] | None = None
) -> None:
    """Write strips of values, each passed through `convert` if that is given."""
    for rows, values in strips:
        writer.write(rows, convert(values) if convert else values)


def coverage_notes(writer: LayerWriter, name: str) -> list[str]:
    """Return a note on how much of the grid a finished layer covers, if not all. Refuse a layer that covers none."""
    if writer.coverage == 0:
        raise no_overlap_error(name)
    if writer.coverage > 0.999:
        return []
    return [f"It covers {'only ' if writer.coverage < 0.5 else ''}{writer.coverage:.1%} of the grid."]
