"""The question about landslides that cluster along a feature, as they do when they were mapped from the roads."""

import re
from collections.abc import Iterator

import numpy as np

from slopewise.geodata.factor import Factor
from slopewise.questions import AnswerOption, Question, QuestionChart, QuestionMap
from slopewise.sampling.corridors import Corridor, find_corridor
from slopewise.study.settings.answers import CAUSE, CORRIDOR, HOLD_CONSTANT, KEEP
from slopewise.study.settings.study import StudySettings
from slopewise.text import format_metres
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.searched_ground import expected_density, explanatory_layers
from slopewise.workflow.questions import label_leak
from slopewise.workflow.questions.figures import layer_thumbnail, value_histogram
from slopewise.workflow.questions.kind import QuestionKind

_DISTANCE_NAME = re.compile(r"dist(?!rict|urb|rib)|proximity", re.IGNORECASE)


def find_corridor_questions(prepared: Prepared) -> Iterator[Question]:
    """Ask about each of the user's distance factors along whose features the training landslides cluster.

    A factor that the user kept when it seemed to leak the label is not asked about again.
    """
    settings, layers = prepared.study.settings, prepared.layers
    kept = {
        one.about for one in settings.answers if (one.question, one.answer) == (label_leak.KIND.name, KEEP)
    }
    for factor in prepared.samples.factors:
        if _is_distance(settings, factor) and factor.name not in kept:
            is_layer = layers and factor.name in layers.factors
            yield from (
                _check_layer(prepared, layers, factor)
                if layers and is_layer
                else _check_rows(prepared, factor)
            )


def _is_distance(settings: StudySettings, factor: Factor) -> bool:
    """Tell whether a factor is computed as a distance to features, or came ready-made under the name of one."""
    if factor.family or factor.scale != "continuous" or factor.name in settings.terrain_factors:
        return False
    is_computed = any(one.name == factor.name and one.kind == "distance" for one in settings.factors)
    return is_computed or bool(_DISTANCE_NAME.search(factor.name))


def _check_layer(prepared: Prepared, layers: AlignedLayers, factor: Factor) -> Iterator[Question]:
    """Look for a corridor in a distance layer, allowing for the terrain.

    The landslides are compared with all of the mapped area, since an inferred area may be the corridor itself.
    Height is not allowed for, since roads keep to the valleys and it would explain them away.
    """
    layer, cells = layers.factors[factor.name], layers.training.distinct_cells
    area = layer
    if layers.searched_area and not layers.training.is_area_inferred:
        area, cells = layers.searched_area, cells[np.isfinite(layers.searched_area.at(cells))]
    centres, expected = expected_density(cells, area, explanatory_layers(prepared.study, layers))
    inside = np.isfinite(expected)
    if corridor := find_corridor(layer.at(cells), layer.at(centres[inside]), expected[inside]):
        figure = layer_thumbnail(
            f"The landslides over {factor.name}", layer, {"Landslides": layers.grid.centres(cells)}
        )
        yield _question(prepared, factor, corridor, "the terrain alone would put only {:.0%} there", figure)


def _check_rows(prepared: Prepared, factor: Factor) -> Iterator[Question]:
    """Look for a corridor in a column of distances, by comparing the rows with and without landslides."""
    samples = prepared.samples
    values = samples.values[:, samples.factors.index(factor)]
    positives, negatives = (samples.trainable & side for side in (samples.label, ~samples.label))
    if corridor := find_corridor(values[positives], values[negatives], samples.area_m2[negatives]):
        figure = value_histogram(factor, {"Landslides": values[positives], "Others": values[negatives]})
        yield _question(prepared, factor, corridor, "only {:.0%} of the other rows do", figure)


def _question(
    prepared: Prepared,
    factor: Factor,
    corridor: Corridor,
    comparison: str,
    figure: QuestionMap | QuestionChart,
) -> Question:
    """Word the question about a corridor. `comparison` is a clause with a field for the expected share."""
    settings = prepared.study.settings
    own = next((one for one in settings.factors if one.name == factor.name and one.path), None)
    file = own or settings.table or settings.units.path
    within = _rounded_up(corridor.within)
    width = format_metres(within) if factor.unit == "m" else f"{within:g}"
    return Question(
        KIND.name,
        f'The landslides cluster where "{factor.name}" is small: {corridor.observed:.0%} of them lie where it is '
        f"{width} or less, while {comparison.format(corridor.expected)}.",
        "Does the feature cause the landslides, as a road cut or a fault can, or did people look only near it? If "
        "they looked only there, the score would be too high, and the map would call all other ground safe.",
        [
            AnswerOption(CAUSE, "It causes them: keep the factor"),
            AnswerOption(CORRIDOR, "People looked only there: learn from that corridor", {"within": within}),
            AnswerOption(
                HOLD_CONSTANT, "People looked mostly there: hold the factor constant", {"within": within}
            ),
        ],
        about=factor.name,
        file=file.path if file else None,
        figure=figure,
    )


def _rounded_up(value: float) -> float:
    """Round up to two significant digits.

    >>> _rounded_up(282.4), _rounded_up(0.31), _rounded_up(0)
    (290.0, 0.31, 0.0)
    """
    digits = 1 - int(np.floor(np.log10(abs(value) or 1)))
    return float(round(np.ceil(round(value * 10.0**digits, 9)) / 10.0**digits, digits))


KIND = QuestionKind(
    "corridor",
    find_corridor_questions,
    {
        CAUSE: 'The landslides cluster where "{about}" is small, and the feature that it measures is taken to cause '
        "them. If people looked only there, the scores are too high and the map understates the susceptibility "
        "elsewhere.",
        CORRIDOR: 'Landslides were looked for only where "{about}" is {within} or less. Models are trained and '
        "scored there without that factor, and then applied to the rest of the ground.",
        HOLD_CONSTANT: 'Landslides were looked for mostly where "{about}" is {within} or less. Models learn that '
        "factor, which is then held constant in every map and score. Scores come from that corridor.",
    },
    is_about_factor=True,
)
