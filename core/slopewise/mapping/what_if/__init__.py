"""Changing factors, and scoring the ground again with a model that is already trained."""
