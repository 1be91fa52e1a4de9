"""The steps of a study, written once for the pages, the commands and the Python API.

Each part imports only from those that are listed before it, which `lint-imports` checks:

1. `prepare` turns a study's files into layers, mapping units, samples and folds.
2. `screening` tabulates the factors, `settings_edits` changes factors and zones as the pages ask, `slope_units`
   writes units as files, `questions` asks what only the user can say about the data, and `runs` opens, compares and
   manages finished runs.
3. `maps` draws a run's susceptibility, zones, masks and uncertainty, and counts what is exposed.
4. `inputs` takes in files and their roles, `training` makes runs, `experiments` sweeps a setting, `scenarios` asks
   what if a factor changed, and `transfer` applies a run to another area.
5. `archive` packs a study into a zip, unpacks one, and publishes a study to a classroom.

The parts under one number do not import each other.
"""
