"""The contributor's guide says that a model is one file and one line. Do as it says, in a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import rasterio

ROOT = Path(__file__).parents[2]

USE = """
import runpy, sys
from pathlib import Path

import pytest

from slopewise.display.names import run_name_title
from slopewise.errors import InputError
from slopewise.jobs.estimate import estimate_run_seconds
from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare

folder, reference = Path(sys.argv[1]), sys.argv[2]
file = folder / "study.toml"
data = file.read_text("utf-8").partition("[[models]]")[0] + '\\n[[models]]\\nmodel = "naive_bayes"\\n'
file.write_text(data + "smoothing = 11", "utf-8")
with pytest.raises(InputError, match="smoothing"):
    Study.open(folder)
file.write_text(data + 'optimizer = "pso"\\npopulation = 4\\niterations = 2', "utf-8")
study = Study.open(folder)
[entry] = study.settings.models
assert entry.setting_fields()["smoothing"].metadata["title"] == "Smoothing"
assert run_name_title(entry.run_name) == "Naive Bayes with PSO"
assert 0 < estimate_run_seconds(entry, prepare(study), 2, study) < 60
assert "## Model `naive_bayes`" in runpy.run_path(reference)["reference"]()
assert "torch" not in sys.modules

import slopewise

slopewise.run_study(folder)
slopewise.predict(folder / "results" / entry.run_name, folder, folder / "again")
"""


def test_the_guides_model_is_checked_shown_timed_tuned_saved_and_mapped(valley, tmp_path):
    code, line = re.findall(r"```python\n(.*?)```", (ROOT / "docs/contributing.md").read_text("utf-8"), re.S)
    assert line.count("\n") == 1
    models = shutil.copytree(ROOT / "core/slopewise", tmp_path / "core/slopewise") / "models"
    (models / "naive_bayes.py").write_text(code, "utf-8")
    registry = (models / "registry.py").read_text("utf-8")
    (models / "registry.py").write_text(registry.removesuffix("}\n") + line + "}\n", "utf-8")
    study = shutil.copytree(valley, tmp_path / "valley")

    command = [sys.executable, "-c", USE, study, ROOT / "docs/make_reference.py"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path / "core")}, check=True)

    metrics = pd.read_csv(study / "results/metrics.csv").set_index(["run", "part"])
    assert metrics.loc[("naive_bayes-pso", "test"), "auc"] > 0.65
    with (
        rasterio.open(study / "results/naive_bayes-pso/susceptibility.tif") as trained,
        rasterio.open(study / "again/susceptibility.tif") as loaded,
    ):
        scores = trained.read(1, masked=True)
        assert scores.std() > 0.1
        assert abs(scores - loaded.read(1, masked=True)).max() < 1e-5
