"""Writing the hand-over: the report, the print map, GIS layers and tables of one run."""

from pathlib import Path

from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.report.data import collect_report_data
from slopewise.report.document import render_report
from slopewise.report.drawing import print_style
from slopewise.report.files import GIS_FOLDER, MAP_PDF, MAP_PNG, REPORT_HTML, STUDY_ZIP, TABLES_XLSX
from slopewise.report.gis import GEOPACKAGE, write_gis_layers
from slopewise.report.maps import MapRenderer
from slopewise.report.print_map import write_print_map
from slopewise.report.tables import build_report_tables, build_workbook
from slopewise.storage.outputs import OutputFolder
from slopewise.study.folder import Study
from slopewise.study.inputs import input_paths
from slopewise.workflow.archive.packing import write_study_zip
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
    """Report on the named run, or else the best; with `pack`, add the whole study as a zip. Returns the files.

    `results` is a study or a folder that `run_study` wrote to; `study` is needed only if that folder's study has
    moved away from it. Nothing in `out` changes until all is ready, so a report never lies beside the map of another
    run. A table of samples has no map and no GIS layers.
    """
    opened, out = results if isinstance(results, Study) else open_results(results, run, study), Path(out)
    chosen = current_run(opened, run)
    opened.require_writable(out)
    folder = OutputFolder(out, input_paths(opened))
    maps = [MAP_PDF, MAP_PNG, f"{GIS_FOLDER}/{GEOPACKAGE}"] if chosen.grid else []
    folder.require_replaceable(REPORT_HTML, TABLES_XLSX, *maps, *[STUDY_ZIP] * pack)
    with folder.staging() as scratch, print_style():
        findings = collect_report_data(opened, chosen, device, sub_reporter(report, 0, 0.4))
        painter = MapRenderer(findings, findings.map_data) if findings.map_data else None
        report(ProgressEvent("Writing the report", 0.4))
        tables = build_report_tables(findings)
        (scratch / TABLES_XLSX).write_bytes(build_workbook(findings, tables))
        (scratch / REPORT_HTML).write_text(render_report(findings, tables, painter), "utf-8")
        if painter:
            report(ProgressEvent("Drawing the print map", 0.6))
            write_print_map(painter, scratch / MAP_PDF, scratch / MAP_PNG)
            report(ProgressEvent("Writing GIS layers", 0.85))
            write_gis_layers(findings, painter.map_data, scratch / GIS_FOLDER)
        if pack:
            write_study_zip(opened, scratch / STUDY_ZIP, sub_reporter(report, 0.95, 1))
        files = sorted(file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file())
    return [out / file for file in files]
