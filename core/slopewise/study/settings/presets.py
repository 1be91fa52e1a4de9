"""Each paper's own model, search and training samples, by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from slopewise.models.papers import PAPER_SETTINGS
from slopewise.sampling.protocols import PROTOCOLS
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import Encoding


@dataclass(frozen=True)
class Preset:
    """`protocol` names the paper's own way of drawing samples and scoring."""

    title: str
    summary: str
    model: str
    optimizer: str
    encoding: Encoding
    protocol: str
    settings: Mapping[str, Any]

    @property
    def sampling(self) -> SamplingSettings:
        return PROTOCOLS[self.protocol].sampling


PRESETS = {
    "pso-dbn": Preset(
        "PSO-DBN",
        "50 particles tune a deep belief network for 10 iterations, on non-landslides far from any landslide.",
        "dbn",
        "pso",
        "minmax",
        "pso-dbn",
        PAPER_SETTINGS["pso-dbn"],
    ),
    "drnn": Preset(
        "DRNN",
        "16 layers, half of them and half of the nodes dropped, for 200 passes, on K-means non-landslides.",
        "drnn",
        "adam",
        "zscore",
        "drnn",
        PAPER_SETTINGS["drnn"],
    ),
    "bbo-mlp": Preset(
        "BBO-MLP",
        "150 habitats search the weights of a network of eight neurons for 1,000 iterations.",
        "mlp",
        "bbo",
        "zscore",
        "bbo-mlp",
        PAPER_SETTINGS["bbo-mlp"],
    ),
    "bsa-mlp": Preset(
        "BSA-MLP",
        "400 candidates search the weights of a network of eight neurons for 1,000 iterations.",
        "mlp",
        "bsa",
        "zscore",
        "bbo-mlp",
        PAPER_SETTINGS["bsa-mlp"],
    ),
    "slope-unit-bp": Preset(
        "Slope-unit BP",
        "Three neurons learn from every unit's landslide frequencies, to an error of 0.01 or 10,000 passes.",
        "bp",
        "sgd",
        "frequency",
        "slope-unit-bp",
        PAPER_SETTINGS["slope-unit-bp"],
    ),
}
