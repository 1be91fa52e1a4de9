"""Reading the user's rasters, vectors and tables, aligning them to one grid, and writing GIS files.

Layout
------
A file travels through these modules, from top to bottom:

================  =====================================================================================
`formats`         the suffixes that are read, their GDAL drivers and their sidecar files
`source`          `Source`: one file with its options; `archives` unpacks it if it is a zip
`checks`          what an untrusted file must pass before a library opens it; `limits` holds the sizes
`read`            `raster_file`, `vector_file` and `tables` open a file; `rasters` and `vectors` align it
`columns`         the meaning of a table's columns: numbers, dates, coordinates and roles
`discover`        what the files in a folder hold, and the role proposed for each
`inventory`       landslide inventories and tables of ready-made samples
`layer`           `Layer`: the result, a cached GeoTIFF on the study's `Grid`
`writing`         exports: Cloud-Optimized GeoTIFF, CSV and XLSX
================  =====================================================================================

`grid`, `crs`, `extent`, `factor`, `nodata`, `rasterize` and `gap_filling` serve these steps and the packages above.

Adding an input format
----------------------
1. In `formats`, add its suffix to `RASTER_DRIVERS`, `VECTOR_SUFFIXES` or `TABLE_SUFFIXES`, list its sidecar files if
   it has any, and name it in `unknown_format_error`. Uploads, zips and discovery follow from these lists. The errors
   for a file of the wrong kind, in `read.vector_file` and `read.tables`, list the formats too.
2. Then, by its kind:

   - A raster is now read. If its header can name other files, refuse that in `checks.rasters.open_validated_raster`.
   - A vector format needs a check of its own, listed in `checks.vectors._check_content`. pyogrio then reads it.
   - A table needs a branch in `read.tables.read_raw_table` that returns its cells as text. Without one, it is read
     as delimited text. `checks.workbooks` shows the checks that a zipped format needs first.

   If one file can hold several layers, add the function that lists them to `discover.datasets._LAYER_LISTERS`.
3. In tests/damage.py, add a file name of the format to `RASTERS`, to `VECTORS` or, for a table, to `FORMATS`, and see
   that `write_raster` or `write_shapes` can write it. The tests then cut and corrupt that file.
4. Add it to the table of formats in docs/data.md.
"""
