"""Levenberg-Marquardt least squares (Marquardt 1963; for networks, Hagan and Menhaj 1994)."""

import torch
from torch import Tensor

from slopewise.optimizers.settings import LmSettings

DAMPING_FACTOR = 4.0
DAMPING_RANGE = (1e-7, 1e7)


class LevenbergMarquardt:
    """An ask-and-tell solver for several least-squares problems at once, each with its own damping."""

    def __init__(self, settings: LmSettings, position: Tensor, loss: Tensor) -> None:
        self.position = position
        self.loss = loss
        self.trial = position
        self.damping = torch.full_like(loss, settings.damping)

    def ask(self, gradient: Tensor, curvature: Tensor) -> Tensor:
        """Return the positions to try, given J'r `(problems, dimensions)` and J'J at `position`."""
        damped = curvature + torch.diag_embed(self.damping[:, None].expand_as(gradient))
        # A failed factorisation gives a poor trial, which `tell` turns down like any other.
        lower = torch.linalg.cholesky_ex(damped).L
        halfway = torch.linalg.solve_triangular(lower, gradient[..., None], upper=False)
        self.trial = self.position - torch.linalg.solve_triangular(lower.mT, halfway, upper=True)[..., 0]
        return self.trial

    def tell(self, loss: Tensor) -> None:
        """Move to the trials that lowered the loss, and damp the other problems more."""
        better = loss < self.loss
        self.position = torch.where(better[:, None], self.trial, self.position)
        self.loss = torch.where(better, loss, self.loss)
        damping = torch.where(better, self.damping / DAMPING_FACTOR, self.damping * DAMPING_FACTOR)
        self.damping = damping.clamp_(*DAMPING_RANGE)
