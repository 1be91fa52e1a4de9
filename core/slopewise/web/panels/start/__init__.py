"""The panels of the Start page."""
