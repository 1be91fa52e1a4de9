"""The papers' experiments. Each is a sweep, which trains some models at several values of one setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slopewise.workflow.experiments import variations


@dataclass(frozen=True)
class Experiment:
    """The definition of a sweep: `models` are trained at each of the `values` of `setting`, as `variation` says.

    `reference` is a model that is trained once, for comparison. With `repeats`, the values number random draws,
    whose scores are averaged and not ranked. `metric` is the one that the paper reports.
    """

    title: str
    summary: str
    models: tuple[str, ...]
    setting: str
    values: Sequence[Any]
    variation: type[variations.Variation] = variations.Variation
    reference: str | None = None
    repeats: bool = False
    metric: str = "auc"
    default_settings: Mapping[str, Any] = field(default_factory=dict)  # used where the entry gives none


def _tenths(first: int, last: int) -> list[float]:
    """List the tenths from `first` / 10 to `last` / 10, both included."""
    return [tenth / 10 for tenth in range(first, last + 1)]


EXPERIMENTS = {
    "inertia": Experiment(
        "PSO inertia",
        "Shows how the swarm's mean fitness develops when each particle keeps more or less of its speed "
        "(PSO-DBN paper).",
        ("dbn:pso",),
        "inertia",
        _tenths(1, 10),
        default_settings={"iterations": 10, "patience": 0},
    ),
    "random-settings": Experiment(
        "Random settings against tuning",
        "Compares thirty DBNs and logistic regressions that have random settings with the DBN that PSO "
        "tuned (PSO-DBN paper).",
        ("dbn:adam", "logistic"),
        "draw",
        range(1, 31),
        variations.RandomSettingsVariation,
        reference="dbn:pso",
        repeats=True,
    ),
    "training-share": Experiment(
        "Training share",
        "Trains on 10% to 80% of the samples, and always scores on the same held-out ground (DRNN paper).",
        ("drnn:adam", "logistic"),
        "training_share",
        _tenths(1, 8)[::-1],
        variations.TrainingShareVariation,
        metric="kappa",
    ),
    "drnn-depth": Experiment(
        "DRNN depth",
        "Tries networks of 8 to 20 hidden layers (DRNN paper).",
        ("drnn:adam",),
        "depth",
        range(8, 21, 2),
    ),
    "drnn-node-ratio": Experiment(
        "DRNN node ratio",
        "Varies the share of nodes that are dropped in each training step (DRNN paper).",
        ("drnn:adam",),
        "node_drop",
        _tenths(1, 9),
    ),
    "drnn-layer-ratio": Experiment(
        "DRNN layer ratio",
        "Varies the share of layers that are skipped in each training step (DRNN paper).",
        ("drnn:adam",),
        "layer_drop",
        _tenths(1, 9),
    ),
    "hidden-neurons": Experiment(
        "Hidden neurons",
        "Tries 1 to 10 hidden neurons in the MLP (BBO and BSA paper).",
        ("mlp:lm",),
        "hidden",
        range(1, 11),
        metric="rmse",
    ),
    "population": Experiment(
        "Population size",
        "Tries populations of 50 to 500 candidates with both optimizers (BBO and BSA paper).",
        ("mlp:bbo", "mlp:bsa"),
        "population",
        range(50, 501, 50),
    ),
    "target-error": Experiment(
        "BP target error",
        "Varies the error at which the network stops training (slope-unit paper).",
        ("bp",),
        "target_error",
        (0.24, 0.22, 0.2, 0.18, 0.15, 0.1, 0.01, 0.005, 0.001, 0.0001),
    ),
    "unit-scale": Experiment(
        "Slope-unit scale",
        "Tries six sizes of slope unit, and ranks them by how many landslides they capture in how little "
        "area (slope-unit paper).",
        ("bp",),
        "threshold_m2",
        (),  # chosen for the DEM
        variations.UnitScaleVariation,
    ),
    "seeds": Experiment(
        "Repeats with other seeds",
        "Trains the same models ten times, on other random samples and folds, to show how much of a "
        "score is luck.",
        ("logistic", "mlp"),
        "seed",
        range(10),
        variations.SeedVariation,
        repeats=True,
    ),
    "setting": Experiment(
        "Any setting",
        "Tries any setting of any model, at the values that you type.",
        ("mlp",),
        "hidden",
        (2, 4, 8, 16),
    ),
}
