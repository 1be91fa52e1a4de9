"""The default model: the weighted mean of networks, additive curves and randomised trees."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.classical.trees import Forest
from slopewise.models.ensemble.clusters import discount_clusters
from slopewise.models.ensemble.curves import curves_scorer, fit_curves
from slopewise.models.ensemble.networks import fit_networks, networks_scorer
from slopewise.models.ensemble.scaling import apply_scaling, continuous_columns, fit_scaling, make_scaler
from slopewise.models.ensemble.settings import LEAVES_PER_TREE, EnsembleSettings
from slopewise.models.fitted import FitContext, FitTask, FittedModel
from slopewise.models.settings import ForestSettings
from slopewise.models.splits import effective_sample_size, subsample
from slopewise.models.tensors import single_threaded
from slopewise.progress import sub_reporter

_MAX_SAMPLES = 12_000  # for the curves and for the trees, which each get a draw of their own
# A tree's mapping time grows with its leaves times the continuous inputs, so up to this many allow larger trees.
_FEW_INPUTS = 12


class Ensemble(FittedModel):
    """The weighted mean of three models. They err differently, so it is rarely far from the best and often better."""

    fits_in_threads = True

    @classmethod
    def fit_tasks(cls, tasks: Sequence[FitTask], context: FitContext) -> list[Self]:
        import sklearn.linear_model  # noqa: F401  (the limit reaches only libraries that are loaded)

        with single_threaded(), threadpool_limits(1, "blas"):
            return super().fit_tasks(tasks, context)

    @classmethod
    def fit(cls, settings: EnsembleSettings, samples: TrainingSet, context: FitContext) -> Self:
        rng, report = np.random.default_rng(context.seed), context.report
        if settings.discount_clusters:
            samples = discount_clusters(samples, context.seed)
        for_curves, for_trees = (subsample(samples, _MAX_SAMPLES, rng) for _ in range(2))
        arrays = fit_scaling(for_curves)
        arrays |= fit_curves(apply_scaling(for_curves, arrays), sub_reporter(report, 0, 0.2))
        arrays |= fit_networks(
            apply_scaling(samples, arrays),
            settings.networks,
            context.seed,
            context.device,
            sub_reporter(report, 0.2, 0.6),
        )
        growing = replace(context, report=sub_reporter(report, 0.6, 1))
        forest = Forest.fit(_forest_settings(settings, for_trees), for_trees, growing)
        arrays["shares"] = np.array(ensemble_weights(effective_sample_size(samples)), np.float32)
        return cls(settings, forest.inputs, arrays | forest.arrays)

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        scale = make_scaler(self.arrays, device)
        networks, curves = networks_scorer(self.arrays, device), curves_scorer(self.arrays, device)
        trees = Forest(ForestSettings(), self.inputs, self.arrays).scorer(device)
        of_networks, of_curves, of_trees = self.arrays["shares"].tolist()

        def score(x: Tensor) -> Tensor:
            z, mean = scale(x), trees(x).mul_(of_trees)
            return mean.add_(networks(z), alpha=of_networks).add_(curves(z), alpha=of_curves).clamp_(0, 1)

        return score


def ensemble_weights(sample_count: float) -> tuple[float, float, float]:
    """Return the weights of the networks, the curves and the trees. Few samples can support little more than curves.

    Weights learnt from the samples would favour whichever model most overfits their neighbourhoods.

    >>> [round(share, 3) for share in ensemble_weights(3600)]
    [0.495, 0.1, 0.405]
    """
    curves = min(0.5, 400 / (400 + sample_count))
    return 0.55 * (1 - curves), curves, 0.45 * (1 - curves)


def _forest_settings(settings: EnsembleSettings, samples: TrainingSet) -> ForestSettings:
    """Choose the trees' settings. A leaf holds two effective samples, so that no heavy landslide is overfitted."""
    few = np.count_nonzero(continuous_columns(samples.x)) <= _FEW_INPUTS
    return ForestSettings(
        trees=settings.trees,
        leaves=2 * LEAVES_PER_TREE if few else LEAVES_PER_TREE,
        leaf_samples=round(2 * len(samples.y) / effective_sample_size(samples)),
        split_share=0.4,
        splits="random",
    )
