"""Units: cells, slope units at any scale, or the user's own polygons."""

from collections.abc import Callable
from functools import partial

from slopewise.web import session
from slopewise.web.panels.units import explorer, scales

study = session.require_data()
prepared = session.get_prepared(study)

if prepared.layers:
    explorer.show_unit_kind_selector(study)
if prepared.layers and prepared.layers.dem:
    show_explorer = partial(explorer.show_slope_unit_explorer, study, prepared, prepared.layers.dem)
    tabs: dict[str, Callable[[], None]] = (
        {"Size and shape": show_explorer}
        if study.settings.units.kind == "slope_units"
        else {"In use": partial(explorer.show_current_units, prepared), "Try slope units": show_explorer}
    )
    session.show_lazy_tabs(
        tabs | {"Which scale predicts best?": partial(scales.show_scale_experiment, study)}
    )
else:
    explorer.show_current_units(prepared)
