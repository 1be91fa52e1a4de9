"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from slopewise.cli.launch import launch_dashboard
from slopewise.errors import ModelTrainingError
from slopewise.executor import Executor

if TYPE_CHECKING:
    from slopewise.study.folder import Study
    from slopewise.study.runs.reading import Run


def _trim_cache(*result: object, **options: object) -> None:
    from slopewise.storage.cache import Cache

    Cache.for_user().trim()


app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
    epilog="\b\nTo try it:\n  slopewise example valley --out valley\n  slopewise run valley --out valley/results",
)
app.callback(invoke_without_command=True, result_callback=_trim_cache)(launch_dashboard)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's TOML file, or its folder.")]
OutOption = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder to write to.")]
ModelsOption = Annotated[
    list[str] | None,
    _option("NAME[:OPTIMIZER]", "Such as logistic, mlp:bbo or a paper's preset; repeat for several."),
]
DeviceOption = Annotated[str, _option("NAME", "Where to compute: auto, cuda, mps or cpu.")]
SchedulerOption = Annotated[
    str | None, _option("ADDRESS", "A Dask scheduler, whose workers score maps and run trials.")
]


def _opened(path: Path) -> "Study":
    """Called before the engine is imported, so that a fault in the study file is told at once."""
    from slopewise.study.folder import Study

    return Study.open(path)


def _connected(scheduler: str | None, device: str) -> AbstractContextManager[Executor | None]:
    if scheduler is None:
        return nullcontext()
    from slopewise.jobs.cluster import Cluster

    return Cluster(scheduler, device=device)


@app.command("example")
def example_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="valley (simulated) or balakot (a download).")],
    out: OutOption,
) -> None:
    """Write an example study."""
    from slopewise.cli.console import console_progress
    from slopewise.examples import EXAMPLES, write_example

    with console_progress() as report:
        write_example(name, out, report=report)
    typer.echo(f"{EXAMPLES[name].credit}\nWrote the study to {out}. Train it with `slopewise run`.")


@app.command("factors")
def factors_command(study: StudyPath, out: OutOption) -> None:
    """Align and screen a study's factors.

    Writes factors/<name>.tif, frequency.csv and collinearity.csv.
    """
    opened = _opened(study)
    from slopewise.cli.console import console_progress, print_results
    from slopewise.workflow.screening import screen_factors

    with console_progress() as report:
        screening = screen_factors(opened, out, report=report)
    print_results(screening.collinearity, screening.notes, out)


@app.command("units")
def units_command(
    dem: Annotated[Path, typer.Argument(metavar="DEM", help="An elevation raster.")],
    out: OutOption,
    threshold_m2: Annotated[
        list[float] | None,
        _option("AREA", "The catchment area at which a stream begins. More gives larger units."),
    ] = None,
    count: Annotated[list[int] | None, _option("N", "About how many units to cut.")] = None,
    method: Annotated[
        Literal["half_basins", "overlay"], typer.Option(help="How units are bounded.")
    ] = "half_basins",
    split_variance: Annotated[
        float | None, _option("N", "Split units whose aspects vary more than this, from 0 to 1.")
    ] = None,
    sliver_m2: Annotated[float | None, _option("AREA", "Merge smaller pieces into a neighbour.")] = None,
    plains_slope_deg: Annotated[
        float | None, _option("DEGREES", "Leave out wide ground gentler than this.")
    ] = None,
    polygons: Annotated[bool, typer.Option("--polygons", help="Also write a GeoPackage.")] = False,
    crs: Annotated[str | None, _option("CODE", "The DEM's true CRS, such as EPSG:32643.")] = None,
    cell_size: Annotated[float | None, _option("METRES", "The size of a cell. Default: the DEM's.")] = None,
) -> None:
    """Cut a DEM into slope units.

    Repeat --threshold-m2 or --count for several scales; with neither, the scale is chosen from the terrain.
    Writes units-<threshold>.tif for each scale, and scales.csv.
    """
    from slopewise.cli.console import console_progress, print_results
    from slopewise.study.settings.study import StudySettings, validate_settings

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
        validate_settings(
            StudySettings,
            {"dem": str(dem), "units": shared | size, "crs": crs, "cell_size": cell_size},
            "slopewise units",
        )
        for size in sizes or [{}]
    ]
    from slopewise.workflow.slope_units import cut_units

    scales = [settings.units.slope_unit_settings() for settings in given]
    with console_progress() as report:
        table = cut_units(
            dem, out, scales, polygons=polygons, crs=given[0].crs, cell_size=cell_size, report=report
        )
    print_results(table, (), out)


@app.command("run")
def run_command(
    study: StudyPath,
    out: OutOption,
    model: ModelsOption = None,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Train, validate and map.

    With no --model, runs the study's [[models]], or else ensemble beside logistic. Writes metrics.csv, and for
    each run a folder with susceptibility.tif, zones.tif and the saved model.
    """
    opened = _opened(study)
    from slopewise.cli.console import console_progress
    from slopewise.study.runs.reading import read_runs
    from slopewise.workflow.training.run import run_study

    try:
        with _connected(scheduler, device) as executor, console_progress() as report:
            runs = run_study(opened, out, model or (), device=device, executor=executor, report=report)
    except ModelTrainingError as error:
        if error.finished:
            _show_runs([run for run in read_runs(out) if run.name in error.finished], out)
        raise
    _show_runs(runs, out)


def _show_runs(runs: "list[Run]", out: Path) -> None:
    from slopewise.cli.console import print_results
    from slopewise.display.names import run_notes
    from slopewise.workflow.runs.comparison import describe_latest_period_test, held_out_table, paired_verdict

    notes = [*(line for run in runs for line in run.input_log), *run_notes(runs, str)]
    notes += [f"{run.name}: {caution}" for run in runs for caution in run.score_warnings]
    findings = [
        runs[0].small_inventory_note,
        *paired_verdict(runs, out).sentences(),
        describe_latest_period_test(runs),
    ]
    print_results(held_out_table(runs), notes, out, " ".join(filter(None, findings)))


@app.command("experiment")
def experiment_command(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="Such as inertia, population or setting; a wrong name lists them all."
        ),
    ],
    study: StudyPath,
    out: OutOption,
    model: ModelsOption = None,
    setting: Annotated[
        str | None, _option("KEY", "The setting to vary. Default: the experiment's own.")
    ] = None,
    value: Annotated[list[str] | None, _option("N", "A value to try; repeat for several.")] = None,
    budget: Annotated[
        Literal["quick", "standard", "thorough"], typer.Option(help="How much effort each trial gets.")
    ] = "quick",
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Run one of the papers' experiments.

    Writes its table and charts as NAME*.csv and NAME.html. Run it again to resume it.
    """
    opened = _opened(study)
    from slopewise.cli.console import console_progress, print_results
    from slopewise.display.charts import write_charts_html
    from slopewise.display.charts.experiments import outdated_sweep_charts, sweep_charts
    from slopewise.workflow.experiments.requests import ExperimentRequest
    from slopewise.workflow.experiments.sweep import experiment_output_folder, run_experiment
    from slopewise.workflow.experiments.values import format_values, parse_values

    asked = ExperimentRequest(name=name, models=tuple(model or ()), setting=setting)
    values = parse_values("; ".join(value or ()), opened, asked)
    with _connected(scheduler, device) as executor, console_progress() as report:
        sweep = run_experiment(
            name,
            opened,
            out,
            models=model or (),
            setting=setting,
            values=values,
            budget=budget,
            device=device,
            executor=executor,
            report=report,
        )
    with experiment_output_folder(opened, out).staging() as new:
        write_charts_html(new / f"{name}.html", sweep_charts(sweep))
        if sweep.earlier:
            write_charts_html(new / f"{name}-earlier.html", outdated_sweep_charts(sweep))
    notes = sweep.refusals
    notes += [f"Earlier results are in {name}-earlier.csv and .html. {one.warning}" for one in sweep.earlier]
    tried = ["" if trial.value is None else format_values([trial.value]) for trial, _ in sweep.scored]
    print_results(sweep.table().assign(**{asked.varied_setting: tried}), notes, out)


@app.command("predict")
def predict_command(
    run_dir: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="The folder of one saved run.")],
    study: StudyPath,
    out: OutOption,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Apply a saved run to another study's ground.

    That study needs the run's factors, and no landslides. Writes susceptibility.tif and zones.tif, or for a table
    scores.csv.
    """
    opened = _opened(study)
    from slopewise.cli.console import console_progress, print_results
    from slopewise.workflow.transfer import prediction

    with _connected(scheduler, device) as executor, console_progress() as report:
        predicted = prediction.predict(run_dir, opened, out, device=device, executor=executor, report=report)
    print_results(predicted.zones, predicted.notes, out)


@app.command("report")
def report_command(
    results_dir: Annotated[
        Path, typer.Argument(metavar="RESULTS_DIR", help="What `slopewise run` wrote, or a study's folder.")
    ],
    out: OutOption,
    run: Annotated[str | None, _option("NAME", "The run to map. Default: the best held-out score.")] = None,
    study: Annotated[Path | None, _option("PATH", "The study of these results, if it has moved.")] = None,
    pack: Annotated[bool, typer.Option("--zip", help="Also write the whole study as study.zip.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Write the report, print map, GIS layers and tables."""
    from slopewise.cli.console import console_progress
    from slopewise.report.export import write_report

    with console_progress() as report:
        files = write_report(results_dir, out, run=run, study=study, pack=pack, device=device, report=report)
    typer.echo("\n".join(f"Wrote {file}" for file in files))
