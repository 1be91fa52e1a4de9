"""A factor that all but gives away the label, as an image that shows the scars does."""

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
from slopewise.workflow.questions.kind import QuestionKind
from slopewise.workflow.questions.pictures import layer_thumbnail, value_histogram
from slopewise.workflow.questions.surroundings import ring_radii_m, sample_ring_cells, slope_layer

# See `Separation.sensitivity`. Less is suspect on a grid, where landslides are set against the slopes beside them.
_SUSPECT_IN_LAYER, _SUSPECT_IN_ROWS = 2.6, 2.95
# See `separation`. Where plains cannot be set aside, an honest factor may leave only a few other rows on the hills.
_LIMITS, _LIMITS_WITH_PLAINS = {0.4: 0.03}, {0.4: 0.002, 0.97: 0.012}
_MOST_LANDSLIDES, _CONTROLS = 2_000, 10_000
_FEWEST_STEEP_ROWS = 10


def find_label_leak_questions(prepared: Prepared) -> Iterator[Question]:
    """Ask about each factor that gives the label away, on the grid or in the units' own values.

    Only training landslides are looked at. Slope and the other terrain factors are beyond suspicion.
    """
    terrain = prepared.study.settings.terrain_factors
    suspects = [
        factor
        for factor in prepared.samples.factors
        if (factor.family or factor.name) not in terrain
        and find_slope([replace(factor, name=factor.family or factor.name)]) is None
    ]
    found: dict[str | None, Question] = {}
    for question in (*_in_layers(prepared, suspects), *_in_rows(prepared, suspects)):
        found.setdefault(question.about, question)
    yield from found.values()


def _in_layers(prepared: Prepared, suspects: list[Factor]) -> Iterator[Question]:
    """Cells are compared whatever the units, since a unit's mean blurs a scar and still carries it."""
    layers = prepared.layers
    names = [factor.name for factor in suspects if layers and factor.name in layers.factors]
    if not (layers and names):
        return
    slid, around = _landslides_and_surroundings(layers)
    for name in names:
        layer = layers.factors[name]
        values = np.split(layer.at(np.concatenate([slid, around])), [len(slid)])
        # A gap in a layer never reaches a model as such.
        known = (one[~np.isnan(one)] for one in values)
        found = measure_separation(*known, is_categorical=layer.scale == "categorical", limits=_LIMITS)
        if found.d_prime >= _SUSPECT_IN_LAYER:
            places = {"Landslides": layers.grid.centres(slid)}
            picture = layer_thumbnail(f"A close-up of {name}", layer, places, close_up=True)
            yield _question(prepared, name, found, "slopes around them", picture)


def _landslides_and_surroundings(layers: AlignedLayers) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """One cell of each landslide on the searched ground, and cells of the searched slopes nearby."""
    grid, inventory, rng = layers.grid, layers.training.inventory, np.random.default_rng(0)
    every = np.unique(inventory.cells[np.unique(inventory.landslide, return_index=True)[1]])
    searched = every[np.isfinite(layers.searched_area.at(every))] if layers.searched_area else every
    slid = rng.permutation(searched if len(searched) else every)[:_MOST_LANDSLIDES]
    around = np.setdiff1d(sample_ring_cells(grid, slid, _CONTROLS // len(slid), rng), [-1])
    around = around[np.isnan(inventory.footprint.at(around))]
    if layers.searched_area:
        around = around[np.isfinite(layers.searched_area.at(around))]
    if slope := slope_layer(layers):
        steep = _as_steep(around, slope.at(around), slope.at(slid))
        around = around if steep is None else steep
    if len(around):  # the scar of a landslide that was mapped as a point reaches beyond its cell
        distance_m = KDTree(grid.centres(every)).query(grid.centres(around))[0]
        around = around[distance_m >= min(ring_radii_m(grid)[0], np.median(distance_m))]
    return slid, around


def _in_rows(prepared: Prepared, suspects: list[Factor]) -> Iterator[Question]:
    """Compare the rows of a table, or slope units or polygons, with and without landslides."""
    if isinstance(prepared.study_units.units, CellUnits):
        return
    samples, rng = prepared.samples, np.random.default_rng(0)
    hit, clear = (np.flatnonzero(samples.trainable & side) for side in (samples.label, ~samples.label))
    column, steep = find_slope(samples.factors), None
    if column is not None:
        steep = _as_steep(clear, samples.values[clear, column], samples.values[hit, column])
    limits = _LIMITS_WITH_PLAINS if steep is None else _LIMITS
    hit = rng.permutation(hit)[:_MOST_LANDSLIDES]
    clear = rng.permutation(clear if steep is None else steep)[:_CONTROLS]
    for factor in suspects:
        values = samples.values[:, samples.factors.index(factor)]
        is_classes = factor.scale == "categorical"
        found = measure_separation(values[hit], values[clear], is_categorical=is_classes, limits=limits)
        if found.d_prime >= _SUSPECT_IN_ROWS:
            others = f"other {'units' if prepared.mapped_units else 'rows'}{'' if steep is None else ' that are as steep'}"
            picture = _units_map(prepared, factor, hit) or value_histogram(
                factor, {"Landslides": values[hit], "Others": values[clear]}
            )
            yield _question(prepared, factor.family or factor.name, found, others, picture)


def _as_steep(
    others: NDArray[np.int64], slopes: Floats, landslide_slopes: Floats
) -> NDArray[np.int64] | None:
    """Those of the other places that are as steep as landslides are, or None if too few are."""
    if np.isnan(landslide_slopes).all():
        return None
    steep = others[slopes >= np.nanquantile(landslide_slopes, 0.1)]
    return steep if len(steep) >= _FEWEST_STEEP_ROWS else None


def _units_map(prepared: Prepared, factor: Factor, hit: NDArray[np.int64]) -> QuestionMap | None:
    unit_map, xy = prepared.study_units.unit_map, prepared.samples.xy
    if unit_map is None or xy is None:
        return None
    units = prepared.study_units.units
    values = units.values(np.arange(unit_map.count))[:, units.factors.index(factor)]
    shown = layer_thumbnail(
        f"{factor.name} in each unit", unit_map.labels, {"Units with landslides": xy[hit]}
    )
    assert shown.image is not None
    image = np.append(np.float32(np.nan), values)[np.nan_to_num(shown.image).astype(np.int64)]
    return replace(shown, image=image, classes=factor.classes)


def _question(
    prepared: Prepared, name: str, found: ClassSeparation, others: str, picture: QuestionMap | QuestionChart
) -> Question:
    settings = prepared.study.settings
    own = next((factor for factor in settings.factors if factor.name == name and factor.path), None)
    file = own or settings.table or settings.units.path
    few = (
        f"only {found.false_positive_rate:.1%}"
        if found.false_positive_rate >= 0.0005
        else "next to none"
        if found.false_positive_rate
        else "none"
    )
    return Question(
        KIND.name,
        f'The factor "{name}" all but gives the landslides away: by itself it picks out {found.true_positive_rate:.0%} of '
        f"them, and {few} of the {others}.",
        "Does it come from the landslides themselves, as scars in an image, a distance to them or a running number "
        "do? Then the score would be near perfect, and the map would show only where they already are.",
        [
            AnswerOption(LEAVE_OUT, "Leave the factor out"),
            AnswerOption(KEEP, "Keep it: it was there before the landslides"),
        ],
        about=name,
        file=file.path if file else None,
        figure=picture,
    )


KIND = QuestionKind(
    "label_leak",
    find_label_leak_questions,
    {
        LEAVE_OUT: 'The factor "{about}" is left out, as it gives the landslides away.',
        KEEP: 'The factor "{about}" all but gives the landslides away, and is kept as having been there before '
        "them. If it was not, the scores mean nothing.",
    },
    is_about_factor=True,
)
