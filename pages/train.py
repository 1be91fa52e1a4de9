"""Train: pick models and optimizers, and watch them learn."""

import streamlit as st

from slopewise.web import session
from slopewise.web.panels import train

st.title("Train")
study = session.require_data()

train.models(study)
with st.expander("Validation and sampling"):
    train.protocol(study)
train.training_run(study)
