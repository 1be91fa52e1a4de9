"""Mini-batch gradient descent for a population whose members differ in samples, rate, batch size and length."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FitContext
from slopewise.models.splits import effective_sample_size, shuffled_rows, subsample
from slopewise.models.tensors import to_device, with_cuda_graph
from slopewise.models.training.fitters import Fitter
from slopewise.models.training.network import RIDGE_SCALE, MiniBatch, PopulationMember
from slopewise.optimizers.descent import Descent

# The training error is measured on at most this many samples.
MAX_EVALUATION_SAMPLES = 2500
# Batches are drawn from this many shuffled passes, over and over, unless that would be too many rows.
_PASSES, _MAX_ROWS = 32, 2**21
# Each step's weight in the running mean of the weights (Polyak and Juditsky 1992). Early steps get more.
_AVERAGING = 0.01
# Batches are padded to a multiple of this. A CPU pays for padding, a GPU for each further group of members.
_CPU_PADDING, _GPU_PADDING = 32, 128
# Members that have stopped are dropped once no more than this share is still running.
_CPU_DROP_AT, _GPU_DROP_AT = 0.9, 0.25


def padded_batch_size(member: PopulationMember, device: torch.device) -> int:
    """Return the rows in this member's padded batch. They depend on no other member, so neither does its rounding."""
    padding = _CPU_PADDING if device.type == "cpu" else _GPU_PADDING
    return math.ceil(member.optimizer_settings.batch_size / padding) * padding


def max_descent_steps(member: PopulationMember) -> int:
    """Return the number of steps in all of a member's epochs."""
    settings = member.optimizer_settings
    return math.ceil(settings.epochs * len(member.split.training.y) / settings.batch_size)


def row_order(samples: TrainingSet, seed: int) -> np.ndarray:
    """Return the cycle of row numbers from which the members that train on a set take their batches."""
    passes = min(_PASSES, max(2, _MAX_ROWS // len(samples.y)))
    return next(shuffled_rows(samples, passes * len(samples.y), np.random.default_rng([seed, 3])))


class DescentFitter(Fitter):
    """The fitter for gradient descent. A step takes a batch for each member, and one batched product for each layer."""

    evaluation_interval = 100

    def __init__(self, members: Sequence[PopulationMember], context: FitContext) -> None:
        super().__init__(members, context)
        self.device, self.width = context.device, padded_batch_size(members[0], context.device)
        settings = [member.optimizer_settings for member in members]
        self.max_steps = [max_descent_steps(member) for member in members]
        self.patience = [one.patience_steps for one in settings]
        self.batch_sizes = np.array([one.batch_size for one in settings])
        self.rates = np.array([context.optimizer.rate(one) for one in settings])
        self.decays = np.array([one.rate_decay for one in settings])
        self.drops = np.array([getattr(member.settings, "node_drop", 0.0) for member in members])
        self.is_penalised = any(member.settings.ridge for member in members)
        self._load_samples(members)
        self.noise = np.random.default_rng([context.seed, 4])
        self.steps = 0
        self.descent: Descent = context.optimizer(self.settings, self.initial_weights.clone())
        self.weights = self.initial_weights.clone()
        self.live = np.arange(len(members))
        self.step = self._make_step()

    def evaluation_samples(self, samples: TrainingSet) -> tuple[TrainingSet, float]:
        return subsample(
            samples, MAX_EVALUATION_SAMPLES, np.random.default_rng([self.seed, 1])
        ), effective_sample_size(samples)

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        kept = np.flatnonzero(np.array(running)[self.live])
        if len(kept) <= len(self.live) * (_CPU_DROP_AT if self.device.type == "cpu" else _GPU_DROP_AT):
            self.descent.keep(self._indices(kept))
            self.live = self.live[kept]
            self.step = self._make_step()
        live, numbers = self.live, np.arange(self.steps, self.steps + steps)[:, None]
        starts = self.first_rows[live] + numbers * self.batch_sizes[live] % self.row_counts[live]
        rows = self.batches.index_select(0, self._indices(starts.ravel())).view(steps, -1)
        quarters = 4 * numbers // np.array(self.max_steps)[live]
        rates = to_device((self.rates[live] * self.decays[live] ** quarters)[..., None], self.device)
        blends = to_device(np.maximum(_AVERAGING, 5 / (numbers + 5)), self.device)
        noise = to_device(
            self.noise.random((steps, self.network.noise_size(self.width)), np.float32), self.device
        )
        for arguments in zip(rows, rates, blends, noise, strict=True):
            self.step(*arguments)
        self.steps += steps
        return self.weights.index_copy_(0, self._indices(live), self.result)

    def _load_samples(self, members: Sequence[PopulationMember]) -> None:
        """Put all sets in one device table. A set's members read the same cycle of rows, each at its own pace."""
        tables: list[np.ndarray] = []
        orders: list[np.ndarray] = []
        spans = {}
        for split in dict.fromkeys(member.split for member in members):
            order = row_order(split.training, self.seed)
            spans[split] = sum(map(len, orders)), len(order)
            orders.append(np.resize(order, len(order) + self.width) + sum(map(len, tables)))
            tables.append(np.column_stack([split.training.x, split.training.y]))
        self.first_rows, self.row_counts = np.array([spans[member.split] for member in members]).T
        self.table = to_device(np.ascontiguousarray(np.concatenate(tables)), self.device)
        self.batches = self._indices(np.concatenate(orders)).unfold(0, self.width, 1)

    def _make_step(self) -> Callable[..., None]:
        """Build the function that steps the live members, given their rows, rates, averaging weight and noise."""
        descent, table, sizes = self.descent, self.table, self.batch_sizes[self.live, None, None]
        row_weight = to_device((np.arange(self.width) < sizes) / sizes, self.device)
        penalty = self.penalty[self._indices(self.live)] * (self.network.ridge_scale / RIDGE_SCALE)
        gradient_of = self.network.gradient_function(
            descent.position, to_device(self.drops[self.live, None, None], self.device)
        )
        batch = table.new_empty(row_weight.numel(), table.shape[1])
        x, y = batch.view(len(row_weight), self.width, -1).mT.split_with_sizes([table.shape[1] - 1, 1], 1)
        is_penalised, is_averaged = self.is_penalised, self.settings.average_weights
        self.result = result = self.weights[self._indices(self.live)] if is_averaged else descent.position

        def step(rows: Tensor, rate: Tensor, blend: Tensor, noise: Tensor) -> None:
            torch.index_select(table, 0, rows, out=batch)
            gradient = gradient_of(MiniBatch(x, y, row_weight, noise))
            descent.step(gradient.addcmul_(penalty, descent.position) if is_penalised else gradient, rate)
            if is_averaged:
                result.lerp_(descent.position, blend)

        return with_cuda_graph(step, self.device)

    def _indices(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.int64, device=self.device)
