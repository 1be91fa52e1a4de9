"""The ensemble's settings and `ModelSpec`, kept apart from the model so that reading them loads no torch."""

from dataclasses import dataclass

from slopewise.models.cost import ModelCost
from slopewise.models.spec import ModelSpec
from slopewise.options import option

HIDDEN_NEURONS = 48  # in each of the networks
LEAVES_PER_TREE = 252  # twice as many where there are few continuous inputs


@dataclass(frozen=True)
class EnsembleSettings:
    """The settings of the ensemble."""

    networks: int = option(
        8, "Networks", "How many small networks are averaged. More are steadier and slower.", ge=1, le=64
    )
    trees: int = option(
        40, "Trees", "How many trees are averaged. More are steadier and slower to map.", ge=1, le=1000
    )
    discount_clusters: bool = option(
        True,
        "Discount clusters",
        "Compare each landslide with the ground near it, so that the model does not just learn where one "
        "storm or earthquake struck.",
    )


SPEC = ModelSpec(
    "Ensemble",
    "Averages several different models, which also see the terrain around each place. "
    "It usually gives the best map, and needs no settings.",
    EnsembleSettings,
    "slopewise.models.ensemble.model:Ensemble",
    uses_context=True,
    learns_on_cells=True,
    negative_ratio=5.0,
    cost=lambda own, inputs: ModelCost(
        weights=own.networks * HIDDEN_NEURONS * inputs, trees=own.trees, leaves_per_tree=LEAVES_PER_TREE
    ),
)
