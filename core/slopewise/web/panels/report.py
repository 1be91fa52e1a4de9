"""The panels of the Report page: writing the export, its downloads, and a preview."""

from functools import partial
from pathlib import Path

import streamlit as st

from slopewise.jobs import tasks
from slopewise.jobs.job import Job
from slopewise.report import files
from slopewise.study.folder import Study, safe_file_name
from slopewise.web import session
from slopewise.web.downloads import download_url, show_download
from slopewise.web.messages import page_markdown
from slopewise.web.panels import shown_on
from slopewise.web.panels.run_choice import select_run
from slopewise.web.widgets.notices import show_warnings
from slopewise.web.widgets.progress import show_job_status
from slopewise.workflow.runs.comparison import compare_runs

_DOWNLOADS = {
    files.REPORT_HTML: "Report (HTML)",
    files.MAP_PDF: "Map (PDF)",
    files.MAP_PNG: "Map (PNG)",
    files.TABLES_XLSX: "Tables (XLSX)",
}
_PREVIEW_PX = 1000


def show_export(study: Study) -> Path | None:
    """Draw the choice of a run, and the button that exports it or else its downloads.

    Return the export's folder once it is written. A run that is out of date cannot be chosen.
    """
    comparison = compare_runs(study)
    if not comparison.usable:
        stale = (
            "The runs are out of date, so none can be reported. "
            f"The study has changed since they were trained: {comparison.stale_reason()}."
        )
        st.info(page_markdown(stale) if comparison.stale else "No model has been trained yet.")
        session.show_page_link("train", "Train again" if comparison.stale else "Train a model")
        return None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = select_run(comparison, comparison.usable)
        study = shown_on.with_visitors_choice(study)
        folder = files.export_folder(study, run)
        if not folder.exists():
            _show_start_button("Write the report", tasks.EXPORT_TASK, study=study, run=run)
    if not folder.exists():
        show_warnings(run.warnings)
        st.caption(
            "You get a report to read and print, a map to scale, GIS layers and tables. They show the study's "
            "zones, exposure and scenarios as they are now, so write them again after any change."
            if run.grid
            else "You get a report to read and print, and its tables. A table of samples has no map."
        )
        return None
    with st.container(horizontal=True):
        for name, label in _DOWNLOADS.items():
            if (folder / name).exists():
                show_download(label, folder / name, _download_name(study, name))
        if run.grid:
            show_download(
                "GIS layers (zip)",
                partial(files.zip_folder, folder / files.GIS_FOLDER),
                _download_name(study, "gis.zip"),
            )
    return folder


def show_archive(study: Study) -> None:
    """Draw the button that packs the study into a zip file, or the download once it is packed."""
    path = files.study_archive_path(study)
    st.caption(
        "Pack the whole study into one zip file, with its input files, runs and scenarios. A colleague can open it "
        "from the Start page on another computer. Check that you are allowed to share the data."
    )
    if path.exists():
        label = f"Study (zip, {path.stat().st_size / 1e6:,.1f} MB)"
        show_download(label, path, _download_name(study, files.STUDY_ZIP))
    else:
        _show_start_button("Pack the study", tasks.ARCHIVE_TASK, primary=False, study=study)


def show_report_preview(folder: Path) -> None:
    """Show the report and the print map of an export's folder, in tabs."""

    def report() -> None:
        # In a frame, the report's own links would otherwise lead to the dashboard's address.
        page = (folder / files.REPORT_HTML).read_text("utf-8")
        st.iframe(page.replace("<head>", '<head><base href="about:srcdoc">', 1), height=_PREVIEW_PX)

    tabs = {"Report": report}
    if (folder / files.MAP_PNG).exists():
        tabs["Print map"] = partial(_show_map, folder / files.MAP_PNG)
    session.show_lazy_tabs(tabs)


def _show_map(path: Path) -> None:
    st.html(
        f'<img src="{download_url(path, path.name)}" alt="The print map" style="width: min(100%, 60rem)">'
    )


def show_export_progress() -> None:
    """Show the progress or the failure of the latest export and archive jobs."""
    for job in _export_jobs():
        show_job_status(job)


def _export_jobs() -> list[Job]:
    jobs = (session.latest_job(task) for task in (tasks.EXPORT_TASK, tasks.ARCHIVE_TASK))
    return list(filter(None, jobs))


def _show_start_button(label: str, task: str, primary: bool = True, **arguments: object) -> None:
    """Draw a button that starts a task. Only one runs at a time, since the page has one progress bar."""
    st.button(
        label,
        on_click=session.guard_callback(partial(session.submit_job, task, needs_room=False, **arguments)),
        type="primary" if primary else "secondary",
        disabled=any(job.active for job in _export_jobs()),
    )


def _download_name(study: Study, name: str) -> str:
    return f"{safe_file_name(study.settings.name)}-{name}"
