"""The paper's PSO-DBN search against the same candidates in scikit-learn, on simulated samples of its size.

Slopewise runs the whole preset: 50 particles, 10 iterations, three folds, and the final model. scikit-learn
trains a random sample of the distinct candidates, one process to a core, and its time is scaled up to all of
them. Both sides' AUCs are those of that sample and of the search's best, on the same folds.

scikit-learn's RBM uses persistent chains, binary visible samples and initial weights near 0. On continuous inputs
that shrinks its hidden values to constants, from which fine-tuning seldom recovers. `ContrastiveRbm` changes those
three things to Slopewise's, so that both sides do the same work. When a network leaves its first plateau depends much
on its start, so single candidates can still differ by 0.08 AUC.
"""

import argparse
import os
import sys
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from scipy import special
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import BernoulliRBM, MLPClassifier
from sklearn.preprocessing import MinMaxScaler

from benchmarks.simulated import simulated_samples
from slopewise.models.splits import ValidationSplit, inner_folds
from slopewise.models.training.fit import fit_models
from slopewise.models.training.plan import TrainingPlan
from slopewise.progress import ProgressEvent
from slopewise.study.settings.models import ModelEntry

SAMPLES, INPUTS, TARGET_RATIO, AUC_TOLERANCE = 1336, 8, 10, 0.01
CPU = torch.device("cpu")

Candidate = dict[str, Any]


class ContrastiveRbm(BernoulliRBM):
    """One step of contrastive divergence from the data, with probabilities as visible values."""

    def _fit(self, batch: np.ndarray, rng: np.random.RandomState) -> None:
        if not self.intercept_hidden_.any():  # the first step
            shape = self.components_.shape
            self.components_[:] = rng.uniform(-1, 1, shape) * (6 / sum(shape)) ** 0.5
        self.h_samples_ = self._sample_hiddens(batch, rng).astype(batch.dtype)
        super()._fit(batch, rng)

    def _sample_visibles(self, hidden: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        return special.expit(hidden @ self.components_ + self.intercept_visible_)


def peer_fit(candidate: Candidate, fold: ValidationSplit) -> tuple[float, float]:
    """Train two RBMs and then a network that starts from their weights. Return the seconds and the AUC."""
    assert fold.validation is not None
    warnings.simplefilter("ignore")
    started, batch = time.perf_counter(), candidate["batch_size"]
    order = np.random.default_rng(0).permutation(len(fold.training.y))  # the RBM takes rows as they come
    scaler = MinMaxScaler().fit(fold.training.x)
    inputs, y = scaler.transform(fold.training.x[order]), fold.training.y[order]
    x, machines = inputs, []
    for hidden in (32, 16):
        rate, epochs = candidate["rbm_learning_rate"], candidate["rbm_epochs"]
        machines.append(
            ContrastiveRbm(hidden, learning_rate=rate, batch_size=batch, n_iter=epochs, random_state=0)
        )
        x = machines[-1].fit_transform(x)
    network = MLPClassifier(
        (32, 16),
        "logistic",
        solver="sgd",
        alpha=0,
        batch_size=batch,
        learning_rate_init=candidate["learning_rate"],
        momentum=0,
        max_iter=1,
        n_iter_no_change=10**6,
        warm_start=True,
        random_state=0,
    ).fit(inputs, y)
    output = np.random.default_rng(0).uniform(-1, 1, (16, 1)).astype(np.float32) * (6 / 17) ** 0.5  # Glorot's
    network.coefs_ = [*(machine.components_.T.copy() for machine in machines), output]
    network.intercepts_ = [*(machine.intercept_hidden_ for machine in machines), np.zeros(1, np.float32)]
    network.set_params(max_iter=candidate["epochs"]).fit(inputs, y)
    scores = network.predict_proba(scaler.transform(fold.validation.x))[:, 1]
    return time.perf_counter() - started, roc_auc_score(fold.validation.y, scores)


def our_aucs(plan: TrainingPlan, candidates: list[Candidate], folds: list[ValidationSplit]) -> list[float]:
    """Return each candidate's mean validation AUC when Slopewise trains it."""
    fitted = fit_models(
        [plan.with_settings(one) for one in candidates], [fold.training for fold in folds], seed=0, device=CPU
    )
    validations = [fold.validation for fold in folds if fold.validation]
    return [
        float(
            np.mean(
                [
                    roc_auc_score(a.y, model.predict(a.x, CPU))
                    for model, a in zip(models, validations, strict=True)
                ]
            )
        )
        for models in fitted
    ]


def main() -> None:
    """Time both sides, and exit with status 1 if the target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=40, help="candidates that scikit-learn trains")
    count, cores = parser.parse_args().sample, os.cpu_count() or 1
    samples, plan = (
        simulated_samples(SAMPLES, INPUTS, 0),
        ModelEntry.model_validate({"preset": "pso-dbn"}).plan(),
    )
    samples = replace(samples, x=(samples.x - samples.x.min(0)) / np.ptp(samples.x, axis=0))

    events: list[ProgressEvent] = []
    started = time.perf_counter()
    fit_models([plan], [samples], seed=0, device=CPU, report=events.append)
    our_s = time.perf_counter() - started

    snapshots = [event.swarm for event in events if event.swarm]
    distinct = list(
        dict.fromkeys(row for snapshot in snapshots for row in zip(*snapshot.positions.values(), strict=True))
    )
    drawn = np.random.default_rng(0).permutation(len(distinct))[:count]
    candidates = [dict(zip(snapshots[0].positions, distinct[index], strict=True)) for index in drawn] + [
        snapshots[-1].best
    ]
    folds = inner_folds(samples, 3, np.random.default_rng(0))
    work = (delayed(peer_fit)(candidate, fold) for candidate in candidates for fold in folds)
    results = np.reshape(Parallel(cores)(work), (len(candidates), len(folds), 2))
    each_s = results[:-1, :, 0].sum(1) * len(distinct) / cores
    peer_s, error_s = each_s.mean(), each_s.std(ddof=1) / len(each_s) ** 0.5
    theirs, ours = results[..., 1].mean(1), np.array(our_aucs(plan, candidates, folds))

    print(f"{len(distinct)} distinct candidates, of which scikit-learn trained {len(drawn)}; {cores} cores")
    print(
        f"scikit-learn: {peer_s:.0f} +- {error_s:.0f} s, mean AUC {theirs[:-1].mean():.3f}, best's {theirs[-1]:.3f}"
    )
    print(f"Slopewise: {our_s:.1f} s, mean AUC {ours[:-1].mean():.3f}, best's {ours[-1]:.3f}")
    as_good = min(ours[:-1].mean() - theirs[:-1].mean(), ours[-1] - theirs[-1]) > -AUC_TOLERANCE
    met = as_good and peer_s / our_s >= TARGET_RATIO
    print(f"{peer_s / our_s:.1f}x faster; {TARGET_RATIO}x at an AUC no worse is {'met' if met else 'MISSED'}")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
