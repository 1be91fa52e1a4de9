"""The dashboard: its widgets, charts, map and routes."""
