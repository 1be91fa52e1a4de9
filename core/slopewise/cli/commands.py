"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from slopewise.executor import Executor

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's TOML file, or its folder.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Models = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[:OPTIMIZER]", help="Such as mlp:bbo, or a preset; repeat for several."),
]
Device = Annotated[str, typer.Option(help="auto, cuda, mps or cpu.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers score maps and run trials."),
]


def connected(scheduler: str | None, device: str) -> AbstractContextManager[Executor | None]:
    if scheduler is None:
        return nullcontext()
    from slopewise.jobs.cluster import Cluster

    return Cluster(scheduler, device=device)


@app.command()
def example(
    name: Annotated[str, typer.Argument(help="valley (simulated) or balakot (a download).")], out: Out
) -> None:
    """Write an example study."""
    from slopewise.cli.console import progress_bar
    from slopewise.examples import EXAMPLES, write_example

    with progress_bar() as report:
        write_example(name, out, report=report)
    typer.echo(f"{EXAMPLES[name].credit}\nWrote the study to {out}")


@app.command()
def factors(study: StudyPath, out: Out) -> None:
    """Align and screen a study's factors."""
    from slopewise.cli.console import progress_bar, show
    from slopewise.workflow.screening import screen_factors

    with progress_bar() as report:
        screening = screen_factors(study, out, report=report)
    show(screening.collinearity, screening.notes, out)


@app.command()
def units(
    dem: Annotated[Path, typer.Argument(help="An elevation raster.")],
    out: Out,
    threshold_m2: Annotated[
        list[float] | None,
        typer.Option(help="Catchment area at which a stream begins; repeat for several scales."),
    ] = None,
    count: Annotated[
        list[int] | None, typer.Option(help="A wanted number of units. Neither: automatic.")
    ] = None,
    method: Annotated[
        Literal["half_basins", "overlay"], typer.Option(help="How units are bounded.")
    ] = "half_basins",
    split_variance: Annotated[float | None, typer.Option(help="Split units whose aspects vary more.")] = None,
    sliver_m2: Annotated[float | None, typer.Option(help="Merge smaller pieces into a neighbour.")] = None,
    plains_slope_deg: Annotated[
        float | None, typer.Option(help="Leave out wide ground gentler than this.")
    ] = None,
    polygons: Annotated[bool, typer.Option("--polygons", help="Also write a GeoPackage.")] = False,
    crs: Annotated[str | None, typer.Option(help="The DEM's true CRS, such as EPSG:32643.")] = None,
    cell_size: Annotated[float | None, typer.Option(help="In metres. Default: the DEM's.")] = None,
) -> None:
    """Cut a DEM into slope units."""
    from slopewise.cli.console import progress_bar, show
    from slopewise.study.settings import StudySettings, checked
    from slopewise.workflow.unit_export import cut_units

    shared = {
        "kind": "slope_units",
        "method": method,
        "split_variance": split_variance,
        "sliver_m2": sliver_m2,
        "plains_slope_deg": plains_slope_deg,
    }
    sizes = [{"threshold_m2": value} for value in threshold_m2 or ()] + [
        {"count": value} for value in count or ()
    ]
    given = [
        checked(
            StudySettings,
            {"dem": str(dem), "units": shared | size, "crs": crs, "cell_size": cell_size},
            "slopewise units",
        )
        for size in sizes or [{}]
    ]
    scales = [settings.units.for_cutting() for settings in given]
    with progress_bar() as report:
        table = cut_units(
            dem, out, scales, polygons=polygons, crs=given[0].crs, cell_size=cell_size, report=report
        )
    show(table, (), out)


@app.command()
def run(
    study: StudyPath,
    out: Out,
    model: Models = None,
    device: Device = "auto",
    scheduler: Scheduler = None,
) -> None:
    """Train, validate and map."""
    from slopewise.cli.console import progress_bar, show
    from slopewise.workflow.comparison import held_out_table, verdict
    from slopewise.workflow.training import run_study

    with connected(scheduler, device) as executor, progress_bar() as report:
        runs = run_study(study, out, model or (), device=device, executor=executor, report=report)
    notes = [note for run in runs for note in (*run.accounts, *run.notes)]
    notes += [f"{run.name}: {caution}" for run in runs for caution in run.cautions]
    show(held_out_table(runs), [*notes, " ".join(verdict(runs, out).sentences())], out)


@app.command()
def experiment(
    name: Annotated[
        str, typer.Argument(help="Such as inertia, population or setting; a wrong name lists them all.")
    ],
    study: StudyPath,
    out: Out,
    model: Models = None,
    setting: Annotated[
        str | None, typer.Option(help="The setting to vary. Default: the experiment's own.")
    ] = None,
    value: Annotated[list[str] | None, typer.Option(help="A value to try; repeat for several.")] = None,
    budget: Annotated[
        Literal["quick", "standard", "thorough"], typer.Option(help="For each trial.")
    ] = "quick",
    device: Device = "auto",
    scheduler: Scheduler = None,
) -> None:
    """Run one of the papers' experiments. Run it again to resume it."""
    from slopewise.cli.console import progress_bar, show
    from slopewise.display.charts import write_html
    from slopewise.display.charts.experiments import charts_of
    from slopewise.workflow.experiments.requests import parse_values
    from slopewise.workflow.experiments.sweep import run_experiment

    values = parse_values(" ".join(value or ()))
    with connected(scheduler, device) as executor, progress_bar() as report:
        sweep = run_experiment(
            name,
            study,
            out,
            models=model or (),
            setting=setting,
            values=values,
            budget=budget,
            device=device,
            executor=executor,
            report=report,
        )
    write_html(out / f"{name}.html", charts_of(sweep))
    show(sweep.table(), sweep.refusals, out)
