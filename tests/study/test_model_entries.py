import tomllib
from itertools import pairwise

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.models.dimensions import Range
from slopewise.models.registry import MODELS
from slopewise.progress import ProgressEvent, SwarmSnapshot
from slopewise.sampling.settings import SamplingSettings
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.runs.history import TrainingHistory
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.presets import PRESETS
from slopewise.study.settings.study import validate_settings

WRITTEN = [{"preset": name} for name in PRESETS]
WRITTEN += [
    {"model": name, "optimizer": one} for name, spec in MODELS.items() for one in (None, *spec.optimizers)
]


@pytest.mark.parametrize("written", WRITTEN, ids=lambda written: ":".join(map(str, written.values())))
def test_a_resolved_entry_repeats_the_run_from_a_study_file(written):
    for budget in ("quick", "standard", "thorough"):
        entry = ModelEntry(**written, budget=budget)
        resolved = entry.resolved_settings()
        again = ModelEntry(**tomllib.loads(tomli_w.dumps(resolved)))
        assert again.recipe(SamplingSettings(), {}) == entry.recipe(SamplingSettings(), {})
        assert again.run_name == entry.run_name
        searched = dict(entry.plan().tuning.space) if entry.plan().tuning else {}
        assert entry.setting_fields().keys() - resolved.keys() == searched.keys()


def test_the_pso_dbn_preset_is_the_papers_search():
    entry = ModelEntry(preset="pso-dbn")
    recipe = entry.recipe(SamplingSettings("all"), {})
    swarm, space = recipe.plan.tuning.swarm, dict(recipe.plan.tuning.space)
    assert (entry.run_name, recipe.encoding, recipe.sampling.method) == ("pso-dbn", "minmax", "buffer")
    assert (swarm.population, swarm.iterations, swarm.inertia, swarm.cognitive, swarm.social) == (
        50,
        10,
        0.5,
        0.2,
        0.5,
    )
    optimum = {
        "batch_size": 63,
        "learning_rate": 0.28876,
        "rbm_learning_rate": 0.29937,
        "rbm_epochs": 49,
        "epochs": 565,
    }
    assert space.keys() == optimum.keys()
    assert all(space[name].low < value < space[name].high for name, value in optimum.items())


def test_given_keys_win_over_the_budget_which_scales_the_preset():
    swarm = ModelEntry(preset="bsa-mlp", budget="quick", iterations=7).plan().optimizer_settings
    assert (swarm.iterations, swarm.population, swarm.patience) == (7, 240, 0)


def test_a_given_setting_is_held_fixed_and_left_out_of_the_search():
    plan = ModelEntry(model="dbn", epochs=77, budget="thorough").plan()
    assert (plan.optimizer_settings.epochs, "epochs" in dict(plan.tuning.space)) == (77, False)


def test_a_swarm_searches_a_small_networks_weights_and_a_deep_ones_settings():
    cases = [("mlp", None), ("mlp", "settings"), ("dnn", None), ("forest", None)]
    plans = [ModelEntry(model=model, optimizer="bbo", search=search).plan() for model, search in cases]
    assert [(p.optimizer, bool(p.tuning)) for p in plans] == [
        ("bbo", False),
        ("adam", True),
        ("adam", True),
        (None, True),
    ]


def test_an_entrys_sampling_and_encoding_win_and_the_model_fills_an_unset_ratio():
    study, screening = SamplingSettings("kmeans"), {"slope": ScreeningSettings(encoding="zscore", classes=7)}
    own = ModelEntry(preset="drnn", sampling={"ratio": 2}, encoding="minmax").recipe(study, screening)
    assert (own.sampling, own.negative_ratio, own.encoding) == (SamplingSettings(ratio=2), 2, "minmax")
    assert ModelEntry(model="ensemble").recipe(study, {}).negative_ratio == 5
    assert ModelEntry(model="frequency_ratio").recipe(study, screening).screening[
        "slope"
    ] == ScreeningSettings(classes=7)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"preset": "pso_dbn"}, "choose from pso-dbn, drnn"),
        ({"preset": "drnn", "model": "mlp"}, "is for the model 'drnn'"),
        ({"model": "dbn", "optimizer": "lm"}, "choose from pso"),
        ({"model": "dbn", "search": "weights"}, "but not its weights"),
        ({"model": "mlp", "search": "settings"}, "only by the optimizers pso"),
        ({"model": "dbn", "weight_limit": 2}, "no setting 'weight_limit'"),
        ({"model": "dbn", "descent": "lm"}, "cannot be fitted by 'lm'"),
        ({"model": "dbn", "population": 2}, "population"),
        ({"model": "drnn", "node_drop": 1}, "node_drop"),
        ({"model": "mlp", "ridge": float("nan")}, "ridge"),
        ({"model": "dbn", "budget": "slow"}, "quick"),
        ({"model": "mlp", "sampling": {"ration": 2}}, "ration"),
        ({"model": "frequency_ratio", "encoding": "zscore"}, "only the encoding 'frequency'"),
    ],
)
def test_a_faulty_entry_gets_one_message_with_its_cause(written, cause):
    with pytest.raises(InputError, match=cause):
        validate_settings(ModelEntry, written, "study.toml")


@given(st.floats(0, 1), st.booleans())
def test_a_range_stays_within_its_ends_and_keeps_their_type(place, log):
    whole, real = Range(2, 15, log).at(place), Range(0.01, 0.5, log).at(place)
    assert (type(whole), type(real)) == (int, float)
    assert 2 <= whole <= 15
    assert 0.01 <= real <= 0.5


def test_a_history_keeps_the_scored_swarm_and_only_the_latest_candidates_curves(tmp_path):
    history = TrainingHistory()
    for iteration in (1, 2):
        history.record(
            ProgressEvent("Searching", 0, swarm=SwarmSnapshot(iteration, {"splits": ["best"]}, [None], {}))
        )
        for name, step in (("reconstruction_1", 1), ("reconstruction_1", 5), ("train_loss", 1)):
            history.record(ProgressEvent("Searching", 0, step, {name: iteration}, trial=True))
        view = SwarmSnapshot(iteration, {"splits": ["best"]}, [0.2], {"splits": "best"})
        history.record(ProgressEvent("Searching", 1, iteration, {"best": 0.2}, swarm=view))
    assert [list(point.values()) for point in history.trial_points] == [[1, 2], [5, 2], [1, 2]]
    history.save(tmp_path)
    loaded = TrainingHistory.load(tmp_path)
    assert [(view.iteration, view.fitness) for view in loaded.swarms] == [(1, [0.2]), (2, [0.2])]
    assert (loaded.points, loaded.trial_points) == ([{"step": 1, "best": 0.2}, {"step": 2, "best": 0.2}], [])


def test_a_very_long_history_is_thinned_evenly_and_keeps_its_ends():
    history = TrainingHistory()
    for step in range(1, 60_001):
        history.record(ProgressEvent("Training", 0, step, {"train_loss": 1 / step}))
    steps = [point["step"] for point in history.points]
    assert (steps[0], steps[-1], steps == sorted(steps), len(steps) <= 5000) == (1, 60_000, True, True)
    assert max(b - a for a, b in pairwise(steps)) < 200
