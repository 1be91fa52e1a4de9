"""The validated content of study.toml."""
