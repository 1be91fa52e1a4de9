from dataclasses import replace

import numpy as np
import pytest
import torch

from slopewise.errors import InputError
from slopewise.models import tensors
from slopewise.models.storage import load_model, save_model

CPU = torch.device("cpu")


def test_a_saved_model_predicts_the_same(fit, simulate, pair, tmp_path):
    part = simulate(200)
    [model] = fit(pair, [part], brief=True, hidden=5)
    save_model(model, tmp_path / "run")
    loaded = load_model(tmp_path / "run")
    np.testing.assert_array_equal(loaded.predict(part.x, CPU), model.predict(part.x, CPU))
    np.testing.assert_array_equal(loaded.input_weights(), model.input_weights())


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.json", lambda data: data[:20], "damaged"),
        ("model.json", lambda data: data.replace(b'"hidden": 8', b'"hidden": 7'), "damaged"),
        ("model.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "another version"),
        ("model.safetensors", lambda data: data[:-8], "damaged"),
    ],
)
def test_a_damaged_model_gets_one_message(fit, simulate, tmp_path, file, damage, cause):
    save_model(fit("mlp:adam", [simulate(100)], brief=True)[0], tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)


def test_a_missing_model_gets_one_message(tmp_path):
    with pytest.raises(InputError, match="missing"):
        load_model(tmp_path)


@pytest.mark.filterwarnings("error")
def test_scores_do_not_depend_on_chunks_or_memory_layout(fit, simulate, pair, monkeypatch):
    x = simulate(200).x
    [model] = fit(pair, [simulate(200)], brief=True)
    expected, untouched = model.predict(x, CPU), x.copy()
    model = replace(model)  # forgets the scorer, which holds the old chunk size
    monkeypatch.setattr(tensors, "CPU_CHUNK_VALUES", 700)
    read_only, backwards = np.broadcast_to(x, x.shape), x[::-1].copy()[::-1]
    for layout in (x, np.asfortranarray(x), x.astype(np.float64), read_only, backwards):
        np.testing.assert_allclose(model.predict(layout, CPU), expected, atol=1e-6)
    np.testing.assert_array_equal(x, untouched)
    assert expected.dtype == np.float32
    assert model.predict(x[:0], CPU).shape == (0,)
