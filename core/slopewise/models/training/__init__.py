"""Planning, training and tuning models."""
