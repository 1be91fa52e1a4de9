"""Report: the export of a run's report, maps and tables, and the whole study as one zip file."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import report

study = session.require_data()

export, archive = st.columns([2, 1], border=True)
with export:
    st.subheader("For the council")
    folder = report.show_export(study)
with archive:
    st.subheader("For a colleague")
    report.show_archive(study)

report.show_export_progress()
if folder:
    report.show_report_preview(folder)
