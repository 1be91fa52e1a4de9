"""What a run can be asked, known before any area is chosen: its factors, classes, sliders and ready-made scenarios."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from slopewise.arrays import Floats, Values
from slopewise.mapping.training_domain import ClassSupport, TrainingDomain
from slopewise.study.folder import Study
from slopewise.study.records import open_arrays
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import Change, Reclass, Scale
from slopewise.text import join_with_and
from slopewise.workflow.prepare.model_inputs import model_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.scenarios.earthworks import terrain_layers
from slopewise.workflow.scenarios.factors import ChangeableFactor, changeable_factors

PRESET_PERCENT = 20
_ANSWERED_SHARE = 0.25  # of the ground, which must stay within the training range at a slider's end
_MAX_PERCENT = 200
_SLIDER_STEPS = 40  # at least

_FOREST = re.compile(r"for[eê]s?t|wood|tree|jungle|conifer|broadlea|bosque|bosco|wald|林", re.IGNORECASE)
_NOT_FOREST = re.compile(r"\b(non|no|not)\b|deforest|street", re.IGNORECASE)
# What cleared ground becomes, the likeliest first.
_OPEN_GROUND = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bbare|barren|clear|deforest|desnud|裸",
        r"grass|pasture|meadow|herb|pasto|草",
        r"shrub|scrub|bush|matorral|灌",
        r"farm|crop|agri|arable|cultiv|耕",
    )
]
_RAIN = re.compile(r"rain|precip|lluvia|pluie|niederschlag|雨", re.IGNORECASE)
_NOT_RAIN = re.compile(r"drain|terrain|grain|train|strain|moraine", re.IGNORECASE)
_SHAKING = re.compile(r"pga|pgv|shak|accelerat|arias|seismic", re.IGNORECASE)
_ROAD = re.compile(r"(?<!b)road|highway|street|carretera|route|路", re.IGNORECASE)


@dataclass(frozen=True)
class SliderRange:
    """The ends and the step of a slider. Both ends are whole steps from 0."""

    lowest: float
    highest: float
    step: float


@dataclass(frozen=True)
class FactorOptions:
    """The changes to a factor that a run can answer.

    `kinds` are their kinds. `percent` and `shift` are the sliders of "scale" and "shift". Of a factor's `classes`,
    ground may be changed to those in `targets`.
    """

    name: str
    unit: str
    kinds: tuple[str, ...]
    percent: SliderRange | None = None
    shift: SliderRange | None = None
    classes: tuple[ClassSupport, ...] = ()
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReadyMadeScenario:
    """A ready-made scenario. If the run cannot answer it, `missing` says what would allow it.

    A new road has a `factor` but no `change`, since its line is yet to be drawn.
    """

    key: str
    title: str
    change: Change | None = None
    factor: str | None = None
    missing: str = ""


@dataclass(frozen=True)
class ScenarioOptions:
    """The factors that can be changed, the ready-made scenarios, and whether a design DEM would change the map."""

    factors: dict[str, FactorOptions]
    presets: tuple[ReadyMadeScenario, ...]
    takes_design_dem: bool


@cached(
    LRUCache(8),
    key=lambda study, run, _: (run_cache_key(study, run), study.fingerprint_digest()),
    lock=Lock(),
)
def scenario_options(study: Study, run: Run, prepared: Prepared) -> ScenarioOptions:
    """Find what a run can be asked, without loading its model."""
    prepared = restore_prepared(study, run, prepared)
    inputs = model_inputs(prepared, run)
    samples = inputs.samples
    with open_arrays(run.folder(study.results) / run.learning_rows_file) as saved:
        domain = TrainingDomain.from_samples(samples, saved["final_rows"])
    columns, factors = {factor.name: column for column, factor in enumerate(samples.factors)}, {}
    for name, target in changeable_factors(prepared).items():
        if name in columns:
            column = columns[name]
            trained = float(domain.lowest[column]), float(domain.highest[column])
            options = _factor_options(target, domain, trained, samples.values[:, column], samples.area_m2)
            if options.kinds:
                factors[name] = options
    return ScenarioOptions(factors, _presets(factors), bool(terrain_layers(inputs)))


def _factor_options(
    target: ChangeableFactor,
    domain: TrainingDomain,
    trained: tuple[float, float],
    values: Values,
    area_m2: Floats,
) -> FactorOptions:
    """Find the changes to one factor that have an answer. `trained` is the range of its values in training."""
    factor, known = target.factor, np.isfinite(values) & (area_m2 > 0)
    classes = domain.class_support.get(factor.name, ())
    targets = tuple(one.name for one in classes if one.is_sufficient and len(classes) > 1)
    percent = shift = None
    if factor.scale == "continuous" and known.any():
        shares = [_ANSWERED_SHARE, 1 - _ANSWERED_SHARE]
        low, high = np.quantile(values[known], shares, weights=area_m2[known], method="inverted_cdf").tolist()
        room = -np.inf if target.stops_at_limits else target.possible_range[0] - target.lowest
        shift = _slider(max(trained[0] - high, room), trained[1] - low)
        if target.possible_range[0] == 0 and high > 0:
            most = 100 * (trained[1] / low - 1) if low > 0 else _MAX_PERCENT
            percent = _slider(100 * (trained[0] / high - 1), min(most, _MAX_PERCENT))
    answered = {"scale": percent, "shift": shift, "reclass": targets}
    kinds = tuple(kind for kind in target.change_kinds if answered.get(kind, True))
    return FactorOptions(factor.name, factor.unit, kinds, percent, shift, classes, targets)


def _slider(lowest: float, highest: float) -> SliderRange | None:
    """Return a slider in round steps that holds 0 and stays within the limits, or None if they leave no room.

    >>> _slider(-23.7, 31.2)
    SliderRange(lowest=-23.0, highest=31.0, step=1.0)
    """
    lowest, highest = min(lowest, 0), max(highest, 0)
    if not highest > lowest:
        return None
    longest = (highest - lowest) / _SLIDER_STEPS
    decade = 10.0 ** math.floor(math.log10(longest))
    step = max(times * decade for times in (1, 2, 5) if times == 1 or times * decade <= longest)
    ends = math.ceil(lowest / step) * step, math.floor(highest / step) * step, step
    return SliderRange(*(float(f"{end:.6g}") for end in ends))


def _presets(factors: Mapping[str, FactorOptions]) -> tuple[ReadyMadeScenario, ...]:
    """Recognise forest, rain, shaking and roads by the names of the factors and their classes."""
    rain = [one for name, one in factors.items() if _RAIN.search(_NOT_RAIN.sub("", name))]
    shaking = [one for name, one in factors.items() if _SHAKING.search(name)]
    road = next(
        (name for name, one in factors.items() if _ROAD.search(name) and "add_road" in one.kinds), None
    )
    no_road = _needs('the roads as lines, as a distance factor with "road" in its name')
    return (
        *_forest_presets(factors),
        _increase(
            "wetter", "A wetter year", rain, 'a rainfall raster or rain gauges, with "rain" in its name'
        ),
        _increase(
            "shaking", "Stronger shaking", shaking, 'a raster of peak ground acceleration, named "pga"'
        ),
        ReadyMadeScenario("new_road", "A new road", factor=road, missing="" if road else no_road),
    )


def _increase(key: str, title: str, factors: list[FactorOptions], layer: str) -> ReadyMadeScenario:
    """Return the preset that raises the first of the factors by `PRESET_PERCENT`, or as far as its slider goes."""
    for factor in factors:
        if "add_road" not in factor.kinds and factor.percent and factor.percent.highest > 0:
            change = Scale(factor=factor.name, percent=min(PRESET_PERCENT, factor.percent.highest))
            return ReadyMadeScenario(key, title, change, factor.name)
    if factors:
        layer = f"a layer that varies more across the study than '{factors[0].name}' does"
    return ReadyMadeScenario(key, title, missing=_needs(layer))


def _forest_presets(factors: Mapping[str, FactorOptions]) -> tuple[ReadyMadeScenario, ReadyMadeScenario]:
    """Return the presets that turn forest into open ground, and open ground into forest."""
    clear, replant = ("clear_forest", "Clear the forest"), ("replant", "Replant")
    for factor in factors.values():
        names = [one.name for one in factor.classes]
        forest = [name for name in names if _FOREST.search(name) and not _NOT_FOREST.search(name)]
        cleared = [
            name for kind in _OPEN_GROUND for name in names if kind.search(name) and name not in forest
        ]
        if forest and cleared:
            cleared = list(dict.fromkeys(cleared))
            return _reclass(*clear, factor, forest, cleared), _reclass(*replant, factor, cleared, forest)
    missing = _needs('a land cover layer with named classes, such as "Forest" and "Grassland"')
    return ReadyMadeScenario(*clear, missing=missing), ReadyMadeScenario(*replant, missing=missing)


def _reclass(
    key: str, title: str, factor: FactorOptions, classes: list[str], choices: list[str]
) -> ReadyMadeScenario:
    """Return the preset that turns some classes into the first of `choices` that has an answer."""
    if to := next((name for name in choices if name in factor.targets), None):
        return ReadyMadeScenario(
            key, title, Reclass(factor=factor.name, classes=tuple(classes), to=to), factor.name
        )
    return ReadyMadeScenario(
        key,
        title,
        missing=f"The model saw too little of {join_with_and(choices)} to score such ground. It needs more mapped "
        "landslides, or a model that learns on cells.",
    )


def _needs(layer: str) -> str:
    return f"This needs {layer}. Add it on the Data page, and train again."
