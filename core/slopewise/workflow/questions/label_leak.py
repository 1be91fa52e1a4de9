"""The question about a factor that leaks the label, as an image that shows the scars does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Floats
from slopewise.evaluation.leakage import ClassSeparation, measure_separation
from slopewise.geodata.factor import Factor, find_slope
from slopewise.questions import AnswerOption, Question, QuestionChart, QuestionMap
from slopewise.study.settings.answers import KEEP, LEAVE_OUT
from slopewise.units.cells import CellUnits
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.questions.figures import layer_thumbnail, value_histogram
from slopewise.workflow.questions.kind import QuestionKind
from slopewise.workflow.questions.surroundings import ring_radii_m, sample_ring_cells, slope_layer

# Thresholds of `ClassSeparation.d_prime`. It is lower on a grid, where landslides are compared with nearby slopes.
_D_PRIME_IN_LAYER, _D_PRIME_IN_ROWS = 2.6, 2.95
# The `limits` of `measure_separation`. Where plains cannot be left out, even a sound factor may leave only a few
# other rows on the hills.
_LIMITS, _LIMITS_WITH_PLAINS = {0.4: 0.03}, {0.4: 0.002, 0.97: 0.012}
_MAX_LANDSLIDES, _CONTROLS = 2_000, 10_000
_MIN_STEEP_ROWS = 10


def find_label_leak_questions(prepared: Prepared) -> Iterator[Question]:
    """Ask about each factor that leaks the label, on the grid or in the units' own values.

    Only training landslides are examined. Slope and the other terrain factors are never suspected.
    """
    terrain = prepared.study.settings.terrain_factors
    suspects = [
        factor
        for factor in prepared.samples.factors
        if (factor.family or factor.name) not in terrain
        and find_slope([replace(factor, name=factor.family or factor.name)]) is None
    ]
    by_factor: dict[str | None, Question] = {}
    for question in (*_check_layers(prepared, suspects), *_check_rows(prepared, suspects)):
        by_factor.setdefault(question.about, question)
    yield from by_factor.values()


def _check_layers(prepared: Prepared, suspects: list[Factor]) -> Iterator[Question]:
    """Compare each suspect layer at the landslides and on the slopes around them.

    Cells are compared whatever the mapping units, since a unit's mean blurs a scar and still carries it.
    """
    layers = prepared.layers
    names = [factor.name for factor in suspects if layers and factor.name in layers.factors]
    if not (layers and names):
        return
    landslides, around = _landslides_and_surroundings(layers)
    for name in names:
        layer = layers.factors[name]
        values = np.split(layer.at(np.concatenate([landslides, around])), [len(landslides)])
        # A gap in a layer never reaches a model as such.
        known = (one[~np.isnan(one)] for one in values)
        separation = measure_separation(*known, is_categorical=layer.scale == "categorical", limits=_LIMITS)
        if separation.d_prime >= _D_PRIME_IN_LAYER:
            places = {"Landslides": layers.grid.centres(landslides)}
            figure = layer_thumbnail(f"A close-up of {name}", layer, places, close_up=True)
            yield _question(prepared, name, separation, "slopes around them", figure)


def _landslides_and_surroundings(layers: AlignedLayers) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return one cell of each landslide in the searched area, and cells of the searched slopes nearby."""
    grid, inventory, rng = layers.grid, layers.training, np.random.default_rng(0)
    every = inventory.distinct_cells
    searched = every[np.isfinite(layers.searched_area.at(every))] if layers.searched_area else every
    landslides = rng.permutation(searched if len(searched) else every)[:_MAX_LANDSLIDES]
    around = np.setdiff1d(sample_ring_cells(grid, landslides, _CONTROLS // len(landslides), rng), [-1])
    around = around[np.isnan(inventory.footprint.at(around))]
    if layers.searched_area:
        around = around[np.isfinite(layers.searched_area.at(around))]
    if slope := slope_layer(layers):
        steep = _as_steep(around, slope.at(around), slope.at(landslides))
        around = around if steep is None else steep
    if len(around):  # the scar of a landslide that was mapped as a point reaches beyond its cell
        distance_m = KDTree(grid.centres(every)).query(grid.centres(around))[0]
        around = around[distance_m >= min(ring_radii_m(grid)[0], np.median(distance_m))]
    return landslides, around


def _check_rows(prepared: Prepared, suspects: list[Factor]) -> Iterator[Question]:
    """Compare the rows of a table, or slope units or polygons, with and without landslides."""
    if isinstance(prepared.study_units.units, CellUnits):
        return
    samples, rng = prepared.samples, np.random.default_rng(0)
    positives, negatives = (
        np.flatnonzero(samples.trainable & side) for side in (samples.label, ~samples.label)
    )
    column, steep = find_slope(samples.factors), None
    if column is not None:
        steep = _as_steep(negatives, samples.values[negatives, column], samples.values[positives, column])
    limits = _LIMITS_WITH_PLAINS if steep is None else _LIMITS
    positives = rng.permutation(positives)[:_MAX_LANDSLIDES]
    negatives = rng.permutation(negatives if steep is None else steep)[:_CONTROLS]
    for factor in suspects:
        values = samples.values[:, samples.factors.index(factor)]
        is_categorical = factor.scale == "categorical"
        separation = measure_separation(
            values[positives], values[negatives], is_categorical=is_categorical, limits=limits
        )
        if separation.d_prime >= _D_PRIME_IN_ROWS:
            others = "other units" if prepared.mapped_units else "other rows"
            others += "" if steep is None else " that are as steep"
            figure = _units_map(prepared, factor, positives) or value_histogram(
                factor, {"Landslides": values[positives], "Others": values[negatives]}
            )
            yield _question(prepared, factor.family or factor.name, separation, others, figure)


def _as_steep(
    others: NDArray[np.int64], slopes: Floats, landslide_slopes: Floats
) -> NDArray[np.int64] | None:
    """Return those of the other places that are as steep as landslides are, or None if too few are."""
    if np.isnan(landslide_slopes).all():
        return None
    steep = others[slopes >= np.nanquantile(landslide_slopes, 0.1)]
    return steep if len(steep) >= _MIN_STEEP_ROWS else None


def _units_map(prepared: Prepared, factor: Factor, positives: NDArray[np.int64]) -> QuestionMap | None:
    """Map a factor's value in each slope unit or polygon, or return None if there are no such units."""
    unit_map, xy = prepared.study_units.unit_map, prepared.samples.xy
    if unit_map is None or xy is None:
        return None
    units = prepared.study_units.units
    values = units.values(np.arange(unit_map.count))[:, units.factors.index(factor)]
    shown = layer_thumbnail(
        f"{factor.name} in each unit", unit_map.labels, {"Units with landslides": xy[positives]}
    )
    assert shown.image is not None
    image = np.append(np.float32(np.nan), values)[np.nan_to_num(shown.image).astype(np.int64)]
    return replace(shown, image=image, classes=factor.classes)


def _question(
    prepared: Prepared,
    name: str,
    separation: ClassSeparation,
    others: str,
    figure: QuestionMap | QuestionChart,
) -> Question:
    """Word the question about a factor. `others` names what the landslides were compared with."""
    settings = prepared.study.settings
    own = next((factor for factor in settings.factors if factor.name == name and factor.path), None)
    file = own or settings.table or settings.units.path
    few = (
        f"only {separation.false_positive_rate:.1%}"
        if separation.false_positive_rate >= 0.0005
        else "almost none"
        if separation.false_positive_rate
        else "none"
    )
    return Question(
        KIND.name,
        f'The factor "{name}" finds the landslides suspiciously well: by itself it picks out '
        f"{separation.true_positive_rate:.0%} of them, and {few} of the {others}.",
        "Does it come from the landslides themselves, like scars in an image, a distance to them or a row number? "
        "If so, the score would be almost perfect, and the map would show only where they already are.",
        [
            AnswerOption(LEAVE_OUT, "Leave the factor out"),
            AnswerOption(KEEP, "Keep it: it was there before the landslides"),
        ],
        about=name,
        file=file.path if file else None,
        figure=figure,
    )


KIND = QuestionKind(
    "label_leak",
    find_label_leak_questions,
    {
        LEAVE_OUT: 'The factor "{about}" is left out, because it comes from the landslides themselves.',
        KEEP: 'The factor "{about}" finds the landslides suspiciously well, and is kept because it was there before '
        "them. If it was not, the scores mean nothing.",
    },
    is_about_factor=True,
)
