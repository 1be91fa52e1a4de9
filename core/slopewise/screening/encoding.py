"""Turning factor values into a model's inputs. A missing value is always encoded as the average."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from slopewise.arrays import Floats, Values
from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.screening.classes import FactorClasses, classify_factor
from slopewise.screening.frequency import frequency_ratio, normalise_frequency_ratio
from slopewise.screening.settings import Encoding, ScreeningSettings

# A class gets an encoding of its own only if its landslides, plus those that an average class of its size would
# have, number this many. Otherwise a handful of stable samples would score it as safe.
MIN_CLASS_SUPPORT = 5
MAX_ENCODED_INPUTS = 2000


@dataclass(frozen=True)
class LinearCode:
    """The encoding of a number as one input, `(value - offset) / scale`. A missing value takes `average`."""

    offset: float
    scale: float
    average: float
    kind: Literal["scaled"] = "scaled"
    width = 1

    def encode(self, values: Values) -> Values:
        shifted = np.subtract(values, self.offset, dtype=np.float32)
        shifted[np.isnan(shifted)] = np.float32(self.average) - np.float32(self.offset)
        shifted /= np.float32(self.scale)
        return shifted[None]


@dataclass(frozen=True)
class CircularCode:
    """The encoding of a bearing as eastness and northness, so that 359° lies next to 1°. Flat ground has neither."""

    kind: Literal["bearing"] = "bearing"
    width = 2

    def encode(self, values: Values) -> Values:
        radians = np.radians(values)
        parts = np.stack([np.sin(radians), np.cos(radians)])
        parts[:, np.isnan(values)] = 0
        return parts


@dataclass(frozen=True)
class LookupCode:
    """The encoding of classes by a lookup in `table[input][class]`, with one more class for missing values.

    The `pooled` classes had too few samples, and count as average.
    """

    classes: FactorClasses
    table: tuple[tuple[float, ...], ...]
    pooled: tuple[str, ...]
    kind: Literal["lookup"] = "lookup"

    @property
    def width(self) -> int:
        return len(self.table)

    def encode(self, values: Values) -> Values:
        return np.array(self.table, np.float32).take(self.classes.assign(values), axis=1)


@dataclass(frozen=True)
class Encoder:
    """The fitted encodings of all factors.

    `held` gives some factors one constant value in every prediction, though they were learnt as they are.
    """

    factors: tuple[Factor, ...]
    codes: tuple[LinearCode | CircularCode | LookupCode, ...]
    held: dict[str, float] = field(default_factory=dict)

    @property
    def width(self) -> int:
        """The number of inputs that the model gets."""
        return sum(code.width for code in self.codes)

    def encode(self, values: Values) -> Values:
        """Turn ``(n, factors)`` values into ``(n, inputs)`` inputs."""
        return np.concatenate(
            [code.encode(column) for code, column in zip(self.codes, values.T, strict=True)]
        ).T

    def hold_constant(self, names: Collection[str], landslides: Values) -> "Encoder":
        """Return the encoder with some factors, and their spreads, held at their median on the landslides."""
        held = {
            factor.name: float(np.median(known)) if len(known := column[~np.isnan(column)]) else 0.0
            for factor, column in zip(self.factors, landslides.T, strict=True)
            if (factor.family or factor.name) in names
        }
        return replace(self, held=held)

    def apply_constants(self, values: Values) -> Values:
        """Return the values with each `held` factor set to its constant."""
        if self.held:
            values = values.copy()
            for index, factor in enumerate(self.factors):
                if factor.name in self.held:
                    values[:, index] = self.held[factor.name]
        return values

    def weights_by_factor(self, per_input: Floats) -> dict[str, float]:
        """Turn the inputs' weights into shares of the factors. A factor gains nothing by having many inputs."""
        ends = np.cumsum([code.width for code in self.codes])[:-1]
        means = np.array([part.mean() for part in np.split(per_input, ends)])
        return {
            factor.name: float(share) for factor, share in zip(self.factors, means / means.sum(), strict=True)
        }

    def pooled_classes(self) -> dict[str, tuple[str, ...]]:
        """Return, for each class factor, the classes that training saw too little of, or never saw."""
        return {
            factor.name: code.pooled
            for factor, code in zip(self.factors, self.codes, strict=True)
            if factor.scale == "categorical" and isinstance(code, LookupCode) and code.pooled
        }


def fit_encoder(
    factors: Sequence[Factor],
    values: Values,
    landslides: Floats,
    ground: Floats,
    default: Encoding,
    settings: Mapping[str, ScreeningSettings],
) -> Encoder:
    """Fit every factor's encoding on training rows, given each row's landslides and the ground that it stands for."""
    codes = [
        _fit_code(factor, column, landslides, ground, default, settings.get(factor.name, ScreeningSettings()))
        for factor, column in zip(factors, values.T, strict=True)
    ]
    encoder = Encoder(tuple(factors), tuple(codes))
    if encoder.width > MAX_ENCODED_INPUTS:
        widest = max(range(len(codes)), key=lambda index: codes[index].width)
        raise InputError(
            f"The factors make {encoder.width:,} inputs, of which '{factors[widest].name}' makes "
            f"{codes[widest].width:,}; the limit is {MAX_ENCODED_INPUTS:,}. Switch factors off, merge classes, "
            "or set a factor's `encoding` to frequency."
        )
    return encoder


def _fit_code(
    factor: Factor,
    values: Values,
    landslides: Floats,
    ground: Floats,
    default: Encoding,
    settings: ScreeningSettings,
) -> LinearCode | CircularCode | LookupCode:
    """Fit one factor's encoding: the one in its settings, or else the default as far as it suits the factor."""
    is_categorical = factor.scale == "categorical"
    encoding = settings.encoding or ("one_hot" if is_categorical and default != "frequency" else default)
    if encoding in ("one_hot", "frequency"):
        classes = classify_factor(factor, values, settings)
        # Ties may leave fewer classes in one fold than in another; the number of inputs must not change.
        width = max(len(classes.names), settings.classes if classes.breaks is not None else 0)
        return _fit_lookup(classes, values, landslides, ground, width if encoding == "one_hot" else None)
    if is_categorical:
        raise InputError(
            f"'{factor.name}' holds classes, whose codes are names and cannot be scaled by {encoding}. "
            "Set its `encoding` to one_hot or frequency."
        )
    if factor.scale == "circular":
        return CircularCode()
    known = values[np.isfinite(values)].astype(np.float64)
    if not len(known) or known.min() == known.max():
        # Nothing can be learnt from a constant, so a huge scale encodes every value as about 0.
        return LinearCode(0.0, np.finfo(np.float32).max.item(), 0.0)
    offset, scale = (known.min(), np.ptp(known)) if encoding == "minmax" else (known.mean(), known.std())
    return LinearCode(float(offset), float(scale), float(known.mean()))


def _fit_lookup(
    classes: FactorClasses, values: Values, landslides: Floats, ground: Floats, one_hot: int | None
) -> LookupCode:
    """Fit a lookup with `one_hot` one-hot inputs, or, if that is None, with one input of frequency ratios."""
    count, members = len(classes.names), classes.assign(values)
    slides = np.bincount(members, landslides, minlength=count + 1)
    area = np.bincount(members, ground, minlength=count + 1)
    supported = slides + landslides.sum() * area / area.sum() >= MIN_CLASS_SUPPORT
    supported[count] = False
    if one_hot:
        # Centred on the supported classes, so that all zeros means their average.
        samples = np.bincount(members, minlength=count + 1) * supported
        table = np.eye(one_hot, count + 1) * supported
        table = (table - (table @ samples / max(samples.sum(), 1))[:, None]) * supported
    else:
        # A class seen only on landslides gets the ground of one sample, so that its frequency is finite.
        frequency = frequency_ratio(
            slides, np.where(supported, np.maximum(area, ground[ground > 0].min()), area)
        )
        frequency = np.where(supported, frequency, 1.0)
        table = np.append(normalise_frequency_ratio(frequency[:count]), 1 / (frequency[:count].sum() or 1))[
            None
        ]
    pooled = tuple(
        name for name, is_supported in zip(classes.names, supported, strict=False) if not is_supported
    )
    return LookupCode(classes, tuple(map(tuple, table.tolist())), pooled)
