"""The validated settings, and the study folder on disk."""
