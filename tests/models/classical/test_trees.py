from dataclasses import replace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score

from slopewise.models.classical.tree_inference import TreeScorer, concatenate_trees, tree_nodes

CPU = torch.device("cpu")


@given(st.integers(1, 6), st.sampled_from([2, 63, 64, 200]), st.sampled_from([2, 5, 1000]))
def test_bit_tables_reach_the_leaves_that_scikit_learn_walks_to(inputs, leaves, levels):
    rng = np.random.default_rng(leaves)
    x = rng.integers(levels, size=(400, inputs)).astype(np.float32) / 7
    forest = ExtraTreesRegressor(3, max_leaf_nodes=leaves, random_state=0).fit(x, rng.random(400))
    grown = [tree.tree_ for tree in forest]
    nodes = concatenate_trees(
        [
            tree_nodes(t.feature, t.threshold, t.children_left, t.children_right, t.value.ravel())
            for t in grown
        ]
    )
    on_edges = rng.choice(np.r_[nodes["threshold"], np.nextafter(nodes["threshold"], np.inf)], x.shape)
    x = np.concatenate([x, on_edges, x * 1e6 - 1e5]).astype(np.float32)
    np.testing.assert_allclose(
        TreeScorer(nodes, inputs, CPU)(torch.tensor(x.T)), 3 * forest.predict(x), rtol=1e-5
    )


def test_boosting_predicts_as_scikit_learn_does(fit, simulate):
    part = simulate(800)
    part = replace(part, x=(part.x * 4).round(), weight=part.weight / part.weight.mean())
    [model] = fit("boosting", [part], trees=20, split_share=1.0)
    peer = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=20, max_leaf_nodes=8, l2_regularization=10
    )
    expected = peer.fit(part.x, part.y, sample_weight=part.weight).predict_proba(part.x)[:, 1]
    np.testing.assert_allclose(model.predict(part.x, CPU), expected, atol=1e-5)


def test_the_forest_ranks_as_well_as_scikit_learns(fit, simulate):
    seen, unseen = simulate(1000), simulate(3000, seed=1)
    peer = RandomForestClassifier(40, min_samples_leaf=5, max_features=0.5, random_state=0).fit(
        seen.x, seen.y
    )
    ours = fit("forest", [seen], trees=40, split_share=0.5)[0].predict(unseen.x, CPU)
    assert roc_auc_score(unseen.y, ours) > roc_auc_score(unseen.y, peer.predict_proba(unseen.x)[:, 1]) - 0.005
