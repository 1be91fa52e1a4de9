"""Experiments, each of which trains some models at several values of one setting."""
