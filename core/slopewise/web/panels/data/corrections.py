"""The Data page's switches for the corrections that are made to an inventory and its layers by default."""

from functools import partial

import streamlit as st

from slopewise.study.folder import Study
from slopewise.web.controls import CORRECTIONS_LABEL
from slopewise.web.widgets.forms import show_settings_form
from slopewise.workflow.inputs.editing import set_correction


def show_corrections(study: Study) -> None:
    """Draw the switches, folded away, since few studies need to change them."""
    with st.expander(CORRECTIONS_LABEL):
        st.caption(
            "Slopewise corrects the usual flaws of landslide data by itself, and most studies need no change here. "
            "A change is saved at once, and models must then be trained again."
        )
        show_settings_form(study.settings.corrections, partial(set_correction, study), "corrections")
