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
    """A paper's model, optimizer, encoding and settings. `protocol` names its way of drawing samples and scoring."""

    title: str
    summary: str
    model: str
    optimizer: str
    encoding: Encoding
    protocol: str
    settings: Mapping[str, Any]

    @property
    def sampling(self) -> SamplingSettings:
        """The paper's way of drawing non-landslides."""
        return PROTOCOLS[self.protocol].sampling


PRESETS = {
    "pso-dbn": Preset(
        "PSO-DBN",
        "A swarm of 50 particles tunes a deep belief network for 10 iterations. It is trained on "
        "non-landslides that lie far from any landslide.",
        "dbn",
        "pso",
        "minmax",
        "pso-dbn",
        PAPER_SETTINGS["pso-dbn"],
    ),
    "drnn": Preset(
        "DRNN",
        "A network of 16 layers is trained for 200 passes, with half of its layers and half of its nodes "
        "dropped at random. Its non-landslides are chosen by K-means clustering.",
        "drnn",
        "adam",
        "zscore",
        "drnn",
        PAPER_SETTINGS["drnn"],
    ),
    "bbo-mlp": Preset(
        "BBO-MLP",
        "A population of 150 candidates (habitats) searches the weights of a network of eight neurons "
        "for 1,000 iterations.",
        "mlp",
        "bbo",
        "zscore",
        "bbo-mlp",
        PAPER_SETTINGS["bbo-mlp"],
    ),
    "bsa-mlp": Preset(
        "BSA-MLP",
        "A population of 400 candidates searches the weights of a network of eight neurons for 1,000 "
        "iterations.",
        "mlp",
        "bsa",
        "zscore",
        "bbo-mlp",
        PAPER_SETTINGS["bsa-mlp"],
    ),
    "slope-unit-bp": Preset(
        "Slope-unit BP",
        "A network of three neurons learns from the landslide frequencies of every unit, until its error "
        "is 0.01 or it has made 10,000 passes.",
        "bp",
        "sgd",
        "frequency",
        "slope-unit-bp",
        PAPER_SETTINGS["slope-unit-bp"],
    ),
}
