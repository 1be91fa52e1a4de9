"""Factors from a DEM, from vectors, from gauges and from satellite bands."""
