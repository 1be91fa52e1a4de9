"""Context factors, which describe the terrain around, above and below each cell."""
