import shutil

import pytest

from slopewise.errors import InputError
from slopewise.models.storage import read_checksummed_json, write_checksummed_json
from slopewise.pipelines.pipeline import Pipeline


@pytest.fixture
def saved(trained_valley, tmp_path):
    return shutil.copytree(trained_valley / "results" / "logistic" / "model", tmp_path / "model")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data.replace(b'"offset": ', b'"offset": 1', 1), "damaged"),
        (lambda data: data.replace(b'"format": 1', b'"format": 7'), "encoder.json has format 7"),
    ],
)
def test_a_damaged_or_newer_encoder_gets_one_message(saved, damage, cause):
    (saved / "encoder.json").write_bytes(damage((saved / "encoder.json").read_bytes()))
    with pytest.raises(InputError, match=cause):
        Pipeline.load(saved)


def test_an_encoder_that_does_not_fit_its_model_is_refused(saved):
    encoder = read_checksummed_json(saved / "encoder.json")
    write_checksummed_json(saved / "encoder.json", {key: encoder[key][1:] for key in ("factors", "codes")})
    with pytest.raises(InputError, match="damaged"):
        Pipeline.load(saved)
