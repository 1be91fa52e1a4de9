"""How runs are stored in a results folder."""
