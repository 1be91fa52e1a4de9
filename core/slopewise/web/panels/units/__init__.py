"""The panels of the Units page."""
