"""A run's maps: its zones, what is marked beside them, and what lies at a place or in a zone."""
