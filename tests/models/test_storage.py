import hashlib
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save

from slopewise.errors import InputError
from slopewise.models import tensors
from slopewise.models.storage import load_model, read_checksummed_json, save_model, write_checksummed_json
from tests.damage import corrupt_bytes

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
        ("model.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "model.json has format 2"),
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


def resealed(folder, arrays=None, **changes):
    """As someone would save it who knows how the checksums are made."""
    if arrays:
        (folder / "model.safetensors").write_bytes(save(arrays))
        changes["arrays_sha256"] = hashlib.sha256(save(arrays)).hexdigest()
    write_checksummed_json(folder / "model.json", read_checksummed_json(folder / "model.json") | changes)


def test_no_flipped_bit_gives_another_model(fit, simulate, tmp_path):
    part, rng = simulate(100), np.random.default_rng(0)
    [model] = fit("mlp:adam", [part], brief=True)
    save_model(model, tmp_path)
    for file in sorted(tmp_path.iterdir()):
        whole = file.read_bytes()
        for kind in ["zeros", *["cut", "zero tail", "flipped", "flipped"] * 10]:
            file.write_bytes(corrupt_bytes(whole, kind, rng))
            with suppress(InputError):
                np.testing.assert_array_equal(
                    load_model(tmp_path).predict(part.x, CPU), model.predict(part.x, CPU)
                )
        file.write_bytes(whole)


def test_a_description_cannot_name_code_or_vast_sizes(fit, simulate, tmp_path):
    [model] = fit("mlp:adam", [simulate(100)], brief=True)
    for changes in (
        {"model": "os:system"},
        {"inputs": 10**12},
        {"settings": {"hidden": 10**12}},
        {"settings": []},
    ):
        save_model(model, tmp_path)
        resealed(tmp_path, **changes)
        with pytest.raises(InputError, match="Train it again"):
            load_model(tmp_path)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("children", 0, 10**6),
        ("children", 0, -1),
        ("children", 0, 1),
        ("column", 0, 99),
        ("column", 0, -1),
        ("roots", 1, 10**6),
        ("value", slice(None), np.nan),
    ],
)
def test_trees_whose_indices_do_not_hold_are_refused(fit, simulate, tmp_path, name, place, value):
    [model] = fit("forest", [simulate(100)], trees=3)
    save_model(model, tmp_path)
    resealed(tmp_path, model.arrays)
    load_model(tmp_path)
    model.arrays[name][place] = value
    resealed(tmp_path, model.arrays)
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)
