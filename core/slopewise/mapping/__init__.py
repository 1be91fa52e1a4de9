"""From a fitted pipeline to maps: susceptibility, zones, runout, exposure and what-if."""
