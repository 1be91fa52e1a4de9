"""The papers' experiments. Each is a sweep: some models, each tried at several values of one thing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slopewise.workflow.experiments import variations


@dataclass(frozen=True)
class Experiment:
    """Some models, tried at `values` of `setting` as `variation` says. `reference` is run once, beside them.

    With `repeats`, the values are draws of chance, which are averaged and not ranked. `metric` is the paper's.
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
    default_settings: Mapping[str, Any] = field(default_factory=dict)  # settings, where the entry gives none


def _tenths(first: int, last: int) -> list[float]:
    return [tenth / 10 for tenth in range(first, last + 1)]


EXPERIMENTS = {
    "inertia": Experiment(
        "PSO inertia",
        "How much of its speed a particle keeps, against how the swarm's mean fitness moves (PSO-DBN paper).",
        ("dbn:pso",),
        "inertia",
        _tenths(1, 10),
        default_settings={"iterations": 10, "patience": 0},
    ),
    "random-settings": Experiment(
        "Random settings against tuning",
        "Thirty DBNs and logistic regressions with random settings, beside the DBN that PSO tuned (PSO-DBN paper).",
        ("dbn:adam", "logistic"),
        "draw",
        range(1, 31),
        variations.RandomSettingsVariation,
        reference="dbn:pso",
        repeats=True,
    ),
    "training-share": Experiment(
        "Training share",
        "Training on up to 80% of the samples and down to 10%, always scored on the same held-out ground (DRNN paper).",
        ("drnn:adam", "logistic"),
        "training_share",
        _tenths(1, 8)[::-1],
        variations.TrainingShareVariation,
        metric="kappa",
    ),
    "drnn-depth": Experiment(
        "DRNN depth", "From 8 to 20 hidden layers (DRNN paper).", ("drnn:adam",), "depth", range(8, 21, 2)
    ),
    "drnn-node-ratio": Experiment(
        "DRNN node ratio",
        "The share of nodes that are masked in each step (DRNN paper).",
        ("drnn:adam",),
        "node_drop",
        _tenths(1, 9),
    ),
    "drnn-layer-ratio": Experiment(
        "DRNN layer ratio",
        "The share of layers that are skipped in each step (DRNN paper).",
        ("drnn:adam",),
        "layer_drop",
        _tenths(1, 9),
    ),
    "hidden-neurons": Experiment(
        "Hidden neurons",
        "From 1 to 10 neurons in the MLP (BBO and BSA paper).",
        ("mlp:lm",),
        "hidden",
        range(1, 11),
        metric="rmse",
    ),
    "population": Experiment(
        "Population size",
        "From 50 to 500 candidates, for both optimizers (BBO and BSA paper).",
        ("mlp:bbo", "mlp:bsa"),
        "population",
        range(50, 501, 50),
    ),
    "target-error": Experiment(
        "BP target error",
        "The training error at which the network stops (slope-unit paper).",
        ("bp",),
        "target_error",
        (0.24, 0.22, 0.2, 0.18, 0.15, 0.1, 0.01, 0.005, 0.001, 0.0001),
    ),
    "unit-scale": Experiment(
        "Slope-unit scale",
        "Six sizes of slope unit, ranked by landslides captured against area (slope-unit paper).",
        ("bp",),
        "threshold_m2",
        (),  # chosen for the DEM
        variations.UnitScaleVariation,
    ),
    "seeds": Experiment(
        "Repeats with other seeds",
        "The same models ten times, on other draws and folds: how much of a score is luck.",
        ("logistic", "mlp"),
        "seed",
        range(10),
        variations.SeedVariation,
        repeats=True,
    ),
    "setting": Experiment(
        "Any setting",
        "Any setting of any model, at the values that you type.",
        ("mlp",),
        "hidden",
        (2, 4, 8, 16),
    ),
}
