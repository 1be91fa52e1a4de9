"""Packing a whole study into one zip, and opening such a zip."""
