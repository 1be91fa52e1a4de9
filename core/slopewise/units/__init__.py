"""Mapping units: cells, slope units, a user's polygons and the rows of a table.

base                          `Units`, the one interface that later steps use; start here
cells, regions                its implementations: grid cells, and units that are held as a table
unit_map, polygons, zonal     a raster of numbered units, its polygons, and each factor's value in each unit
slope_units, settings, scale  slope units from a DEM, their settings, and the choice of their size
delineation                   cutting one DEM at any threshold, with `stream_network`, `plains` and `run_length`
warmup                        compiling the kernels before they are needed
"""
