"""Classifying susceptibility scores into zones."""
