"""Ready-made studies to learn on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from slopewise.errors import InputError
from slopewise.examples import balakot, valley
from slopewise.progress import Reporter, silent


@dataclass(frozen=True)
class Example:
    """An example study, as it is listed. `write` makes its folder, whole or not at all."""

    title: str
    summary: str
    credit: str
    write: Callable[[Path, Reporter], None]


EXAMPLES: dict[str, Example] = {
    "valley": Example(
        valley.TITLE,
        "An invented mountain county with every kind of layer. Made on this computer in seconds.",
        valley.CREDIT,
        valley.write_valley,
    ),
    "balakot": Example(
        "Balakot, Pakistan",
        "3,820 real landslides, most set off by the 2005 Kashmir earthquake. A download of 8 MB.",
        balakot.CREDIT,
        balakot.write_balakot,
    ),
}


def write_example(name: str, out: Path | str, *, report: Reporter = silent) -> Path:
    """Write an example study to a new or empty folder.

    Parameters
    ----------
    name : {"valley", "balakot"}
        The valley is simulated on this computer. Balakot is real data, a download of 8 MB.
    out : Path or str
        The folder to write the study to.
    report : callable, optional
        Called with each `ProgressEvent`.

    Returns
    -------
    Path
        The study's folder.

    Raises
    ------
    InputError
        If the name is unknown, the folder is not empty or cannot be written, or the download fails.

    Examples
    --------
    >>> folder = write_example("valley", "valley")  # doctest: +SKIP
    >>> (folder / "study.toml").exists()  # doctest: +SKIP
    True
    """
    if name not in EXAMPLES:
        raise InputError(f"There is no example '{name}'. Choose from {', '.join(EXAMPLES)}.")
    EXAMPLES[name].write(Path(out), report)
    return Path(out)
