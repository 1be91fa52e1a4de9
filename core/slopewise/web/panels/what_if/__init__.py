"""The panels of the What-if page."""
