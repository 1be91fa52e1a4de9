"""Train: pick models and optimizers, and watch them learn."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import protocol, train

study = session.require_data()

train.models(study)
for title, panel in (("Non-landslides", protocol.sampling), ("Validation", protocol.validation)):
    section = st.expander(title, key=title, on_change="rerun")
    if section.open:
        with section:
            panel(study, session.prepared(study))
train.training_run(study)
