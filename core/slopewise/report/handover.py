"""Writing the hand-over: the report, the print map, GIS layers and tables of one run."""

from pathlib import Path

from slopewise.geodata.outputs import OutputFolder
from slopewise.progress import Event, Reporter, share, silent
from slopewise.report.document import document
from slopewise.report.drawing import house_style
from slopewise.report.files import GIS, MAP_PDF, MAP_PNG, REPORT, STUDY_ZIP, TABLES
from slopewise.report.findings import gather
from slopewise.report.gis import PACKAGE, write_gis
from slopewise.report.maps import Painter
from slopewise.report.print_map import write_print_map
from slopewise.report.tables import tables_of, workbook
from slopewise.study.folder import Study
from slopewise.study.inputs import input_paths
from slopewise.workflow.handover.finished import current_run, open_results
from slopewise.workflow.handover.packing import write_study_zip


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
    maps = [MAP_PDF, MAP_PNG, f"{GIS}/{PACKAGE}"] if chosen.grid else []
    folder.require_replaceable(REPORT, TABLES, *maps, *[STUDY_ZIP] * pack)
    with folder.writing() as scratch, house_style():
        findings = gather(opened, chosen, device, share(report, 0, 0.4))
        painter = Painter(findings, findings.mapped) if findings.mapped else None
        report(Event("Writing the report", 0.4))
        tables = tables_of(findings)
        (scratch / TABLES).write_bytes(workbook(findings, tables))
        (scratch / REPORT).write_text(document(findings, tables, painter), "utf-8")
        if painter:
            report(Event("Drawing the print map", 0.6))
            write_print_map(painter, scratch / MAP_PDF, scratch / MAP_PNG)
            report(Event("Writing GIS layers", 0.85))
            write_gis(findings, painter.mapped, scratch / GIS)
        if pack:
            write_study_zip(opened, scratch / STUDY_ZIP, share(report, 0.95, 1))
        files = sorted(file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file())
    return [out / file for file in files]
