"""Training and validating the models of a study."""
