"""Judging factors before training: classes, landslide frequency, collinearity and encodings."""
