import subprocess
import sys
from dataclasses import fields
from itertools import pairwise
from pkgutil import resolve_name

import pytest
from pydantic import TypeAdapter

from slopewise.models.registry import MODELS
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
    counted = sum((below + 1) * above for below, above in pairwise(settings.layer_sizes(21)))
    assert counted == pytest.approx(
        resolve_name(MODELS[model].implementation).network(settings, 21).size, rel=0.02
    )
