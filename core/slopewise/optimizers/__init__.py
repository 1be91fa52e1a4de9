"""The optimizers, which know nothing of networks, and their registry. Importing this loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from slopewise.optimizers.settings import (
    AdamSettings,
    BboSettings,
    BsaSettings,
    DescentSettings,
    LmSettings,
    PsoSettings,
    RandomSearchSettings,
    SgdSettings,
    SwarmSettings,
)


@dataclass(frozen=True)
class OptimizerSpec:
    """An optimizer's entry in the registry. `implementation` names its class, which is imported only when it is used.

    A swarm's own defaults suit the many dimensions of weights; `tuning_defaults` suit a search of a few settings.
    """

    title: str
    summary: str
    settings: type
    implementation: str
    tuning_defaults: Mapping[str, Any] = field(default_factory=dict)


OPTIMIZERS: dict[str, OptimizerSpec] = {
    "adam": OptimizerSpec(
        "Adam",
        "Improves one network in many small steps, each sized automatically; quick and dependable.",
        AdamSettings,
        "slopewise.optimizers.descent:Adam",
    ),
    "sgd": OptimizerSpec(
        "Gradient descent",
        "Classic back-propagation: corrects the network a little after every few samples.",
        SgdSettings,
        "slopewise.optimizers.descent:Sgd",
    ),
    "lm": OptimizerSpec(
        "Levenberg-Marquardt",
        "Fits a small network in a few large, carefully computed steps.",
        LmSettings,
        "slopewise.optimizers.lm:LevenbergMarquardt",
    ),
    "pso": OptimizerSpec(
        "Particle swarm (PSO)",
        "Candidates fly as a flock, each drawn to its own best find and to the flock's.",
        PsoSettings,
        "slopewise.optimizers.pso:ParticleSwarm",
        {"inertia": 0.5, "speed_limit": 0.3},
    ),
    "bbo": OptimizerSpec(
        "Biogeography-based (BBO)",
        "Weak candidates copy values from strong ones, and so become alike. Only a mutation finds a new value.",
        BboSettings,
        "slopewise.optimizers.bbo:Biogeography",
        {"mutations": 1.0, "mutation_reach": 0.3, "elite_share": 0.3},
    ),
    "bsa": OptimizerSpec(
        "Backtracking search (BSA)",
        "Candidates try steps guided by an earlier generation and keep only those that help.",
        BsaSettings,
        "slopewise.optimizers.bsa:BacktrackingSearch",
        {"amplitude": 1.0},
    ),
    "random": OptimizerSpec(
        "Random search",
        "Tries candidates at random and keeps the best: the baseline that the other searches have to beat.",
        RandomSearchSettings,
        "slopewise.optimizers.random_search:RandomSearch",
        {"reach": 1.0},
    ),
}

GRADIENT_OPTIMIZERS = tuple(
    name for name, spec in OPTIMIZERS.items() if issubclass(spec.settings, DescentSettings)
)
SWARMS = tuple(name for name, spec in OPTIMIZERS.items() if issubclass(spec.settings, SwarmSettings))
