"""Opening, comparing, explaining and managing finished runs."""
