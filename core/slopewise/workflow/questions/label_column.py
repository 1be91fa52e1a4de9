"""The question about an inventory column that labels some rows as stable, though all would count as landslides."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Floats, Mask
from slopewise.evaluation.contrasts import CaseControlContrast, measure_contrast, standardise_factor
from slopewise.geodata.inventory.label_columns import LabelColumn, LabelMeaning, read_label_columns
from slopewise.questions import AnswerOption, Question
from slopewise.study.settings.answers import DROP_STABLE, KEEP, USE_STABLE
from slopewise.study.settings.files import InventorySettings
from slopewise.text import pluralize
from slopewise.workflow.prepare.inventories import non_landslide_filters
from slopewise.workflow.prepare.layers import AlignedLayers
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.questions.figures import layer_thumbnail
from slopewise.workflow.questions.kind import QuestionKind, format_alternatives
from slopewise.workflow.questions.surroundings import sample_ring_cells, slope_layer

_MAX_ROWS, _CONTROLS = 3_000, 12
_MIN_ROWS = 10
# By how many standard errors the other rows must look more like landslides. A value whose wording says less
# needs more evidence.
_MIN_Z_SCORE = {"no": 2.5, "unknown": 3.5}


def find_label_column_questions(prepared: Prepared) -> Iterator[Question]:
    """Ask about each inventory column whose wording, or whose rows' terrain, suggests stable places."""
    study, layers = prepared.study, prepared.layers
    if layers is None:
        return
    for file in filter(None, [study.settings.inventory, study.settings.test_inventory]):
        stable = non_landslide_filters(study, file, DROP_STABLE, USE_STABLE)
        cells, columns = read_label_columns(study.source(file), layers.grid, study.cache, file.where, stable)
        rows, asked = _RowFactors(layers, cells), list[Mask]()
        for column in columns:
            values = _stable_values(rows, column)
            candidates = np.isin(column.texts, values)
            # A label is often given twice, as a number and as a word.
            if values and not any(np.array_equal(candidates, other) for other in asked):
                asked.append(candidates)
                yield _question(prepared, file, cells, column, values)


@dataclass(frozen=True)
class _RowFactors:
    """The factor values at a sample of an inventory's rows, and at control cells to compare each with."""

    layers: AlignedLayers
    cells: NDArray[np.int64]

    @cached_property
    def sample(self) -> NDArray[np.int64]:
        """The indices of the sampled rows. Rows that share a cell count once, since duplicates add no evidence."""
        return np.random.default_rng(0).permutation(np.unique(self.cells, return_index=True)[1])[:_MAX_ROWS]

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """By factor, each row's own value, then those of nearby controls, then those of controls anywhere."""
        grid, rng, cells = self.layers.grid, np.random.default_rng(0), self.cells[self.sample]
        background = rng.integers(grid.size, size=20 * _CONTROLS * _MIN_ROWS + 4 * _CONTROLS * len(cells))
        for mask in filter(None, [self.layers.dem, self.layers.searched_area]):
            inside = np.isfinite(mask.at(background))
            background = background[inside] if inside.any() else background
        around = sample_ring_cells(grid, cells, _CONTROLS, rng)
        every = np.column_stack([cells, around, np.resize(background, around.shape)])
        return {
            name: layer.at(every.ravel()).reshape(every.shape) for name, layer in self.layers.factors.items()
        }

    @cached_property
    def _columns(self) -> Floats:
        """The values as standardised columns, with the shape (rows, places, columns)."""
        columns = []
        for name, values in self._values.items():
            scale = self.layers.factors[name].scale
            parts = (
                [np.sin(np.radians(values)), np.cos(np.radians(values))] if scale == "circular" else [values]
            )
            columns += [standardise_factor(part, scale == "categorical") for part in parts]
        return np.concatenate(columns, axis=-1)

    def nearby(self, candidates: Mask) -> Floats:
        """Return the values of these rows and of their controls nearby."""
        return self._columns[candidates[self.sample], : 1 + _CONTROLS]

    def anywhere(self, candidates: Mask) -> Floats:
        """Return the values of these rows and of their controls anywhere in the study area."""
        return np.delete(self._columns[candidates[self.sample]], np.s_[1 : 1 + _CONTROLS], axis=1)

    def can_compare(self, candidates: Mask) -> bool:
        """Tell whether there are factors, and enough of these rows and of the others, to compare them."""
        counts = np.bincount(candidates[self.sample], minlength=2)
        return bool(self.layers.factors) and counts.min() >= _MIN_ROWS

    def are_gentler(self, candidates: Mask, without_slope: bool) -> bool:
        """Tell whether these rows are less steep than the average row. With no slope, return `without_slope`."""
        if (slope := slope_layer(self.layers)) is None:
            return without_slope
        own = standardise_factor(slope.at(self.cells[self.sample]), False)
        return bool(own[candidates[self.sample]].mean() < 0)


def _stable_values(rows: _RowFactors, column: LabelColumn) -> list[str]:
    """Return the values that label stable places, if any. Their wording decides how much evidence that takes."""
    values = np.unique(column.texts).tolist()
    is_one_of_two = len(set(values) - {""}) <= 2
    by_meaning = {
        meaning: [value for value in values if column.meaning(value) == meaning]
        for meaning in get_args(LabelMeaning)
    }
    groups = [
        ("stable", by_meaning["stable"]),
        ("no", by_meaning["no"]),
        *(("unknown", [one]) for one in by_meaning["unknown"]),
    ]
    for meaning, group in groups:
        candidates = np.isin(column.texts, group)
        if not candidates.any() or candidates.all():
            continue
        if not rows.can_compare(candidates):
            is_stable = meaning == "stable" and is_one_of_two
        elif meaning == "stable":
            # "Stable" may also be the state of a landslide that has come to rest.
            is_stable = not _resemble_landslides(rows, candidates)
        else:
            # Among several kinds or classes of landslide, one may well lie on gentler ground than the rest.
            may_be_chosen = (is_one_of_two or meaning == "no") and rows.are_gentler(
                candidates, meaning == "no"
            )
            min_z = _MIN_Z_SCORE[meaning]
            is_stable = _lie_at_random(rows, candidates, min_z) or (
                may_be_chosen and _lie_on_safe_ground(rows, candidates, min_z)
            )
        if is_stable:
            return group
    return []


def _against_surroundings(
    rows: _RowFactors, candidates: Mask
) -> tuple[CaseControlContrast, CaseControlContrast]:
    """Measure how the other rows differ from their surroundings, and how far the candidates differ likewise."""
    others = rows.nearby(~candidates)
    return measure_contrast(others), measure_contrast(rows.nearby(candidates), others)


def _resemble_landslides(rows: _RowFactors, candidates: Mask) -> bool:
    """Tell whether the candidate rows differ from their surroundings much as the other rows do."""
    others, own = _against_surroundings(rows, candidates)
    return own.lift > max(3 * own.standard_error, others.lift * 2 / 3)


def _lie_on_safe_ground(rows: _RowFactors, candidates: Mask, min_z: float) -> bool:
    """Tell whether the candidate rows lack what sets the other rows apart from the ground beside them."""
    others, own = _against_surroundings(rows, candidates)
    return (
        others.z_score_against(own) > min_z
        and own.lift < others.lift / 3
        and others.lift > 2 * others.standard_error
    )


def _lie_at_random(rows: _RowFactors, candidates: Mask, min_z: float) -> bool:
    """Tell whether the candidate rows seem to have been drawn at random, while the other rows do not."""
    others, own = rows.anywhere(~candidates), rows.anywhere(candidates)
    theirs = measure_contrast(others)
    along_others, by_themselves = measure_contrast(own, others), measure_contrast(own)
    return (
        theirs.z_score_against(along_others) > min_z
        and max(abs(along_others.lift), by_themselves.lift) < theirs.lift / 3
    )


def _question(
    prepared: Prepared,
    file: InventorySettings,
    cells: NDArray[np.int64],
    column: LabelColumn,
    values: list[str],
) -> Question:
    """Word the question about a column's `values`, with a map of the rows."""
    layers, settings, candidates = prepared.layers, prepared.study.settings, np.isin(column.texts, values)
    assert layers is not None
    shown, keys = format_alternatives(values), {"values": values}
    choices = [AnswerOption(DROP_STABLE, "They are stable: leave them out", keys)]
    if file is settings.inventory and not settings.non_landslides:
        choices.append(AnswerOption(USE_STABLE, "They are stable: train on them as the non-landslides", keys))
    layer = slope_layer(layers) or layers.dem
    name = "elevation" if layer is layers.dem else "slope"
    places = {"Other rows": cells[~candidates], f"{column.name} is {shown}": cells[candidates]}
    return Question(
        KIND.name,
        f'The column "{column.name}" of {prepared.study.source(file).name} looks like a label: it is {shown} in '
        f"{int(candidates.sum()):,} of {pluralize(len(cells), 'row')}, which seem to be stable places.",
        "Are those rows stable places? Every row of an inventory counts as a landslide, so the model would otherwise "
        "learn that such ground fails.",
        [*choices, AnswerOption(KEEP, "No: every row is a landslide")],
        about=column.name,
        file=file.path,
        figure=layer_thumbnail(
            f"The rows, over the {name}" if layer else "The rows",
            layer,
            {title: layers.grid.centres(own) for title, own in places.items()},
        ),
    )


_STABLE_PREFIX = 'The rows of {file} where "{about}" is {values} are stable places, and '
KIND = QuestionKind(
    "label_column",
    find_label_column_questions,
    {
        DROP_STABLE: f"{_STABLE_PREFIX}are left out.",
        USE_STABLE: f"{_STABLE_PREFIX}serve as the non-landslides.",
        KEEP: 'Every row of {file} is a landslide, whatever its "{about}".',
    },
)
