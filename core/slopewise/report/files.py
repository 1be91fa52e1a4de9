"""The names of an export's files, and where the dashboard caches them. This imports nothing that draws."""

import io
import zipfile
from importlib.metadata import version
from pathlib import Path

from slopewise.storage.digests import digest
from slopewise.study.folder import Study
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run, folder_digest, read_runs
from slopewise.study.scenarios import read_scenarios

REPORT_HTML = "report.html"
MAP_PDF = "map.pdf"
MAP_PNG = "map.png"
TABLES_XLSX = "tables.xlsx"
GIS_FOLDER = "gis"
STUDY_ZIP = "study.zip"


def export_folder(study: Study, run: Run) -> Path:
    """Return the folder in the cache for a run's export.

    Its name changes with anything that the report says, so an outdated report is never offered.
    """
    return study.cache.path(*export_cache_key(study, run), suffix="")


def study_archive_path(study: Study) -> Path:
    """Return the path in the cache for the study's zip. It changes with anything that the zip holds."""
    kept = folder_digest(study.results), folder_digest(study.experiments)
    return study.cache.path("study zip", _study_digest(study), kept, suffix=".zip")


def zip_folder(folder: Path) -> bytes:
    """Return a folder's files as the bytes of one zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(folder.iterdir()):
            archive.write(file, file.name)
    return buffer.getvalue()


def export_cache_key(study: Study, run: Run) -> tuple[str, ...]:
    """Return the cache key of a run's export."""
    return (
        "export",
        run.name,
        folder_digest(run.folder(study.results), "protocol-*", "*.aux.xml"),
        _study_digest(study),
    )


def _study_digest(study: Study) -> str:
    """Return a digest of the study's data, settings, scenarios and runs, and of the version of Slopewise."""
    scenarios = read_scenarios(study)
    files = study.settings.exposure.files()
    files += [file for scenario in scenarios for file in scenario.files()]
    sources = [study.source(file) for file in files]
    return digest(
        version("slopewise"),
        study.fingerprint_digest(),
        study.settings.model_dump_json(),
        [scenario.model_dump_json() for scenario in scenarios],
        [source.path.is_file() and source.key() for source in sources],
        [run_cache_key(study, run) for run in read_runs(study.results)],
    )
