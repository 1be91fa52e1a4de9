"""Slopewise: validated landslide susceptibility maps."""
