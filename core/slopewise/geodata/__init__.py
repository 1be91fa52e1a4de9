"""Reading, aligning and writing rasters, vectors and tables."""
