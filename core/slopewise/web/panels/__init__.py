"""The parts that pages are laid out from, one module a page."""
