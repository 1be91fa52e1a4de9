"""What-if: change a factor and see the map move."""

import streamlit as st

st.title("What-if")
