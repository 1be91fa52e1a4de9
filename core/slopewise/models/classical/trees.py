"""The random forest and gradient boosting: grown by scikit-learn, kept as arrays and scored on the device."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.classical.tree_inference import Arrays, TreeScorer, concatenate_trees, tree_nodes
from slopewise.models.fitted import FitContext, FittedModel
from slopewise.models.settings import BoostingSettings, ForestSettings
from slopewise.progress import ProgressEvent, Reporter

# Inputs are divided into this many bins of equal count. Finer splits gain nothing and slow fitting and mapping.
BINS = 64
MAX_SAMPLES_PER_TREE = 20_000
_TREES_BETWEEN_REPORTS = 25


class TreeModel(FittedModel):
    """The base of the tree models. Trees are grown on binned inputs, and their thresholds turned back into values."""

    fits_in_threads = True

    @staticmethod
    @abstractmethod
    def grow(settings: Any, samples: TrainingSet, seed: int, report: Reporter) -> list[Arrays]:
        """Grow the trees, whose leaves add up to the model's output."""

    @classmethod
    def fit(cls, settings: Any, samples: TrainingSet, context: FitContext) -> Self:
        edges = [_bin_edges(column) for column in samples.x.T]
        bins = np.stack([np.searchsorted(*pair) for pair in zip(edges, samples.x.T, strict=True)], axis=1)
        binned = TrainingSet(bins.astype(np.float32), samples.y, samples.weight / samples.weight.mean())
        nodes = concatenate_trees(cls.grow(settings, binned, context.seed, context.report))
        for column, thresholds in enumerate(edges):
            splits = (nodes["column"] == column) & (nodes["children"][:, 0] > 0)
            nodes["threshold"][splits] = thresholds[nodes["threshold"][splits].astype(int)]
        return cls(settings, len(edges), nodes)


class Forest(TreeModel):
    """Breiman's (2001) forest, or extremely randomised trees (Geurts et al. 2006)."""

    @staticmethod
    def grow(settings: ForestSettings, samples: TrainingSet, seed: int, report: Reporter) -> list[Arrays]:
        from sklearn.tree import DecisionTreeRegressor  # slow to import, and mapping does without it

        # On labels of 0 and 1, squared error chooses the same splits as Gini impurity.
        tree = DecisionTreeRegressor(
            splitter=settings.splits,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=settings.leaf_samples,
            max_features=settings.split_share,
            random_state=np.random.RandomState(np.random.MT19937(seed)),
        )
        rng, size, trees = np.random.default_rng(seed), len(samples.y), []
        probabilities = samples.weight / samples.weight.sum(dtype=np.float64)
        for done in range(settings.trees):
            if done % _TREES_BETWEEN_REPORTS == 0:
                report(ProgressEvent("Growing trees", done / settings.trees))
            counts = rng.multinomial(min(size, MAX_SAMPLES_PER_TREE), probabilities)
            grown = tree.fit(samples.x, samples.y, counts, check_input=False).tree_
            value = grown.value.ravel() / settings.trees
            trees.append(
                tree_nodes(grown.feature, grown.threshold, grown.children_left, grown.children_right, value)
            )
        return trees

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        leaves = TreeScorer(self.arrays, self.inputs, device)
        return lambda x: leaves(x).clamp_(0, 1)


class Boosting(TreeModel):
    """Gradient boosting of the log-odds (Friedman 2001), by histograms."""

    @staticmethod
    def grow(settings: BoostingSettings, samples: TrainingSet, seed: int, report: Reporter) -> list[Arrays]:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits

        booster = HistGradientBoostingClassifier(
            learning_rate=settings.learning_rate,
            max_iter=settings.trees,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=settings.leaf_samples,
            max_features=settings.split_share,
            l2_regularization=settings.ridge,
            early_stopping=False,
            random_state=np.random.RandomState(np.random.MT19937(seed)),
        )
        report(ProgressEvent("Growing trees", 0.0))
        with threadpool_limits(1, "openmp"):
            booster.fit(samples.x, samples.y, sample_weight=samples.weight)
        # scikit-learn has no public view of these trees; a test compares the result with its predictions.
        trees = [
            tree_nodes(
                *(tree.nodes[name] for name in ("feature_idx", "num_threshold", "left", "right", "value"))
            )
            for [tree] in booster._predictors
        ]
        trees[0]["value"] += booster._baseline_prediction.item()
        return trees

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        leaves = TreeScorer(self.arrays, self.inputs, device)
        return lambda x: leaves(x).sigmoid_()


def _bin_edges(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a column's bin edges: halfway between its values if they are few, and otherwise at its quantiles."""
    distinct = np.unique(values)
    if len(distinct) <= BINS:
        return (distinct[:-1] + np.diff(distinct) / 2).astype(np.float32)
    return np.unique(np.quantile(values, np.arange(1, BINS) / BINS, method="lower"))
