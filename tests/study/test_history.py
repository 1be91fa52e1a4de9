import math

import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulated import simulated_samples
from slopewise.display.charts.training import plot_convergence
from slopewise.models.training.fit import fit_models
from slopewise.models.training.plan import make_plan
from slopewise.progress import ProgressEvent, SwarmSnapshot
from slopewise.study.runs.history import TrainingHistory, group_comparable_histories, replay_times


def search(population, iterations):
    history = TrainingHistory()
    for step in iterations:
        view = SwarmSnapshot(step, {"a": [0.0]}, [0.2], {"a": 0.0}, population=population)
        history.record(
            ProgressEvent("Training", 0, step, {"best": 1 / step, "mean": 1, "spread": 0}, swarm=view)
        )
    return history


def trained(model, optimizer, seed=0, **given):
    history, sets = TrainingHistory(), [simulated_samples(200, 4, n) for n in (9, seed)]
    plan = make_plan(model, optimizer, given=given)
    fit_models([plan], sets, seed=0, device=torch.device("cpu"), report=history.record)
    return history


def test_only_searches_whose_fitness_is_measured_alike_share_a_chart():
    histories = {
        "pso": trained("mlp", "pso", iterations=12),
        "unpenalised": trained("mlp", "pso", iterations=2, ridge=0.0),
        "elsewhere": trained("mlp", "pso", 1, iterations=2),
        "adam": trained("mlp", "adam", epochs=2),
        "bbo": trained("mlp", "bbo", iterations=2, population=10),
    }
    assert list(map(list, group_comparable_histories(histories))) == [
        ["unpenalised"],
        ["elsewhere"],
        ["adam"],
        ["pso", "bbo"],
    ]
    assert [view.iteration for view in histories["pso"].swarms][:10] == list(range(1, 11))
    assert histories["bbo"].timeline() == [10, 20]


def test_a_replay_gives_each_search_the_same_number_of_candidates():
    whole = {"small": search(10, range(1, 21)), "large": search(50, range(1, 5))}
    shown = {name: history.until(100) for name, history in whole.items()}
    assert [history.swarms[-1].iteration for history in shown.values()] == [10, 2]
    heads = [row for row in plot_convergence(shown, whole).rows.to_pylist() if row["kind"] == "head"]
    assert [(row["curve"], row["x"], round(row["y"], 3)) for row in heads] == [
        ("small", 100, 0.1),
        ("large", 100, 0.5),
    ]


@given(st.integers(4, 400), st.sets(st.integers(1, 20_000), min_size=1, max_size=150), st.booleans())
def test_a_replay_runs_from_the_first_point_to_the_last_in_few_steps(population, iterations, trains_after):
    history = search(population, sorted(iterations))
    if trains_after:
        history.record(ProgressEvent("Training", 0, 1, {"train_loss": 0.1}))
    stops = replay_times([history])
    assert stops == sorted(set(stops))
    assert (len(history.until(stops[0]).points), len(stops) <= 48) == (1, True)
    assert history.until(stops[-1]).points == history.points
    assert math.isinf(stops[-1]) == trains_after


def test_the_ensemble_shows_one_falling_curve_while_it_trains_and_keeps_none():
    history = trained("ensemble", None, trees=4)
    assert [point["step"] for point in history.trial_points] == list(range(0, 500, 25))
    assert history.trial_points[-1]["train_loss"] < history.trial_points[0]["train_loss"]
    assert history.points == []
