"""The commands that take finished runs elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from slopewise.cli.commands import Device, Out, Scheduler, StudyPath, connected

app = typer.Typer()


@app.command()
def predict(
    run_dir: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="The folder of one saved run.")],
    study: StudyPath,
    out: Out,
    device: Device = "auto",
    scheduler: Scheduler = None,
) -> None:
    """Apply a saved run to a study's layers. The study needs no landslides."""
    from slopewise.cli.console import progress_bar, show
    from slopewise.workflow.handover import prediction

    with connected(scheduler, device) as executor, progress_bar() as report:
        predicted = prediction.predict(run_dir, study, out, device=device, executor=executor, report=report)
    show(predicted.zones, predicted.notes, out)


@app.command("report")
def hand_over(
    results_dir: Annotated[
        Path, typer.Argument(metavar="RESULTS_DIR", help="What `slopewise run` wrote, or a study's folder.")
    ],
    out: Out,
    run: Annotated[
        str | None, typer.Option(metavar="NAME", help="The run to map. Default: the best held-out score.")
    ] = None,
    pack: Annotated[bool, typer.Option("--zip", help="Also write the whole study as study.zip.")] = False,
    device: Device = "auto",
) -> None:
    """Write the report, the print map, GIS layers and tables."""
    from slopewise.cli.console import progress_bar
    from slopewise.report.handover import write_report

    with progress_bar() as report:
        files = write_report(results_dir, out, run=run, pack=pack, device=device, report=report)
    typer.echo("\n".join(f"Wrote {file}" for file in files))
