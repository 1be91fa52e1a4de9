"""Factors from a DEM, from vectors, from gauges and from satellite bands.

    registry, formulas, settings   `TERRAIN_FACTORS`, the formula of each, and their settings; start here
    derive                         terrain factors as cached layers
    strip, window, threads         a strip of DEM rows, its moving-window statistics, and strips on every core
    flow, drainage, channels       D8 flow routing, the channel network, and each cell's channel
    smoothing, scars               smoothing a DEM, and whether it shows the landslides themselves
    context/                       factors that describe the terrain around each cell
    distance, interpolation, ndvi  factors from vectors, from gauges and from satellite bands

docs/contributing.md says how to add a terrain factor.
"""
