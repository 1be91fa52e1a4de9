import numpy as np
import pytest
import torch
from scipy.optimize import least_squares

from slopewise.optimizers.descent import Adam, Sgd
from slopewise.optimizers.lm import LevenbergMarquardt
from slopewise.optimizers.settings import AdamSettings, LmSettings, SgdSettings


@pytest.mark.parametrize(
    ("ours", "settings", "theirs"),
    [
        (Adam, AdamSettings(learning_rate=0.02), lambda p: torch.optim.Adam(p, lr=0.02)),
        (
            Sgd,
            SgdSettings(learning_rate=0.01, batch_size=8, momentum=0.5),
            lambda p: torch.optim.SGD(p, lr=0.08, momentum=0.5),
        ),
    ],
)
def test_a_descent_takes_the_steps_of_torchs_own(ours, settings, theirs):
    gradients = torch.randn(20, 3, 4, generator=torch.Generator().manual_seed(0))
    position = torch.ones(3, 4)
    descent, peer = ours(settings, position.clone()), theirs([position])
    for gradient in gradients:
        descent.step(gradient, torch.tensor(ours.rate(settings)))
        position.grad = gradient
        peer.step()
    torch.testing.assert_close(descent.position, position)


def test_a_damped_step_is_as_calculated_by_hand_and_is_kept_only_if_it_helps():
    solver = LevenbergMarquardt(LmSettings(damping=1), torch.zeros(3, 2), torch.ones(3))
    # [[3, 1], [1, 2]] times (1, 2) is (5, 5).
    trial = solver.ask(torch.full((3, 2), 5.0), torch.tensor([[2.0, 1.0], [1.0, 1.0]]).expand(3, 2, 2))
    solver.tell(torch.tensor([0.5, 2.0, torch.nan]))
    torch.testing.assert_close(trial[0], torch.tensor([-1.0, -2.0]))
    torch.testing.assert_close(solver.position, torch.tensor([[-1.0, -2.0], [0, 0], [0, 0]]))
    assert solver.damping.tolist() == [0.25, 4, 4]


def test_levenberg_marquardt_finds_the_curve_that_scipy_finds():
    t = torch.linspace(0, 2, 30)
    observed = 2 * torch.exp(-1.5 * t) + 0.05 * torch.sin(20 * t)

    def residuals(p):
        return p[0] * torch.exp(p[1] * t) - observed

    solver = LevenbergMarquardt(LmSettings(), torch.ones(1, 2), residuals(torch.ones(2)).square().sum()[None])
    for _ in range(40):
        jacobian = torch.autograd.functional.jacobian(residuals, solver.position[0])
        trial = solver.ask((jacobian.T @ residuals(solver.position[0]))[None], (jacobian.T @ jacobian)[None])
        solver.tell(residuals(trial[0]).square().sum()[None])
    expected = least_squares(lambda p: p[0] * np.exp(p[1] * t.numpy()) - observed.numpy(), [1, 1]).x
    np.testing.assert_allclose(solver.position[0], expected, rtol=1e-3)
