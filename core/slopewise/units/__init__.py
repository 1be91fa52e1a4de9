"""Mapping units: cells, slope units, a user's polygons and the rows of a table."""
