import subprocess
import sys
from dataclasses import fields

import pytest
from pydantic import TypeAdapter

from slopewise.models import MODELS
from slopewise.optimizers import OPTIMIZERS


def test_the_registries_load_neither_torch_nor_scikit_learn():
    code = "import sys, slopewise.models, slopewise.optimizers; print({'torch', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("spec", [*MODELS.values(), *OPTIMIZERS.values()], ids=[*MODELS, *OPTIMIZERS])
def test_every_setting_is_explained_and_its_default_is_within_its_limits(spec):
    defaults = {field.name: field.default for field in fields(spec.settings)}
    assert TypeAdapter(spec.settings).validate_python(defaults) == spec.settings()
    assert all(field.metadata["title"] and field.metadata["description"] for field in fields(spec.settings))


@pytest.mark.parametrize(("model", "optimizer"), [(m, o) for m in MODELS for o in MODELS[m].optimizers])
def test_a_models_and_its_optimizers_settings_fit_in_one_flat_entry(model, optimizer):
    own, search = ({f.name for f in fields(spec.settings)} for spec in (MODELS[model], OPTIMIZERS[optimizer]))
    assert not own & search
    assert not (own | search) & {"model", "optimizer", "name", "search"}
    assert set(MODELS[model].optimizer_defaults.get(optimizer, {})) <= search
