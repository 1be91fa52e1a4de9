"""Units: cells, slope units at any scale, or the user's own polygons."""

from collections.abc import Callable
from functools import partial

from slopewise.web import session
from slopewise.web.panels import scales, units

study = session.require_data()
prepared = session.prepared(study)

if prepared.layers:
    units.kind_picker(study)
if prepared.layers and prepared.layers.dem:
    explorer = partial(units.explorer, study, prepared, prepared.layers.dem)
    tabs: dict[str, Callable[[], None]] = (
        {"Size and shape": explorer}
        if study.settings.units.kind == "slope_units"
        else {"In use": partial(units.in_use, prepared), "Try slope units": explorer}
    )
    session.lazy_tabs(tabs | {"Which scale predicts best?": partial(scales.experiment, study)})
else:
    units.in_use(prepared)
