"""Preparing a study: from its files to layers, mapping units, samples and folds.

`steps.prepare` runs the steps in order, and returns a `Prepared`. A landslide polygon becomes a sample in three:

1. `geodata.inventory.landslides.read_inventory` reads the polygons and chooses the cells of each, which gives an
   `Inventory`. `inventories.read_inventories` splits that into the landslides to train on and those to test on.
2. `inventories.locate_landslides` finds the mapping unit of each cell, which gives `LandslideSites`.
3. `sampling.samples.build_samples` makes a row of factor values for each unit with a landslide, and adds rows for
   the background, which gives `Samples`.

The rows of a table of samples are units already, so they start at the third step. `layers` and `mapping_units`
supply the factors and the units. `scars`, `gaps`, `searched_ground` and `plains` each correct one flaw of the data.
"""
