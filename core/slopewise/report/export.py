"""Exporting one run: its report, print map, GIS layers and tables."""

from pathlib import Path

from slopewise.errors import InputError
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.report.data import collect_report_data
from slopewise.report.document import render_report
from slopewise.report.drawing import print_style
from slopewise.report.files import (
    GIS_FOLDER,
    MAP_PDF,
    MAP_PNG,
    REPORT_HTML,
    STUDY_ZIP,
    TABLES_XLSX,
    export_cache_key,
    study_archive_path,
)
from slopewise.report.gis import GEOPACKAGE, write_gis_layers
from slopewise.report.maps import MapRenderer
from slopewise.report.print_map import write_print_map
from slopewise.report.tables import build_report_tables, build_workbook
from slopewise.storage.outputs import OutputFolder
from slopewise.study.folder import Study
from slopewise.study.inputs import input_paths
from slopewise.study.runs.reading import Run
from slopewise.workflow.archive.packing import write_study_zip
from slopewise.workflow.runs.importance import explain_run
from slopewise.workflow.runs.results_folder import current_run, open_results


def write_report(
    results: Study | Path | str,
    out: Path | str,
    *,
    run: str | None = None,
    study: Path | str | None = None,
    pack: bool = False,
    device: str = "auto",
    report: Reporter = silent,
) -> list[Path]:
    """Write a run's HTML report, print map, GIS layers and tables to a folder.

    Nothing in `out` changes until all is ready, so a report never lies beside the map of another run. A table of
    samples has no map and no GIS layers.

    Parameters
    ----------
    results : Study, Path or str
        A study, or a folder that `run_study` wrote to.
    out : Path or str
        The folder to write to.
    run : str, optional
        The name of the run. The default is the best one.
    study : Path or str, optional
        Where the study is now. It is needed only if the study has moved away from its results.
    pack : bool
        Whether to add the whole study as `study.zip`.
    device : str
        "auto", "cuda", "mps" or "cpu".
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    list of Path
        The files that were written.

    Raises
    ------
    InputError
        If there is no such run, the run is stale, or a file of the user's in `out` would be overwritten.

    Examples
    --------
    >>> import slopewise
    >>> files = slopewise.write_report("valley", "report", run="logistic")  # doctest: +SKIP
    """
    opened, out = results if isinstance(results, Study) else open_results(results, run, study), Path(out)
    chosen = current_run(opened, run)
    opened.require_writable(out)
    folder = OutputFolder(out, input_paths(opened))
    maps = [MAP_PDF, MAP_PNG, f"{GIS_FOLDER}/{GEOPACKAGE}"] if chosen.grid else []
    folder.require_replaceable(REPORT_HTML, TABLES_XLSX, *maps, *[STUDY_ZIP] * pack)
    with folder.staging() as scratch, print_style():
        data = collect_report_data(opened, chosen, device, sub_reporter(report, 0, 0.4))
        renderer = MapRenderer(data, data.map_data) if data.map_data else None
        report(ProgressEvent("Writing the report", 0.4))
        tables = build_report_tables(data)
        (scratch / TABLES_XLSX).write_bytes(build_workbook(data, tables))
        (scratch / REPORT_HTML).write_text(render_report(data, tables, renderer), "utf-8")
        if renderer:
            report(ProgressEvent("Drawing the print map", 0.6))
            write_print_map(renderer, scratch / MAP_PDF, scratch / MAP_PNG)
            report(ProgressEvent("Writing GIS layers", 0.85))
            write_gis_layers(data, renderer.map_data, scratch / GIS_FOLDER)
        if pack:
            write_study_zip(opened, scratch / STUDY_ZIP, sub_reporter(report, 0.95, 1))
        files = sorted(file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file())
    return [out / file for file in files]


def build_export(study: Study, run: Run, report: Reporter) -> None:
    """Write a run's export to its `export_folder` in the cache. The dashboard's worker runs this."""
    if not study.read_only:  # the explanation is saved with the run, and so is part of the key
        explain_run(study, run.name, report=sub_reporter(report, 0, 0.2))
    key = export_cache_key(study, run)

    def write(folder: Path) -> None:
        write_report(study, folder, run=run.name, report=sub_reporter(report, 0.2, 1))
        if export_cache_key(study, run) != key:
            raise InputError("The study changed while its report was being written. Write it again.")

    with study.cache.in_use():
        study.cache.file(*key, make=write, suffix="")


def build_study_archive(study: Study, report: Reporter) -> None:
    """Pack the study into the zip at `study_archive_path`. The dashboard's worker runs this."""
    write_study_zip(study, study_archive_path(study), report)
