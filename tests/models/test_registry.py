import subprocess
import sys
from dataclasses import fields, replace
from pkgutil import resolve_name

import pytest
from pydantic import TypeAdapter

from slopewise.errors import InputError
from slopewise.models.cost import ModelCost
from slopewise.models.registry import MODELS
from slopewise.models.spec import ModelSpec
from slopewise.models.training.estimate import estimate_training_seconds
from slopewise.models.training.limits import require_plans_fit_memory
from slopewise.models.training.plan import make_plan
from slopewise.optimizers import OPTIMIZERS, SWARMS
from slopewise.study.settings.models import ModelEntry


def test_the_registries_load_neither_torch_nor_scikit_learn():
    code = "import sys, slopewise.models.training.estimate; print({'torch', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("spec", [*MODELS.values(), *OPTIMIZERS.values()], ids=[*MODELS, *OPTIMIZERS])
def test_every_setting_is_explained_and_its_default_is_within_its_limits(spec):
    defaults = {field.name: field.default for field in fields(spec.settings)}
    assert TypeAdapter(spec.settings).validate_python(defaults) == spec.settings()
    assert all(field.metadata["title"] and field.metadata["description"] for field in fields(spec.settings))


PAIRS = [
    (m, o, s)
    for m, spec in MODELS.items()
    for o in spec.optimizers
    for s in (spec.searches if o in SWARMS else [None])
]


@pytest.mark.parametrize(("model", "optimizer", "search"), PAIRS)
def test_a_plans_settings_fit_in_one_flat_entry_and_its_space_within_their_limits(model, optimizer, search):
    plan = make_plan(model, optimizer, search)
    names = [field.name for part in plan.all_settings for field in fields(part)]
    assert len(set(names)) == len(names)
    assert not set(names) & set(ModelEntry.model_fields)
    assert set(MODELS[model].optimizer_defaults.get(plan.optimizer, {})) <= set(names)
    for place in (0, 1) if plan.tuning else ():
        corner = {name: dimension.at(place) for name, dimension in plan.tuning.space}
        assert corner
        assert (
            corner.items()
            <= ModelEntry(model=model, optimizer=plan.optimizer, **corner).plan().values().items()
        )


@pytest.mark.parametrize("model", [name for name, spec in MODELS.items() if spec.gradient_optimizers])
def test_the_sizes_that_time_is_estimated_from_are_those_of_the_network(model):
    settings = MODELS[model].settings()
    assert MODELS[model].cost(settings, 21).weights == pytest.approx(
        resolve_name(MODELS[model].implementation).network(settings, 21).size, rel=0.02
    )


@pytest.mark.parametrize("optimizers", [(), ("adam",)])
def test_a_model_that_declares_no_cost_is_timed_as_a_small_one(monkeypatch, optimizers):
    spec = ModelSpec("New", "A new model.", MODELS["forest"].settings, "new:New", optimizers)
    monkeypatch.setitem(MODELS, "new", spec)
    require_plans_fit_memory([make_plan("new", given={"trees": 2000, "leaves": 1024})], inputs=1500, sets=6)
    linear, new, deep = (
        estimate_training_seconds(make_plan(model), 5000, 20, 6, 1) for model in ("logistic", "new", "drnn")
    )
    assert linear < new < deep


def test_the_estimate_and_the_memory_limit_follow_the_cost_in_the_spec(monkeypatch):
    plan = make_plan("logistic")
    usual = estimate_training_seconds(plan, 5000, 20, 6, 1)
    huge = replace(MODELS["logistic"], cost=lambda own, inputs: ModelCost(trees=10**6))
    monkeypatch.setitem(MODELS, "logistic", huge)
    assert estimate_training_seconds(plan, 5000, 20, 6, 1) > 1000 * usual
    with pytest.raises(InputError, match="GB of memory"):
        require_plans_fit_memory([plan], inputs=20, sets=6)
