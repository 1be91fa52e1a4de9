"""Optimizers, which know nothing of networks, and their registry. Importing this loads no torch."""

from dataclasses import dataclass

from slopewise.optimizers.settings import (
    AdamSettings,
    BboSettings,
    BsaSettings,
    LmSettings,
    PsoSettings,
    SgdSettings,
)


@dataclass(frozen=True)
class OptimizerSpec:
    """One optimizer. `implementation` names its class, which `pkgutil.resolve_name` imports on use."""

    title: str
    summary: str
    settings: type
    implementation: str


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
        "Many candidates move like a flock, each drawn to its own best find and to the flock's.",
        PsoSettings,
        "slopewise.optimizers.pso:ParticleSwarm",
    ),
    "bbo": OptimizerSpec(
        "Biogeography-based optimization (BBO)",
        "Weak candidates borrow parts of strong ones, as species migrate between islands.",
        BboSettings,
        "slopewise.optimizers.bbo:Biogeography",
    ),
    "bsa": OptimizerSpec(
        "Backtracking search (BSA)",
        "Candidates try steps guided by an earlier generation and keep only those that help.",
        BsaSettings,
        "slopewise.optimizers.bsa:BacktrackingSearch",
    ),
}
