"""Make studies with whichever Slopewise is on the path, and record what it says of them.

It is run by a release's own code, so it uses only what that release documents.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import slopewise
from slopewise.examples.valley import write_valley

SCENARIOS = """format = 1

[[scenarios]]
name = "Wetter"
changes = [{ kind = "scale", factor = "rainfall", percent = 20 }]
"""
UNITS = {"kind": "slope_units", "count": 400}


def layer_study(folder, valley, trained, **changes):
    study = slopewise.Study.open(shutil.copytree(valley, folder)).changed(**changes)
    study.save()
    (folder / "scenarios.toml").write_text(SCENARIOS)
    slopewise.run_study(study, models=trained)
    return study


def table_study(folder):
    """Simulated samples, in which landslides follow slope and one kind of rock."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 5000, (500, 2)), columns=["x", "y"])
    table = table.assign(slope=rng.uniform(0, 45, 500), rock=rng.choice(["granite", "shale"], 500))
    table["landslide"] = 1 * (rng.random(500) < table["slope"] / 70 + 0.2 * (table["rock"] == "shale"))
    folder.mkdir()
    table.to_csv(folder / "samples.csv", index=False)
    (folder / "study.toml").write_text('table = "samples.csv"\nlabel = "landslide"\ncrs = "EPSG:32643"\n')
    slopewise.run_study(folder, models=["logistic", "mlp"])
    return slopewise.Study.open(folder)


def experiments(root):
    """Experiments whose labels were untrue, one with a reference, one on units and one under `--out`."""
    brief = {"optimizer": "pso", "population": 4, "iterations": 2}
    study = slopewise.Study.open(shutil.copytree(root / "table", root / "swept")).changed(
        models=[{"model": "mlp", **brief}, {"model": "dbn", "epochs": 2, "rbm_epochs": 1, **brief}]
    )
    study.save()
    slopewise.run_experiment("setting", study, values=[2, 3])
    slopewise.run_experiment("training-share", study, models=["logistic"], values=[80, 50, 20])
    slopewise.run_experiment("random-settings", study, models=["logistic"], values=[1, 2])
    ridges = {"models": ["logistic"], "setting": "ridge", "values": [0.1, 10], "budget": "standard"}
    slopewise.run_experiment("setting", study, root / "swept" / "out", **ridges)
    for name in ("units", "units-off"):
        slopewise.run_experiment("unit-scale", root / name, models=["logistic"], values=[5e4])


def main(root):
    valley = root / "valley"
    write_valley(valley, size=200)
    cells = layer_study(
        root / "cells", valley, ["logistic", "ensemble"], models=[{"model": "ensemble", "budget": "quick"}]
    )
    layer_study(root / "units", valley, ["logistic"], units=UNITS)
    layer_study(root / "units-off", valley, ["logistic"], units=UNITS, screening={"pga": {"use": False}})
    table = table_study(root / "table")
    slopewise.run_study(
        shutil.copytree(valley, root / "apart" / "study"), root / "apart" / "out", ["logistic"]
    )
    slopewise.run_experiment("seeds", table, models=["logistic"], values=[0, 1])
    slopewise.run_experiment("setting", cells, models=["mlp"], values=[2, 3])
    experiments(root)
    said = {
        record.parent.relative_to(root).as_posix(): run.model_dump(mode="json")
        for results in (*root.glob("*/results"), root / "apart" / "out")
        for run in slopewise.read_runs(results)
        for record in [results / run.name / "run.json"]
    }
    (root / "runs.json").write_text(json.dumps(said))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
