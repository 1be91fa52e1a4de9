"""The colours that a map has alike on screen, on paper and in a GIS. Colour-blind readers can follow each ramp."""

from slopewise.mapping.zones.definitions import SCORED_ZONES

SCORE = tuple(zone.colour for zone in SCORED_ZONES)
UNCERTAINTY = ("#fff7f3", "#fbb4b9", "#f768a1", "#c51b8a", "#5c006a")
DIFFERENCE = ("#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b")
MAX_UNCERTAINTY = (
    0.5  # the end of the uncertainty ramp for every run, so that a shaky one does not look steady
)

RUNOUT, UNSEARCHED, OUTSIDE_APPLICABILITY = "#0b57d0", "#4a4a4a", "#000000"
