from pkgutil import resolve_name

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from slopewise.models.tensors import single_threaded
from slopewise.optimizers import OPTIMIZERS, SWARMS
from slopewise.optimizers.bbo import source_probabilities

CPU = torch.device("cpu")
# Off centre, so that drifting to the middle of the cube finds nothing.
OPTIMUM = torch.tensor([0.3, -0.4, 0.2, 0.35, -0.25])


def sphere(z):
    return (5.12 * z).square().sum(-1)


def rastrigin(z):
    return sphere(z) + 10 * (1 - torch.cos(2 * torch.pi * 5.12 * z)).sum(-1)


def ackley(z):
    z = 32.768 * z
    ripples = torch.cos(2 * torch.pi * z).mean(-1).exp()
    return 20 + torch.e - 20 * torch.exp(-0.2 * z.square().mean(-1).sqrt()) - ripples


def rosenbrock(z):
    z = 2.048 * z + 1
    return (100 * (z[..., 1:] - z[..., :-1] ** 2) ** 2 + (1 - z[..., :-1]) ** 2).sum(-1)


def start(name, searches=1, dimensions=5, seed=0, **settings):
    spec = OPTIMIZERS[name]
    return resolve_name(spec.implementation)(spec.settings(**settings), searches, dimensions, seed, CPU)


def search(swarm, function, iterations):
    with single_threaded():
        for _ in range(iterations):
            swarm.tell(function(swarm.ask()))
    return swarm


@pytest.mark.parametrize("name", ["pso", "bbo", "bsa"])
@pytest.mark.parametrize(
    ("function", "close_enough"), [(sphere, 0.005), (rastrigin, 3.0), (ackley, 0.6), (rosenbrock, 4.0)]
)
def test_a_swarm_nears_the_minimum_of_a_standard_function_and_beats_blind_search(
    name, function, close_enough
):
    swarm = search(start(name, start_spread=1), lambda x: function(x - OPTIMUM), 1000)
    blind = function(torch.rand(50_000, 5, generator=torch.Generator().manual_seed(0)) * 2 - 1 - OPTIMUM)
    assert swarm.best_fitness < min(close_enough, blind.min())
    assert function(swarm.best - OPTIMUM) == pytest.approx(float(swarm.best_fitness), abs=1e-4)


@pytest.mark.parametrize("name", SWARMS)
@given(population=st.integers(4, 12), dimensions=st.integers(1, 6), seed=st.integers(0, 2**32))
def test_candidates_stay_in_the_cube_and_the_best_is_the_best_ever_seen(name, population, dimensions, seed):
    swarm, lowest = start(name, 2, dimensions, seed, population=population), torch.full((2,), torch.inf)
    for _ in range(8):
        candidates = swarm.ask()
        assert candidates.shape == (2, population, dimensions)
        assert candidates.abs().max() <= 1
        fitness = sphere(candidates - 2)
        swarm.tell(fitness)
        lowest = lowest.minimum(fitness.amin(1))
        assert torch.equal(swarm.best_fitness, lowest)


@pytest.mark.parametrize("name", SWARMS)
def test_a_search_takes_the_same_course_alone_as_with_others(name):
    optima = torch.stack([-OPTIMUM, OPTIMUM])[:, None]
    together = search(start(name, 2), lambda x: sphere(x - optima), 30)
    alone = search(start(name), lambda x: sphere(x - OPTIMUM), 30)
    assert torch.equal(together.best[1], alone.best[0])


@pytest.mark.parametrize("name", SWARMS)
@pytest.mark.parametrize("diverged", [torch.nan, torch.inf, -torch.inf])
def test_a_diverging_candidate_is_the_worst_and_harms_no_other(name, diverged):
    swarm = search(start(name), lambda x: sphere(x - OPTIMUM).masked_fill(x[..., 0] < 0, diverged), 300)
    assert 0 <= swarm.best_fitness < 0.1


def test_a_particle_moves_as_calculated_by_hand():
    swarm = start("pso", dimensions=1, population=4, inertia=0.5, cognitive=0.2, social=0.5, speed_limit=0.1)
    swarm.candidates = torch.tensor([0.0, 0.2, -0.9, 0.95]).view(1, 4, 1)
    swarm.members = torch.tensor([0.1, 0.2, -0.9, 0.95]).view(1, 4, 1)
    swarm.velocity = torch.tensor([0.1, 0.0, 0.0, 0.8]).view(1, 4, 1)
    swarm.fitness = torch.tensor([[1.0, 0.0, 1.0, 1.0]])
    swarm.uniform = lambda *shape: torch.full(shape, 0.5)
    # 0.05 + 0.01 + 0.05; at rest on the best; held to the speed limit; stopped at the wall.
    assert swarm.propose().flatten().tolist() == pytest.approx([0.11, 0.2, -0.7, 1.0])


def test_migration_and_mutation_rates_follow_simon():
    # Four habitats emigrate at 0.8, 0.6, 0.4 and 0.2. The worst immigrates at 0.8, and else keeps its value.
    assert source_probabilities(4, 0, CPU)[3].tolist() == pytest.approx([0.32, 0.24, 0.16, 0.28, 0])
    counts = binom.pmf([4, 3, 2, 1], 5, 0.5)
    probabilities = source_probabilities(4, 0.1, CPU)
    assert probabilities[:, -1].tolist() == pytest.approx(0.1 * (1 - counts / counts.max()))
    assert probabilities.sum(1).tolist() == pytest.approx([1] * 4)


def test_habitats_take_each_variable_from_its_sources_at_those_rates():
    swarm = start("bbo", dimensions=20_000, population=4, mutations=6000)
    habitats = swarm.ask()[0].clone()
    swarm.tell(torch.tensor([[2.0, 0.0, 3.0, 1.0]]))
    copied = swarm.ask()[0, :, None] == habitats[[1, 3, 0, 2]]
    shares = torch.cat([copied, ~copied.any(1, keepdim=True)], dim=1).float().mean(2)
    torch.testing.assert_close(shares, source_probabilities(4, 0.3, CPU), atol=0.035, rtol=0)


def test_only_the_elite_outlive_a_worse_generation():
    swarm = start("bbo", population=4, elite_share=0.5)
    for fitness in ([1.0, 2.0, 3.0, 4.0], [8.0, 7.0, 6.0, 5.0]):
        swarm.ask()
        swarm.tell(torch.tensor([fitness]))
    assert swarm.fitness.tolist() == [[1, 2, 5, 6]]


def test_a_backtracking_trial_steps_toward_the_history_by_one_shared_factor():
    swarm = search(start("bsa", dimensions=8, population=30, amplitude=1e-3), sphere, 1)
    for _ in range(10):
        step, line = swarm.ask() - swarm.members, swarm.history - swarm.members
        assert (step != 0).any(2)[(line.abs() > 0.01).all(2)].all()
        factors = (step / line)[(step != 0) & (line.abs() > 0.2) & (swarm.members.abs() < 0.98)]
        assert factors.max() - factors.min() < 1e-5


@pytest.mark.parametrize(("reach", "expected"), [(0.1, [0.7, 0.85, 1.0]), (1, [-1.0, 0.0, 1.0])])
def test_random_search_draws_evenly_within_reach_of_the_best(reach, expected):
    swarm = start("random", dimensions=1, population=3, reach=reach)
    swarm.members, swarm.fitness = torch.tensor([[[0.0], [0.9], [0.2]]]), torch.tensor([[1.0, 0.0, 1.0]])
    swarm.uniform = lambda *shape: torch.tensor([[0.0], [0.5], [1.0]])
    assert swarm.propose().flatten().tolist() == pytest.approx(expected)
