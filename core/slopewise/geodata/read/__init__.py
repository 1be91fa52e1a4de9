"""Reading rasters, vectors and tables, and aligning them to the grid of a study."""
