"""Scenarios: changing factors, and what that does to a run's map."""
