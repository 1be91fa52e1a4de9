"""A run's maps: its zones, the masks drawn over them, its uncertainty, and what lies at a place or in a zone."""
