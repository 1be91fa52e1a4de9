"""The papers' own scoring protocols, kept to show how optimistic their scores are."""

from dataclasses import dataclass

from slopewise.sampling.settings import SamplingSettings, ValidationSettings


@dataclass(frozen=True)
class PaperProtocol:
    """How a paper samples and validates. Its non-landslides are drawn once, for training and testing alike."""

    title: str
    sampling: SamplingSettings
    validation: ValidationSettings


PROTOCOLS = {
    "pso-dbn": PaperProtocol(
        "PSO-DBN paper: distant non-landslides, random folds",
        SamplingSettings("buffer", ratio=1),
        ValidationSettings("random"),
    ),
    "drnn": PaperProtocol(
        "DRNN paper: K-means non-landslides, random 70/30",
        SamplingSettings("kmeans", ratio=1),
        ValidationSettings("holdout"),
    ),
    "bbo-mlp": PaperProtocol(
        "BBO and BSA paper: random non-landslides, random 70/30",
        SamplingSettings("random", ratio=1),
        ValidationSettings("holdout"),
    ),
    "slope-unit-bp": PaperProtocol(
        "Slope-unit paper: all units, random 80/20",
        SamplingSettings("all"),
        ValidationSettings("holdout", test_share=0.2),
    ),
}
