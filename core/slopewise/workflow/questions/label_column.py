"""An inventory with a column that marks some of its rows as stable places, which would count as landslides."""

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
from slopewise.workflow.questions.kind import QuestionKind, format_alternatives
from slopewise.workflow.questions.pictures import layer_thumbnail
from slopewise.workflow.questions.surroundings import sample_ring_cells, slope_layer

_MOST_ROWS, _CONTROLS = 3_000, 12
_FEWEST_ROWS = 10
# By how many standard errors the other rows must look more like landslides. The less the words say, the more.
_NEEDED_LEAD = {"no": 2.5, "unknown": 3.5}


def find_label_column_questions(prepared: Prepared) -> Iterator[Question]:
    """Ask about each inventory that has rows which are worded as stable places, or lie as those do."""
    study, layers = prepared.study, prepared.layers
    if layers is None:
        return
    for file in filter(None, [study.settings.inventory, study.settings.test_inventory]):
        stable = non_landslide_filters(study, file, DROP_STABLE, USE_STABLE)
        cells, columns = read_label_columns(study.source(file), layers.grid, study.cache, file.where, stable)
        rows, asked = _Rows(layers, cells), list[Mask]()
        for column in columns:
            values = _stable_values(rows, column)
            marked = np.isin(column.texts, values)
            # A label is often given twice, as a number and as a word.
            if values and not any(np.array_equal(marked, other) for other in asked):
                asked.append(marked)
                yield _question(prepared, file, cells, column, values)


@dataclass(frozen=True)
class _Rows:
    """The factors at a sample of an inventory's rows, and at cells to compare each with."""

    layers: AlignedLayers
    cells: NDArray[np.int64]

    @cached_property
    def sample(self) -> NDArray[np.int64]:
        """Rows that share a cell count once, as reports that are piled on one place say little about it."""
        return np.random.default_rng(0).permutation(np.unique(self.cells, return_index=True)[1])[:_MOST_ROWS]

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """By factor: for each row its own value, those of its surroundings, and those of any ground."""
        grid, rng, cells = self.layers.grid, np.random.default_rng(0), self.cells[self.sample]
        ground = rng.integers(grid.size, size=20 * _CONTROLS * _FEWEST_ROWS + 4 * _CONTROLS * len(cells))
        for mask in filter(None, [self.layers.dem, self.layers.searched_area]):
            inside = np.isfinite(mask.at(ground))
            ground = ground[inside] if inside.any() else ground
        around = sample_ring_cells(grid, cells, _CONTROLS, rng)
        every = np.column_stack([cells, around, np.resize(ground, around.shape)])
        return {
            name: layer.at(every.ravel()).reshape(every.shape) for name, layer in self.layers.factors.items()
        }

    @cached_property
    def _columns(self) -> Floats:
        columns = []
        for name, values in self._values.items():
            scale = self.layers.factors[name].scale
            parts = (
                [np.sin(np.radians(values)), np.cos(np.radians(values))] if scale == "circular" else [values]
            )
            columns += [standardise_factor(part, scale == "categorical") for part in parts]
        return np.concatenate(columns, axis=-1)

    def nearby(self, marked: Mask) -> Floats:
        return self._columns[marked[self.sample], : 1 + _CONTROLS]

    def anywhere(self, marked: Mask) -> Floats:
        return np.delete(self._columns[marked[self.sample]], np.s_[1 : 1 + _CONTROLS], axis=1)

    def can_compare(self, marked: Mask) -> bool:
        counts = np.bincount(marked[self.sample], minlength=2)
        return bool(self.layers.factors) and counts.min() >= _FEWEST_ROWS

    def are_gentler(self, marked: Mask, without_slope: bool) -> bool:
        if (slope := slope_layer(self.layers)) is None:
            return without_slope
        own = standardise_factor(slope.at(self.cells[self.sample]), False)
        return bool(own[marked[self.sample]].mean() < 0)


def _stable_values(rows: _Rows, column: LabelColumn) -> list[str]:
    """The values that mark stable places, if the column has any. Their words decide how much proof that takes."""
    values = np.unique(column.texts).tolist()
    is_one_of_two = len(set(values) - {""}) <= 2
    worded = {
        wording: [value for value in values if column.meaning(value) == wording]
        for wording in get_args(LabelMeaning)
    }
    groups = [
        ("stable", worded["stable"]),
        ("no", worded["no"]),
        *(("unknown", [one]) for one in worded["unknown"]),
    ]
    for wording, group in groups:
        marked = np.isin(column.texts, group)
        if not marked.any() or marked.all():
            continue
        if not rows.can_compare(marked):
            is_stable = wording == "stable" and is_one_of_two
        elif wording == "stable":
            # "Stable" may also be the state of a landslide that has come to rest.
            is_stable = not _lie_as_landslides(rows, marked)
        else:
            # Among several kinds or classes of landslide, one may well lie on gentler ground than the rest.
            may_be_chosen = (is_one_of_two or wording == "no") and rows.are_gentler(marked, wording == "no")
            needed = _NEEDED_LEAD[wording]
            is_stable = _lie_anywhere(rows, marked, needed) or (
                may_be_chosen and _lie_safely(rows, marked, needed)
            )
        if is_stable:
            return group
    return []


def _against_surroundings(rows: _Rows, marked: Mask) -> tuple[CaseControlContrast, CaseControlContrast]:
    """How the other rows stand out from their surroundings, and how far the marked ones do so in the same way."""
    others = rows.nearby(~marked)
    return measure_contrast(others), measure_contrast(rows.nearby(marked), others)


def _lie_as_landslides(rows: _Rows, marked: Mask) -> bool:
    others, own = _against_surroundings(rows, marked)
    return own.lift > max(3 * own.standard_error, others.lift * 2 / 3)


def _lie_safely(rows: _Rows, marked: Mask, needed: float) -> bool:
    """Whether the marked rows lack what sets the others apart from the ground beside them."""
    others, own = _against_surroundings(rows, marked)
    return (
        others.z_score_against(own) > needed
        and own.lift < others.lift / 3
        and others.lift > 2 * others.standard_error
    )


def _lie_anywhere(rows: _Rows, marked: Mask, needed: float) -> bool:
    """Whether the marked rows seem to have been drawn at random, while the others do not."""
    others, own = rows.anywhere(~marked), rows.anywhere(marked)
    theirs = measure_contrast(others)
    alike, apart = measure_contrast(own, others), measure_contrast(own)
    return theirs.z_score_against(alike) > needed and max(abs(alike.lift), apart.lift) < theirs.lift / 3


def _question(
    prepared: Prepared,
    file: InventorySettings,
    cells: NDArray[np.int64],
    column: LabelColumn,
    values: list[str],
) -> Question:
    layers, settings, marked = prepared.layers, prepared.study.settings, np.isin(column.texts, values)
    assert layers is not None
    shown, keys = format_alternatives(values), {"values": values}
    choices = [AnswerOption(DROP_STABLE, "They are stable: leave them out", keys)]
    if file is settings.inventory and not settings.non_landslides:
        choices.append(AnswerOption(USE_STABLE, "They are stable: train on them as the non-landslides", keys))
    layer = slope_layer(layers) or layers.dem
    name = "elevation" if layer is layers.dem else "slope"
    places = {"Other rows": cells[~marked], f"{column.name} is {shown}": cells[marked]}
    return Question(
        KIND.name,
        f'The column "{column.name}" of {prepared.study.source(file).name} looks like a label: it is {shown} in '
        f"{int(marked.sum()):,} of {pluralize(len(cells), 'row')}, which seem to be stable places.",
        "Are they? Every row of an inventory counts as a landslide, so the model would learn that such ground fails.",
        [*choices, AnswerOption(KEEP, "No: every row is a landslide")],
        about=column.name,
        file=file.path,
        figure=layer_thumbnail(
            f"The rows, over the {name}" if layer else "The rows",
            layer,
            {title: layers.grid.centres(own) for title, own in places.items()},
        ),
    )


_STABLE = 'The rows of {file} where "{about}" is {values} are stable places, and '
KIND = QuestionKind(
    "label_column",
    find_label_column_questions,
    {
        DROP_STABLE: f"{_STABLE}are left out.",
        USE_STABLE: f"{_STABLE}serve as the non-landslides.",
        KEEP: 'Every row of {file} is a landslide, whatever its "{about}".',
    },
)
