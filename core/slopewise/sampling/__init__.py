"""Samples from mapping units, and the folds that hold some of them out."""
