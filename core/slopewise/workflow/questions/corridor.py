"""Landslides that hug a distance factor, as they do when they were mapped from the roads."""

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
from slopewise.workflow.prepare.searched_ground import expected_density, explanatory_layers, landslide_cells
from slopewise.workflow.questions import label_leak
from slopewise.workflow.questions.kind import QuestionKind
from slopewise.workflow.questions.pictures import layer_thumbnail, value_histogram

_NAMES_DISTANCE = re.compile(r"dist(?!rict|urb|rib)|proximity", re.IGNORECASE)


def find_corridor_questions(prepared: Prepared) -> Iterator[Question]:
    """Ask about each of the user's distance factors that the training landslides hug.

    One that the user has vouched for, when it seemed to give the landslides away, is not asked about again.
    """
    settings, layers = prepared.study.settings, prepared.layers
    vouched = {
        one.about for one in settings.answers if (one.question, one.answer) == (label_leak.KIND.name, KEEP)
    }
    for factor in prepared.samples.factors:
        if _is_distance(settings, factor) and factor.name not in vouched:
            is_layer = layers and factor.name in layers.factors
            yield from (
                _in_layer(prepared, layers, factor) if layers and is_layer else _in_rows(prepared, factor)
            )


def _is_distance(settings: StudySettings, factor: Factor) -> bool:
    """Whether it is made from features as a distance, or came ready-made under the name of one."""
    if factor.family or factor.scale != "continuous" or factor.name in settings.terrain_factors:
        return False
    is_made = any(one.name == factor.name and one.kind == "distance" for one in settings.factors)
    return is_made or bool(_NAMES_DISTANCE.search(factor.name))


def _in_layer(prepared: Prepared, layers: AlignedLayers, factor: Factor) -> Iterator[Question]:
    """The landslides are set against all of the mapped area, since an inferred one may be the corridor itself.

    Height is not allowed for, since roads keep to the valleys and it would explain them away.
    """
    layer, cells = layers.factors[factor.name], landslide_cells(layers.training.inventory)
    ground = layer
    if layers.searched_area and not layers.training.is_area_inferred:
        ground, cells = layers.searched_area, cells[np.isfinite(layers.searched_area.at(cells))]
    middles, expected = expected_density(cells, ground, explanatory_layers(prepared.study, layers))
    inside = np.isfinite(expected)
    if found := find_corridor(layer.at(cells), layer.at(middles[inside]), expected[inside]):
        picture = layer_thumbnail(
            f"The landslides over {factor.name}", layer, {"Landslides": layers.grid.centres(cells)}
        )
        yield _question(prepared, factor, found, "the terrain there would have", picture)


def _in_rows(prepared: Prepared, factor: Factor) -> Iterator[Question]:
    samples = prepared.samples
    values = samples.values[:, samples.factors.index(factor)]
    hit, clear = (samples.trainable & side for side in (samples.label, ~samples.label))
    if found := find_corridor(values[hit], values[clear], samples.area_m2[clear]):
        picture = value_histogram(factor, {"Landslides": values[hit], "Others": values[clear]})
        yield _question(prepared, factor, found, "the share of the other rows is", picture)


def _question(
    prepared: Prepared, factor: Factor, found: Corridor, others: str, picture: QuestionMap | QuestionChart
) -> Question:
    settings = prepared.study.settings
    own = next((one for one in settings.factors if one.name == factor.name and one.path), None)
    file = own or settings.table or settings.units.path
    within = _rounded_up(found.within)
    width = format_metres(within) if factor.unit == "m" else f"{within:g}"
    return Question(
        KIND.name,
        f'The landslides hug the factor "{factor.name}": {found.observed:.0%} of them lie where it is {width} or '
        f"less, while {others} only {found.expected:.0%}.",
        "Does what it measures cause them, as a road cut or a fault can, or did people look only there? If they "
        "looked only there, the score would flatter, and the map would call all other ground safe.",
        [
            AnswerOption(CAUSE, "It causes them: keep the factor"),
            AnswerOption(CORRIDOR, "People looked only there: learn from that corridor", {"within": within}),
            AnswerOption(
                HOLD_CONSTANT, "People looked mostly there: hold the factor constant", {"within": within}
            ),
        ],
        about=factor.name,
        file=file.path if file else None,
        figure=picture,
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
        CAUSE: 'The landslides hug the factor "{about}", and what it measures is taken to cause them. If people '
        "looked only there, the scores flatter and the map is too low elsewhere.",
        CORRIDOR: 'Landslides were looked for only where "{about}" is {within} or less. Models are trained and '
        "scored there without that factor, and their maps are carried over the rest.",
        HOLD_CONSTANT: 'Landslides were looked for mostly where "{about}" is {within} or less. Models learn that '
        "factor, which is then held constant in every map and score. Scores come from that corridor.",
    },
    is_about_factor=True,
)
