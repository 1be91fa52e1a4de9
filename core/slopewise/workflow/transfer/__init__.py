"""Applying a finished run to another area."""
