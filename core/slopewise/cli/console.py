"""What the commands print. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from slopewise.progress import ProgressEvent, Reporter
from slopewise.text import format_number

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def console_progress() -> Iterator[Reporter]:
    """Show a progress bar on standard error, if that is a terminal, and yield the reporter that moves it."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Starting", total=1)

        def report(event: ProgressEvent) -> None:
            description = f"{event.run}: {event.stage}" if event.run else event.stage
            progress.update(task, completed=event.fraction, description=description)

        yield report


def print_results(table: "pd.DataFrame", notes: Iterable[str], out: Path, verdict: str = "") -> None:
    """Print each distinct note, the table, the verdict and where the results were written."""
    for note in dict.fromkeys(notes):
        print(f"Note: {note}")
    figures = table.to_string(
        index=False, na_rep="", float_format=lambda n: format_number(n, ",.0f" if n >= 1000 else ".3f")
    )
    print(*filter(None, [figures, verdict, f"Wrote the results to {out}"]), sep="\n\n")
