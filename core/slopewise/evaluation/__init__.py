"""Held-out scores, their intervals, and the baselines that they are compared with."""
