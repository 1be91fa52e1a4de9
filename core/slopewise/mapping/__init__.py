"""From a fitted pipeline to a map and its zones."""
