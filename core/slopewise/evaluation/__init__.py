"""Held-out scores, their intervals and the yardsticks that they stand beside."""
