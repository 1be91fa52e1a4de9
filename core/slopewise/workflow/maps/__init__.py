"""A run's maps: its zones, the masks drawn over them, its uncertainty, and what lies at a place or in a zone.

`zones.classify_zones` gives the `ZonedMap` that the other modules start from. `shown_units` decides whether that is a
map of cells or of units, and `held_out_cells` and `held_out_samples` supply the held-out scores that it is cut on.
"""
