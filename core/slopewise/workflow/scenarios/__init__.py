"""What-if scenarios: changing factors, and measuring what that does to a run's map."""
