"""The samples as one model takes them: on cells or on units, and with context factors if it uses them."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.geodata.factor import Factor
from slopewise.models.registry import MODELS
from slopewise.progress import Reporter, silent
from slopewise.study.runs.reading import Run
from slopewise.study.settings.models import ModelEntry
from slopewise.terrain.context.factors import CONTEXT_FACTORS, derive_context
from slopewise.units.cells import CellUnits
from slopewise.workflow.prepare.cells_of_units import has_cells_in_units, prepare_cells
from slopewise.workflow.prepare.prepared import Prepared


@dataclass(frozen=True)
class _CellsInContext(CellUnits):
    """Cell units whose layers named in `context` are context factors, each in the family of its terrain factor."""

    context: tuple[str, ...]

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(
            replace(factor, family=CONTEXT_FACTORS[factor.name].family)
            if factor.name in self.context
            else factor
            for factor in super().factors
        )


def averages_cells(prepared: Prepared, entry: ModelEntry) -> bool:
    """Tell whether an entry learns on the cells inside the study's slope units or polygons."""
    return entry.learns_on_cells and has_cells_in_units(prepared)


def entry_inputs(prepared: Prepared, entry: ModelEntry, report: Reporter = silent) -> Prepared:
    """Return the study with the units, samples and factors that an entry's model learns from."""
    learnt = prepare_cells(prepared) if averages_cells(prepared, entry) else prepared
    return with_context_factors(learnt, entry.model, report)


def model_inputs(prepared: Prepared, run: Run, report: Reporter = silent) -> Prepared:
    """Return the study with the units, samples and factors that a stored run's model learnt from."""
    return with_context_factors(
        prepare_cells(prepared) if run.averages_cells else prepared, run.model, report
    )


def with_context_factors(prepared: Prepared, model: str, report: Reporter = silent) -> Prepared:
    """Return the same samples and folds, with context factors after the study's own if the model uses them.

    Only cells get context, since a larger unit already sums up its surroundings, and only for the terrain factors
    in use. As with those, a layer of the user's own takes the place of one of the same name.
    """
    cells, layers, samples = prepared.study_units.units, prepared.layers, prepared.samples
    if not (MODELS[model].uses_context and isinstance(cells, CellUnits) and layers and layers.terrain_dem):
        return prepared
    families = cells.layers.keys() & prepared.study.settings.terrain_factors
    taken = layers.factors.keys() | cells.layers.keys()
    names = tuple(
        name for name, one in CONTEXT_FACTORS.items() if one.family in families and name not in taken
    )
    if not names:
        return prepared
    context = derive_context(layers.terrain_dem, names, prepared.study.cache, report)
    units = _CellsInContext({**cells.layers, **context}, cells.states, names)
    values = np.column_stack([samples.values, *(layer.at(samples.ids) for layer in context.values())])
    return replace(
        prepared,
        study_units=replace(prepared.study_units, units=units),
        samples=replace(samples, factors=units.factors, values=values),
    )
