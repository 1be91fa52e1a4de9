"""The columns of the tables of zones, exposure and scenarios, for the pages and the report alike."""

from slopewise.display.columns import ColumnFormat

ASSET_TITLES = {"people": "People", "buildings": "Buildings", "roads_km": "Road km"}

_EXPOSED = "What lies in a high zone or on a mapped landslide."
_DIGITS = {"people": ",.0f", "buildings": ",.0f", "roads_km": ",.1f"}

MAP_COLUMNS: dict[str, ColumnFormat] = {
    "area_km2": ("Area km²", "%,.2f", None),
    "area_share": (
        "Map %",
        "%.1f",
        "The zone's share of the map. Mapped landslides count as a zone of their own.",
    ),
    "pc": (
        "Ground % (PC)",
        "%.1f",
        "The zone's share of the searched ground, or of the test area. Mapped landslides are included, and wide "
        "plains are left out.",
    ),
    "pl_held_out": (
        "Unseen landslides % (PL)",
        "%.1f",
        "The zone's share of the landslides, each scored by a model that had not seen it.",
    ),
    "ld_held_out": (
        "Density (LD)",
        "%.2f",
        "The zone's share of the unseen landslides, divided by its share of the ground.",
    ),
    "pl_fitted": (
        "Training landslides %",
        "%.1f",
        "The zone's share of the landslides that the model learnt from. This makes the map look better than it is.",
    ),
    "ld_fitted": (
        "Training density",
        "%.2f",
        "The zone's share of the training landslides, divided by its share of the ground.",
    ),
    "highest_score": ("Highest score", "%.2f", None),
    "latitude": ("Latitude", "%.5f", None),
    "longitude": ("Longitude", "%.5f", None),
    "x": ("x", "%.0f", None),
    "y": ("y", "%.0f", None),
    "before_km2": ("Before km²", "%,.2f", None),
    "after_km2": ("After km²", "%,.2f", None),
    "change_km2": ("Change km²", "%+,.2f", None),
    "from_zone": ("From", None, None),
    "to_zone": ("To", None, None),
    "moved_km2": ("Area km²", "%.3f", None),
    "zone_before": ("Zone before", None, None),
    "zone_after": ("Zone after", None, None),
    "score_before": ("Score before", "%.3f", None),
    "score_after": ("Score after", "%.3f", None),
    "changed_share": ("Changed %", "%.0f", "The share of the unit's area that is given new values."),
    "high_km2": ("High zones km²", "%,.2f", None),
    "rose_km2": ("Up km²", "%,.2f", "Ground that moves to a higher zone."),
    "fell_km2": ("Down km²", "%,.2f", "Ground that moves to a lower zone."),
    "direction": ("Direction", None, "Whether the data are enough to tell that the score rises or falls."),
    "beyond_range_km2": (
        "Extrapolated km²",
        "%,.2f",
        "Ground whose new values lie outside those that the model learnt from.",
    ),
    "no_answer_km2": (
        "No answer km²",
        "%,.2f",
        "Ground that is put in a class of which the model saw too few samples.",
    ),
    **{
        asset + suffix: (title + heading, sign + _DIGITS[asset], meaning)
        for asset, title in ASSET_TITLES.items()
        for suffix, heading, sign, meaning in (
            ("", "", "%", None),
            ("_worst", " exposed", "%", _EXPOSED),
            ("_before", " before", "%", None),
            ("_after", " after", "%", None),
            ("_change", " change", "%+", None),
        )
    },
}
