"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from slopewise.cli.launch import launch_dashboard
from slopewise.errors import InputError, ModelTrainingError
from slopewise.executor import Executor

if TYPE_CHECKING:
    from slopewise.study.folder import Study
    from slopewise.study.runs.reading import Run


def _trim_cache(*result: object, **options: object) -> None:
    """Bring the user's cache back within its size limit, once a command has ended."""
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
    _option(
        "NAME[:OPTIMIZER]",
        "A model to train, such as logistic, mlp:bbo or a paper's preset. Repeat for several.",
    ),
]
DeviceOption = Annotated[str, _option("NAME", "Where to compute: auto, cuda, mps or cpu.")]
SchedulerOption = Annotated[
    str | None,
    _option("ADDRESS", "The address of a Dask scheduler, to compute maps and trials on its workers."),
]


def _open_study(path: Path) -> "Study":
    """Open a study. Commands do so before they import the engine, so that a faulty study file is reported at once."""
    from slopewise.study.folder import Study

    return Study.open(path)


def _connect_executor(scheduler: str | None, device: str) -> AbstractContextManager[Executor | None]:
    """Return a context that gives the Dask cluster at this address, or None if there is no address."""
    if scheduler is None:
        return nullcontext()
    from slopewise.jobs.cluster import Cluster

    return Cluster(scheduler, device=device)


@app.command("example")
def example_command(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="Either valley (simulated) or balakot (real data, downloaded)."),
    ],
    out: OutOption,
) -> None:
    """Write an example study to a new folder."""
    from slopewise.cli.console import console_progress
    from slopewise.examples import EXAMPLES, write_example

    with console_progress() as report:
        write_example(name, out, report=report)
    typer.echo(
        f"{EXAMPLES[name].credit}\nWrote the study to {out}. To train models on it, use `slopewise run`."
    )


@app.command("factors")
def factors_command(study: StudyPath, out: OutOption) -> None:
    """Put a study's factors on one grid, and screen them.

    Writes each factor as factors/<name>.tif, the frequency ratio (LF) of each of its classes in frequency.csv, and
    how far the factors repeat each other in collinearity.csv.
    """
    loaded = _open_study(study)
    from slopewise.cli.console import console_progress, print_results
    from slopewise.workflow.screening import screen_factors

    with console_progress() as report:
        screening = screen_factors(loaded, out, report=report)
    print_results(screening.collinearity, screening.notes, out)


@contextmanager
def _name_settings_as_options() -> Iterator[None]:
    """Reword errors for `slopewise units`, which has no study file, so that they name its options."""
    try:
        yield
    except InputError as error:
        setting = r"`(\w+)` under \[units\]|`(crs|cell_size)`"
        message = re.sub(setting, lambda key: "--" + (key[1] or key[2]).replace("_", "-"), str(error))
        raise InputError(message) from error


@app.command("units")
@_name_settings_as_options()
def units_command(
    dem: Annotated[Path, typer.Argument(metavar="DEM", help="An elevation raster.")],
    out: OutOption,
    threshold_m2: Annotated[
        list[float] | None,
        _option(
            "AREA", "The catchment area, in m2, at which a stream begins. A larger area gives larger units."
        ),
    ] = None,
    count: Annotated[list[int] | None, _option("N", "About how many units to cut.")] = None,
    method: Annotated[
        Literal["half_basins", "overlay"],
        typer.Option(help="Take each bank of a stream as a unit, or overlay valley and ridge catchments."),
    ] = "half_basins",
    split_variance: Annotated[
        float | None,
        _option("N", "Split a unit if the circular variance of its aspects (0 to 1) is above this."),
    ] = None,
    sliver_m2: Annotated[
        float | None, _option("AREA", "Merge pieces smaller than this area, in m2, into a neighbour.")
    ] = None,
    plains_slope_deg: Annotated[
        float | None, _option("DEGREES", "Leave out plains: wide ground that is gentler than this slope.")
    ] = None,
    polygons: Annotated[
        bool, typer.Option("--polygons", help="Also write the units as polygons in a GeoPackage.")
    ] = False,
    crs: Annotated[
        str | None, _option("CODE", "The DEM's CRS, such as EPSG:32643, if its own is missing or wrong.")
    ] = None,
    cell_size: Annotated[float | None, _option("METRES", "The size of a cell. Default: the DEM's.")] = None,
) -> None:
    """Cut a DEM into slope units.

    Repeat --threshold-m2 or --count to cut at several scales. With neither, the scale is chosen from the
    terrain.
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
    """Train and validate models, and map the susceptibility.

    With no --model, it trains the models that the study lists, or else ensemble and logistic. Writes metrics.csv,
    and for each model a folder with susceptibility.tif, zones.tif and the saved model.
    """
    loaded = _open_study(study)
    from slopewise.cli.console import console_progress
    from slopewise.study.runs.reading import read_runs
    from slopewise.workflow.training.run import run_study

    try:
        with _connect_executor(scheduler, device) as executor, console_progress() as report:
            runs = run_study(loaded, out, model or (), device=device, executor=executor, report=report)
    except ModelTrainingError as error:
        if error.finished:
            _show_runs([run for run in read_runs(out) if run.name in error.finished], out)
        raise
    _show_runs(runs, out)


def _show_runs(runs: "list[Run]", out: Path) -> None:
    """Print the runs' held-out scores, with their notes and warnings and the verdict on which is best."""
    from slopewise.cli.console import print_results
    from slopewise.display.names import run_notes
    from slopewise.workflow.runs.comparison import describe_latest_period_test, held_out_table, paired_verdict

    notes = [*(line for run in runs for line in run.input_log), *run_notes(runs, str)]
    notes += [f"{run.name}: {warning}" for run in runs for warning in run.score_warnings]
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
            metavar="NAME",
            help="The experiment, such as inertia, population or setting. An unknown name lists them all.",
        ),
    ],
    study: StudyPath,
    out: OutOption,
    model: ModelsOption = None,
    setting: Annotated[
        str | None, _option("KEY", "The setting to vary. Default: the experiment's own.")
    ] = None,
    value: Annotated[
        list[str] | None, _option("N", "A value of that setting to try. Repeat for several.")
    ] = None,
    budget: Annotated[
        Literal["quick", "standard", "thorough"], typer.Option(help="How long each trial may train.")
    ] = "quick",
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Repeat an experiment from the papers, varying one setting.

    Writes its table and charts as NAME*.csv and NAME.html. If it is interrupted, run it again to resume.
    """
    loaded = _open_study(study)
    from slopewise.cli.console import console_progress, print_results
    from slopewise.display.charts import write_charts_html
    from slopewise.display.charts.experiments import outdated_sweep_charts, sweep_charts
    from slopewise.workflow.experiments.requests import ExperimentRequest
    from slopewise.workflow.experiments.sweep import experiment_output_folder, run_experiment
    from slopewise.workflow.experiments.values import format_values, parse_values

    request = ExperimentRequest(name=name, models=tuple(model or ()), setting=setting)
    values = parse_values("; ".join(value or ()), loaded, request)
    with _connect_executor(scheduler, device) as executor, console_progress() as report:
        sweep = run_experiment(
            name,
            loaded,
            out,
            models=model or (),
            setting=setting,
            values=values,
            budget=budget,
            device=device,
            executor=executor,
            report=report,
        )
    with experiment_output_folder(loaded, out).staging() as new:
        write_charts_html(new / f"{name}.html", sweep_charts(sweep))
        if sweep.earlier:
            write_charts_html(new / f"{name}-earlier.html", outdated_sweep_charts(sweep))
    notes = sweep.refusals
    notes += [f"Earlier results are in {name}-earlier.csv and .html. {one.warning}" for one in sweep.earlier]
    trial_values = ["" if trial.value is None else format_values([trial.value]) for trial, _ in sweep.scored]
    print_results(sweep.table().assign(**{request.varied_setting: trial_values}), notes, out)


@app.command("predict")
def predict_command(
    run_dir: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="The folder of one saved run.")],
    study: StudyPath,
    out: OutOption,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Apply a trained model to the area of another study.

    That study must have the factors that the model was trained on. It needs no landslides. Writes
    susceptibility.tif and zones.tif, or scores.csv if the study is a table.
    """
    loaded = _open_study(study)
    from slopewise.cli.console import console_progress, print_results
    from slopewise.workflow.transfer import prediction

    with _connect_executor(scheduler, device) as executor, console_progress() as report:
        predicted = prediction.predict(run_dir, loaded, out, device=device, executor=executor, report=report)
    print_results(predicted.zones, predicted.notes, out)


@app.command("report")
def report_command(
    results_dir: Annotated[
        Path,
        typer.Argument(
            metavar="RESULTS_DIR", help="The folder that `slopewise run` wrote, or a study's folder."
        ),
    ],
    out: OutOption,
    run: Annotated[
        str | None, _option("NAME", "The run to map. Default: the one with the best held-out score.")
    ] = None,
    study: Annotated[
        Path | None, _option("PATH", "Where the study of these results is now, if it has moved.")
    ] = None,
    pack: Annotated[bool, typer.Option("--zip", help="Also write the whole study as study.zip.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Write the report, print map, GIS layers and tables."""
    from slopewise.cli.console import console_progress
    from slopewise.report.export import write_report

    with console_progress() as report:
        files = write_report(results_dir, out, run=run, study=study, pack=pack, device=device, report=report)
    typer.echo("\n".join(f"Wrote {file}" for file in files))
