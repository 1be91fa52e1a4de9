from dataclasses import replace

import numpy as np
import pytest
import torch

from slopewise.errors import InputError
from slopewise.models.classical.logistic import Logistic
from slopewise.models.networks.model import NetworkModel
from slopewise.models.training.estimate import estimate_training_seconds
from slopewise.models.training.fit import fit_models
from slopewise.models.training.plan import group_plans, make_plan
from slopewise.models.training.search_space import random_settings
from slopewise.optimizers import SWARMS

CPU = torch.device("cpu")
TINY = {"population": 4, "iterations": 2, "epochs": 4, "trees": 4, "rounds": 2, "search": "settings"}


@pytest.mark.parametrize("optimizer", SWARMS)
def test_a_search_finds_that_noise_wants_a_strong_penalty_and_a_sharp_law_a_weak_one(
    fit, simulate, optimizer
):
    x, y = np.random.default_rng(0).standard_normal((150, 30), np.float32), simulate(150).y
    noise, sharp = (replace(simulate(150), x=x + np.float32(shift) * y[:, None]) for shift in (0, 2))
    for_noise, for_sharp = fit(f"logistic:{optimizer}", [noise, sharp], population=6, iterations=3)
    assert for_noise.settings.ridge > 30 > 3 > for_sharp.settings.ridge


@pytest.mark.parametrize(
    "pair",
    [
        "dbn:pso",
        "drnn:bbo",
        "cnn:bsa",
        "dnn:random",
        "adaann:pso",
        "mlp:bbo",
        "bp:bsa",
        "forest:pso",
        "boosting:bbo",
    ],
)
def test_a_tuned_model_does_not_depend_on_the_other_sets(fit, simulate, pair):
    own = simulate(200)
    first, second = (fit(pair, [other, own], **TINY)[1] for other in (simulate(90, 1), simulate(330, 2)))
    assert first.settings == second.settings
    np.testing.assert_allclose(first.predict(own.x, CPU), second.predict(own.x, CPU), atol=1e-6)


def test_candidates_are_judged_on_blocks_that_they_did_not_learn_from(fit, simulate):
    # Each place is there five times with a label of its own, which only learning by heart can get right.
    places = replace(simulate(150), x=simulate(150, seed=5).x)
    copies = replace(
        places, **{name: np.repeat(vars(places)[name], 5, axis=0) for name in ("x", "y", "weight")}
    )
    best = []
    for block in (None, np.repeat(np.arange(150), 5)):
        events = []
        fit("forest:random", [replace(copies, block=block)], population=8, iterations=1, report=events.append)
        best += [event.values["best"] for event in events if "best" in event.values]
    assert best[0] < 0.17 < 0.23 < best[1]


def test_the_swarm_is_reported_before_and_after_scoring_and_the_final_model_takes_its_best(fit, simulate):
    events = []
    [model] = fit("dbn:pso", [simulate(500)], **TINY, batch_size=32, report=events.append)
    views = [event.swarm for event in events if event.swarm]
    assert events[0].swarm.fitness == [None] * 4
    assert [view.iteration for view in views] == [1, 1, 2, 2]
    assert set(views[0].positions) == {"learning_rate", "rbm_learning_rate", "rbm_epochs"}
    assert views[-1].best["rbm_learning_rate"] == model.settings.rbm_learning_rate
    points = [event.values for event in events if "best" in event.values]
    assert points[-1]["best"] == pytest.approx(min(views[1].fitness + views[3].fitness), abs=1e-5)
    assert {"reconstruction_1", "validation_loss"} <= {name for e in events if e.trial for name in e.values}
    assert [event.fraction for event in events] == pytest.approx(sorted(event.fraction for event in events))


def test_a_search_stops_on_a_plateau_and_never_trains_a_candidate_twice(fit, simulate, monkeypatch):
    tried, events, plain = [], [], Logistic.fit_tasks
    monkeypatch.setattr(
        Logistic, "fit_tasks", lambda tasks, context: tried.extend(tasks) or plain(tasks, context)
    )
    fit("logistic:bbo", [simulate(300)], iterations=40, patience=3, report=events.append)
    assert max(event.step or 0 for event in events) < 12
    assert len({task.settings for task in tried[:-1]}) == len(tried) - 1


def poison(monkeypatch, is_doomed):
    """Make some members' training overflow from its first step."""
    plain = NetworkModel.members.__func__

    def members(cls, tasks, seed):
        return [
            replace(m, initial_weights=m.initial_weights * 1e30) if is_doomed(m) else m
            for m in plain(cls, tasks, seed)
        ]

    monkeypatch.setattr(NetworkModel, "members", classmethod(members))


@pytest.mark.parametrize("fitness", ["squared_error", "misclassified"])
def test_a_diverging_candidate_gets_the_worst_fitness_and_harms_no_other(fit, simulate, monkeypatch, fitness):
    def search():
        events, keys = [], TINY | {"population": 10, "iterations": 1, "depth": 2, "fitness": fitness}
        fit("dnn:pso", [simulate(300)], **keys, report=events.append)
        return [event.swarm for event in events if event.swarm][-1]

    healthy = search()
    poison(monkeypatch, lambda member: member.settings.node_drop > 0.15)
    sick, drops = search(), healthy.positions["node_drop"]
    assert sick.fitness == [
        None if drop > 0.15 else own for drop, own in zip(drops, healthy.fitness, strict=True)
    ]
    assert sick.best["node_drop"] <= 0.15 < max(drops)


@pytest.mark.parametrize("pair", ["dnn:adam", "dnn:pso"])
def test_training_that_only_diverges_gets_one_message(fit, simulate, monkeypatch, pair):
    poison(monkeypatch, lambda member: True)
    with pytest.raises(InputError, match=r"diverged.*learning rate"):
        fit(pair, [simulate(200)], **TINY | {"search": None})


def test_random_settings_fill_the_papers_ranges_and_train_as_one_batch_each_as_if_alone(simulate):
    drawn = random_settings("dbn", 200, 0, "sgd")
    assert drawn == random_settings("dbn", 200, 0, "sgd") != random_settings("dbn", 200, 1, "sgd")
    assert (
        50 <= min(keys["epochs"] for keys in drawn) < 70 < 580 < max(keys["epochs"] for keys in drawn) <= 600
    )
    plans = [make_plan("dbn", "sgd", given=keys | {"epochs": keys["epochs"] // 40}) for keys in drawn[:6]]
    assert group_plans([*plans, make_plan("dbn"), make_plan("dbn"), plans[0]]) == [
        [0, 1, 2, 3, 4, 5, 8],
        [6],
        [7],
    ]
    part = simulate(150)
    together = fit_models([make_plan("logistic"), *plans], [part], seed=0, device=CPU)[1:]
    for plan, [model] in zip(plans, together, strict=True):
        [[alone]] = fit_models([plan], [part], seed=0, device=CPU)
        np.testing.assert_allclose(model.predict(part.x, CPU), alone.predict(part.x, CPU), atol=1e-5)


@pytest.mark.parametrize("pair", [("dbn", "pso"), ("drnn", "adam"), ("mlp", "bsa"), ("forest", None)])
def test_the_estimate_grows_with_the_budget_and_the_data_and_falls_with_the_cores(pair):
    quick, standard, thorough = (make_plan(*pair, budget=name) for name in ("quick", "standard", "thorough"))
    seconds = [estimate_training_seconds(plan, 3000, 20, 6, 2) for plan in (quick, standard, thorough)]
    assert 0 < seconds[0] < seconds[1] < seconds[2]
    assert (
        estimate_training_seconds(standard, 300, 5, 6, 2)
        < seconds[1]
        < estimate_training_seconds(standard, 3000, 20, 6, 1)
    )
