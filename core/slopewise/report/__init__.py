"""The export of a run: the HTML report, the print map, the GIS layers and the tables. `export` writes them all.

data, tables          what an export says, collected once from the workflow, and its tables
document, templates   the HTML report, from the Jinja templates under assets/report
print_map, gis        the print map, and the GIS layers with their QGIS styles
maps, charts          the printed figures, in the one style of `drawing`
files                 the names of an export's files
"""
