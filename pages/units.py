"""Units: cells, slope units at any scale, or the user's own polygons."""

from slopewise.web import session
from slopewise.web.panels import scales, units

study = session.require_data()
prepared = session.prepared(study)
dem = prepared.layers.dem if prepared.layers else None

if prepared.layers:
    units.kind_picker(study)
if not dem:
    units.in_use(prepared)
elif study.settings.units.kind == "slope_units":
    session.lazy_tabs(
        {
            "Size and shape": lambda: units.explorer(study, prepared, dem),
            "Which scale predicts best?": lambda: scales.experiment(study),
        }
    )
else:
    session.lazy_tabs(
        {
            "In use": lambda: units.in_use(prepared),
            "Try slope units": lambda: units.explorer(study, prepared, dem),
            "Which scale predicts best?": lambda: scales.experiment(study),
        }
    )
