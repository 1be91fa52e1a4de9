"""The validated content of study.toml. `study` has the top level, and the other modules its tables and entries."""
