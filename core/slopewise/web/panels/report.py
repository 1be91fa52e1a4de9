"""The Report page: having the hand-over written, its downloads, and a look at it."""

from functools import partial
from pathlib import Path

import streamlit as st

from slopewise.jobs import tasks
from slopewise.jobs.job import Job
from slopewise.report import files
from slopewise.study.folder import Study, safe_file_name
from slopewise.web import session
from slopewise.web.downloads import download_url, show_download
from slopewise.web.markdown import escape_markdown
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
    """The folder of the chosen run's hand-over, once it is written. A stale run cannot be chosen."""
    comparison = compare_runs(study)
    if not comparison.usable:
        stale = f"The study has changed since its runs were made, so none can be reported: {comparison.stale_reason()}."
        st.info(escape_markdown(stale) if comparison.stale else "No model has been trained yet.")
        session.show_page_link("train", "Train again" if comparison.stale else "Train one")
        return None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = select_run(comparison, comparison.usable)
        folder = files.export_folder(study, run)
        if not folder.exists():
            _start("Write the report", tasks.EXPORT_TASK, study=study, run=run)
    if not folder.exists():
        show_warnings(run.warnings)
        st.caption(
            "A report to read and print, a map to scale, GIS layers and tables. They follow the study's zones, "
            "exposure and scenarios, and are written anew after any change."
            if run.grid
            else "A report to read and print, and its tables. A table of samples has no map."
        )
        return None
    with st.container(horizontal=True):
        for name, label in _DOWNLOADS.items():
            if (folder / name).exists():
                show_download(label, folder / name, _named(study, name))
        if run.grid:
            show_download(
                "GIS layers (zip)",
                partial(files.zip_folder, folder / files.GIS_FOLDER),
                _named(study, "gis.zip"),
            )
    return folder


def show_archive(study: Study) -> None:
    path = files.study_archive_path(study)
    st.caption(
        "The whole study, with its input files, runs and scenarios. It opens from the Start page of any computer. "
        "Check that you may pass the data on."
    )
    if path.exists():
        label = f"Study (zip, {path.stat().st_size / 1e6:,.1f} MB)"
        show_download(label, path, _named(study, files.STUDY_ZIP))
    else:
        _start("Pack the study", tasks.ARCHIVE_TASK, primary=False, study=study)


def show_report_preview(folder: Path) -> None:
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
    for job in _jobs():
        show_job_status(job)


def _jobs() -> list[Job]:
    found = (session.latest_job(task) for task in (tasks.EXPORT_TASK, tasks.ARCHIVE_TASK))
    return list(filter(None, found))


def _start(label: str, task: str, primary: bool = True, **arguments: object) -> None:
    """One at a time, since the page has one progress bar."""
    st.button(
        label,
        on_click=session.guard_callback(partial(session.submit_job, task, needs_room=False, **arguments)),
        type="primary" if primary else "secondary",
        disabled=any(job.active for job in _jobs()),
    )


def _named(study: Study, name: str) -> str:
    return f"{safe_file_name(study.settings.name)}-{name}"
