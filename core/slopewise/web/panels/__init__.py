"""The parts that pages are laid out from: a module or folder for each page, and a few that pages share.

A panel draws widgets and calls `workflow` or `study` to change what is stored. It takes no lock itself.
"""
