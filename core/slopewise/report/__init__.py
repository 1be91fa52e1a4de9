"""The export of a run: the HTML report, the print map, the GIS layers and the tables. `export` writes them all."""
