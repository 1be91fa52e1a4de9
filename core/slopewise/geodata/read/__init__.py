"""Reading rasters, vectors and tables, and aligning them to the grid of a study.

`raster_file`, `vector_file` and `tables` open a file as it is. `rasters` and `vectors` bring it onto the grid, and
`storing` writes the result as a layer.
"""
