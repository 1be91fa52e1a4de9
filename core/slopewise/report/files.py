"""The hand-over's files, and where the dashboard keeps them. This loads nothing that draws."""

import io
import zipfile
from importlib.metadata import version
from pathlib import Path

from slopewise.errors import InputError
from slopewise.progress import Reporter, sub_reporter
from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run, folder_digest, read_runs
from slopewise.study.scenarios import read_scenarios
from slopewise.workflow.maps.zones import run_cache_key
from slopewise.workflow.runs.importance import explain_run

REPORT_HTML = "report.html"
MAP_PDF = "map.pdf"
MAP_PNG = "map.png"
TABLES_XLSX = "tables.xlsx"
GIS_FOLDER = "gis"
STUDY_ZIP = "study.zip"


def export_folder(study: Study, run: Run) -> Path:
    """It exists only while nothing that it speaks of has changed, so an outdated report is never offered."""
    return study.cache.path(*_handover_key(study, run), suffix="")


def study_archive_path(study: Study) -> Path:
    kept = folder_digest(study.results), folder_digest(study.experiments)
    return study.cache.path("study zip", _state(study), kept, suffix=".zip")


def build_export(study: Study, run: Run, report: Reporter) -> None:
    """For the dashboard's worker."""
    from slopewise.report.export import write_report

    if not study.read_only:  # it is kept with the run, and so is part of the key
        explain_run(study, run.name, report=sub_reporter(report, 0, 0.2))
    key = _handover_key(study, run)

    def write(folder: Path) -> None:
        write_report(study, folder, run=run.name, report=sub_reporter(report, 0.2, 1))
        if _handover_key(study, run) != key:
            raise InputError("The study changed while its report was being written. Write it again.")

    with study.cache.in_use():
        study.cache.file(*key, make=write, suffix="")


def build_study_archive(study: Study, report: Reporter) -> None:
    """For the dashboard's worker."""
    from slopewise.workflow.archive.packing import write_study_zip

    write_study_zip(study, study_archive_path(study), report)


def zip_folder(folder: Path) -> bytes:
    """A folder's files as one download."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(folder.iterdir()):
            archive.write(file, file.name)
    return buffer.getvalue()


def _handover_key(study: Study, run: Run) -> tuple[str, ...]:
    return (
        "hand-over",
        run.name,
        folder_digest(run.folder(study.results), "protocol-*", "*.aux.xml"),
        _state(study),
    )


def _state(study: Study) -> str:
    scenarios = read_scenarios(study)
    files = study.settings.exposure.files()
    files += [file for scenario in scenarios for change in scenario.changes for file in change.files()]
    sources = [study.source(file) for file in files]
    return digest(
        version("slopewise"),
        study.fingerprint_digest(),
        study.settings.model_dump_json(),
        [scenario.model_dump_json() for scenario in scenarios],
        [source.path.is_file() and source.key() for source in sources],
        [run_cache_key(study, run) for run in read_runs(study.results)],
    )
