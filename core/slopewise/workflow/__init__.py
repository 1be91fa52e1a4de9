"""The steps of a study, written once for the pages, the commands and the Python API."""
