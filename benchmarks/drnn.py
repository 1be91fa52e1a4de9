"""Five folds of the paper's DRNN against plain torch, fold by fold, on simulated samples of the paper's size.

The peer gets the fastest of one or all threads, and of torch's plain and fused Adam.
"""

import itertools
import math
import sys
import time

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from benchmarks.simulated import rows_of, simulated_samples
from slopewise.models.base import TrainingSet
from slopewise.models.training.fit import fit_models
from slopewise.study.settings.models import ModelEntry

SAMPLES, INPUTS, FOLDS, EPOCHS, BATCH, WIDTH, DEPTH = 826, 12, 5, 200, 64, 64, 16
TARGET_RATIO, AUC_TOLERANCE = 2, 0.02
CPU = torch.device("cpu")


class PlainDrnn(nn.Module):
    """The paper's deep residual network, written with ordinary torch modules."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv1d(1, WIDTH, 3),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Flatten(),
            nn.Linear(WIDTH * (INPUTS - 2) // 2, WIDTH),
            nn.ReLU(),
        )
        self.block = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(DEPTH))
        self.output = nn.Linear(WIDTH, 2)

    def masked(self, x: Tensor) -> Tensor:
        """Apply dropout with one mask for the whole batch."""
        return x * (2.0 * (torch.rand(x.shape[1]) >= 0.5)) if self.training else x

    def forward(self, x: Tensor) -> Tensor:
        x = self.masked(self.features(self.masked(x)[:, None]))
        for index in sorted(torch.randperm(DEPTH)[: DEPTH // 2].tolist()) if self.training else range(DEPTH):
            x = torch.add(x, self.masked(self.block[index](x).relu()), alpha=1 if self.training else 0.5)
        return self.output(x)


def plain_fit(part: TrainingSet, epochs: int, threads: int, fused: bool) -> PlainDrnn:
    """Train the peer's network on one fold, with the same schedule as Slopewise's."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    network, x, y = PlainDrnn(), torch.tensor(part.x), torch.tensor(part.y).long()
    adam = torch.optim.Adam(network.parameters(), 0.001, fused=fused)
    steps = math.ceil(epochs * len(y) / BATCH)  # as many as Slopewise takes
    schedule = torch.optim.lr_scheduler.StepLR(adam, math.ceil(steps / 4), 0.7)
    order = torch.cat([torch.randperm(len(y)) for _ in range(epochs + 1)])
    for rows in order.split(BATCH)[:steps]:
        adam.zero_grad()
        nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
        adam.step()
        schedule.step()
    return network.eval()


def main() -> None:
    """Time both sides, and exit with status 1 if the target is missed."""
    samples, fold = simulated_samples(SAMPLES, INPUTS, 0), np.arange(SAMPLES) % FOLDS
    parts, tests = ([rows_of(samples, (fold == k) == held) for k in range(FOLDS)] for held in (False, True))

    started = time.perf_counter()
    [models] = fit_models([ModelEntry.model_validate({"preset": "drnn"}).plan()], parts, seed=0, device=CPU)
    our_s = time.perf_counter() - started
    our_auc = np.mean(
        [roc_auc_score(t.y, model.predict(t.x, CPU)) for model, t in zip(models, tests, strict=True)]
    )

    pilot_s = {}
    for way in 2 * list(itertools.product({1, torch.get_num_threads()}, (False, True))):
        started = time.perf_counter()
        plain_fit(parts[0], 5, *way)
        pilot_s[way] = time.perf_counter() - started
    threads, fused = min(pilot_s, key=pilot_s.__getitem__)
    started = time.perf_counter()
    networks = [plain_fit(part, EPOCHS, threads, fused) for part in parts]
    peer_s = time.perf_counter() - started
    scores = [
        network(torch.tensor(t.x)).softmax(1)[:, 1].detach()
        for network, t in zip(networks, tests, strict=True)
    ]
    peer_auc = np.mean([roc_auc_score(t.y, own) for own, t in zip(scores, tests, strict=True)])

    print(
        f"plain torch, {threads} thread(s), {'fused' if fused else 'plain'} Adam: {peer_s:.1f} s, AUC {peer_auc:.3f}"
    )
    print(f"Slopewise: {our_s:.1f} s, AUC {our_auc:.3f}")
    met = peer_s / our_s >= TARGET_RATIO and our_auc > peer_auc - AUC_TOLERANCE
    print(
        f"{peer_s / our_s:.1f}x faster; the target of {TARGET_RATIO}x at a like AUC is {'met' if met else 'MISSED'}"
    )
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
