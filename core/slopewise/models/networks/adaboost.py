"""ADAANN: Real AdaBoost (Friedman, Hastie and Tibshirani 2000) over small networks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FitContext
from slopewise.models.networks.model import NetworkModel
from slopewise.models.networks.perceptron import Mlp
from slopewise.models.splits import ValidationSplit
from slopewise.models.tensors import to_device
from slopewise.models.training.network import PopulationMember
from slopewise.models.training.trainer import train_networks
from slopewise.progress import ProgressEvent, sub_reporter, trial_reporter

# No one network may be surer than this, or a single mistake would take all the weight.
_LEAST_DOUBT = 0.005


class AdaAnn(NetworkModel):
    """`weights` has a row for each network. Their log-odds add up, which ranks better than AdaBoost's votes."""

    network = staticmethod(Mlp.network)

    @classmethod
    def fit_members(cls, members: Sequence[PopulationMember], job: FitContext) -> list[Self]:
        boosters = [_Booster(member) for member in members]
        rounds = max(member.settings.rounds for member in members)
        for turn in range(rounds):
            going = [booster for booster in boosters if turn < booster.member.settings.rounds]
            report = trial_reporter(
                sub_reporter(job.report, turn / rounds, (turn + 1) / rounds),
                f"Network {turn + 1} of {rounds}",
            )
            trained = train_networks(
                [booster.next_member(job.seed) for booster in going], replace(job, report=report)
            )
            for booster, weights in zip(going, trained, strict=True):
                booster.add(weights, job.device)
            if boosters[-1] is going[-1]:
                job.report(ProgressEvent("Training", (turn + 1) / rounds, turn + 1, boosters[-1].losses[-1]))
        return [cls(b.member.settings, b.member.network.inputs, {"weights": b.result()}) for b in boosters]

    @property
    def values_per_row(self) -> int:
        return self.inputs + len(self.arrays["weights"]) * (self.settings.hidden + 1)

    def scorer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        score = self.network(self.settings, self.inputs).scorer(to_device(self.arrays["weights"], device))
        return lambda x: score(x).logit_(_LEAST_DOUBT).sum(0).mul_(self.settings.shrinkage).sigmoid_()


@dataclass
class _Booster:
    """One model's networks so far, and the log-odds that they give its fitted and set-aside samples."""

    member: PopulationMember
    networks: list[NDArray[np.float32]] = field(default_factory=list)
    losses: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.parts = [part for part in (self.member.samples.training, self.member.samples.validation) if part]
        self.log_odds = [np.zeros(len(part.y)) for part in self.parts]

    def next_member(self, seed: int) -> PopulationMember:
        start = self.member.network.initial_weights(np.random.default_rng([seed, 6, len(self.networks)]))
        return replace(
            self.member,
            initial_weights=start,
            samples=ValidationSplit(*map(_reweighted, self.parts, self.log_odds)),
        )

    def add(self, weights: NDArray[np.float32], device: torch.device) -> None:
        score = self.member.network.scorer(to_device(weights, device)[None])
        losses = {}
        for name, part, log_odds in zip(
            ("train_loss", "validation_loss"), self.parts, self.log_odds, strict=False
        ):
            own = score(to_device(part.x, device).T)[0].logit_(_LEAST_DOUBT).cpu().numpy()
            log_odds += self.member.settings.shrinkage * np.nan_to_num(own)
            losses[name] = float(np.average((expit(log_odds) - part.y) ** 2, weights=part.weight))
        self.networks.append(weights)
        self.losses.append(losses)

    def result(self) -> NDArray[np.float32]:
        """The networks up to the round that did best on the samples set aside, or else all of them."""
        held_out = [losses.get("validation_loss", -turn) for turn, losses in enumerate(self.losses)]
        return np.stack(self.networks[: np.argmin(held_out) + 1])


def _reweighted(part: TrainingSet, log_odds: NDArray[np.float64]) -> TrainingSet:
    weight = part.weight * np.exp((0.5 - part.y) * log_odds)
    return replace(part, weight=(weight / weight.sum()).astype(np.float32))
