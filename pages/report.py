"""Report: the hand-over, and the whole study as one zip."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import report

study = session.require_data()

handover, whole = st.columns([2, 1], border=True)
with handover:
    st.subheader("For the council")
    folder = report.show_export(study)
with whole:
    st.subheader("For a colleague")
    report.show_archive(study)

report.show_export_progress()
if folder:
    report.show_report_preview(folder)
