"""The default model: networks, additive curves and randomised trees, averaged with fixed weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.ensemble.curves import curves_scorer, fit_curves
from slopewise.models.ensemble.networks import fit_networks, networks_scorer
from slopewise.models.ensemble.scaling import fit_scaling, scaled, scaler
from slopewise.models.ensemble.settings import EnsembleSettings
from slopewise.models.fitted import FittedModel, Job
from slopewise.models.lanes import cores, side_by_side
from slopewise.models.samples import thin
from slopewise.models.settings import ForestSettings
from slopewise.models.tensors import one_thread
from slopewise.models.trees import Forest
from slopewise.progress import Event, Reporter, share

# Fixed, because weights learnt inside a set would favour whichever member best remembers its neighbourhoods.
NETWORKS, CURVES, TREES = 0.4, 0.25, 0.35
_MOST_SAMPLES = 12_000  # for the curves and for the trees, which each get a draw of their own
FOREST = dict(leaves=252, leaf_samples=2, split_share=0.3, splits="random")


class Ensemble(FittedModel):
    """The members err in unlike ways, so their mean is rarely far from the best and often better."""

    @classmethod
    def fit(cls, settings: EnsembleSettings, sets: Sequence[TrainingSet], job: Job) -> list[Self]:
        works, threads = [partial(cls._fit_one, settings, part, job) for part in sets], cores()
        with one_thread(), threadpool_limits(1):
            return side_by_side(works, job.report, threads)

    @classmethod
    def _fit_one(cls, settings: EnsembleSettings, part: TrainingSet, job: Job, report: Reporter) -> Self:
        rng = np.random.default_rng(job.seed)
        for_curves, for_trees = (thin(part, _MOST_SAMPLES, rng) for _ in range(2))
        arrays = fit_scaling(for_curves)
        arrays |= fit_curves(scaled(for_curves, arrays), share(report, 0, 0.2))
        arrays |= fit_networks(
            scaled(part, arrays), settings.networks, job.seed, job.device, share(report, 0.2, 0.6)
        )
        [forest] = Forest.fit(_forest(settings), [for_trees], replace(job, report=share(report, 0.6, 1)))
        report(Event("Training", 1.0))
        return cls(settings, forest.inputs, arrays | forest.arrays)

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        scale = scaler(self.arrays, device)
        networks, curves = networks_scorer(self.arrays, device), curves_scorer(self.arrays, device)
        trees = Forest(_forest(self.settings), self.inputs, self.arrays).scorer(device)

        def score(x: Tensor) -> Tensor:
            z = scale(x)
            mean = trees(x).mul_(TREES).add_(networks(z), alpha=NETWORKS).add_(curves(z), alpha=CURVES)
            return mean.clamp_(0, 1)

        return score


def _forest(settings: EnsembleSettings) -> ForestSettings:
    return ForestSettings(settings.trees, **FOREST)
