import io
import subprocess
import sys

import pandas as pd
import pytest
import rasterio

from slopewise.cli import main
from tests.simulated import copy_study_to, write_raster_like


@pytest.fixture
def slopewise(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["slopewise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_run_prints_held_out_scores_and_a_verdict(slopewise, valley, tmp_path):
    status, printed, _ = slopewise(
        "run", valley, "--out", tmp_path, "--model", "logistic", "--model", "mlp:lm"
    )
    auc = pd.read_csv(tmp_path / "metrics.csv").query("run == 'mlp-lm' and part == 'test'")["auc"].item()
    assert status == 0 and f"mlp-lm {auc:.3f}" in printed and "has the highest held-out AUC" in printed


def test_factors_writes_layers_and_tables_under_safe_names(slopewise, valley, tmp_path):
    study = copy_study_to(
        valley,
        tmp_path,
        terrain=["slope"],
        factors=[{"name": "../a", "path": "pga.tif", "kind": "continuous"}],
    )
    assert slopewise("factors", study.folder, "--out", tmp_path / "out")[0] == 0
    assert len(list(tmp_path.glob("out/**/*.tif"))) == len(list(tmp_path.glob("out/factors/*.tif"))) == 2
    assert ",".join(pd.read_csv(tmp_path / "out" / "collinearity.csv")) == "factor,tolerance,vif"
    assert pd.read_csv(tmp_path / "out" / "frequency.csv").groupby("factor")[
        "lpp"
    ].sum().tolist() == pytest.approx([100, 100])


def test_units_are_cut_by_threshold_and_by_count(slopewise, valley, tmp_path):
    assert (
        slopewise("units", valley / "dem.tif", "--threshold-m2", 90000, "--count", 300, "--out", tmp_path)[0]
        == 0
    )
    counts = pd.read_csv(tmp_path / "scales.csv")["units"]
    with rasterio.open(tmp_path / "units-90000.tif") as raster:
        assert raster.read(1).max() == counts[0]
    assert counts[1] == pytest.approx(300, rel=0.1)


def test_an_experiment_writes_its_table_and_chart(slopewise, valley, tmp_path):
    options = "--model", "logistic", "--setting", "ridge", "--value", "1", "--value", "1000"
    assert slopewise("experiment", "setting", valley, "--out", tmp_path, *options)[0] == 0
    assert pd.read_csv(tmp_path / "setting.csv")["ridge"].tolist() == [1, 1000]
    assert "Logistic regression, held out" in (tmp_path / "setting.html").read_text("utf-8")


def test_an_experiment_run_again_after_a_change_keeps_the_earlier_results(slopewise, valley, tmp_path):
    study, out = copy_study_to(valley, tmp_path), tmp_path / "out"
    options = "--out", out, "--model", "logistic", "--setting", "ridge", "--value", "0,0001; 10"
    assert " 0.0001 " in slopewise("experiment", "setting", study.path, *options)[1]
    before = pd.read_csv(out / "setting.csv")
    study.changed(seed=1).save()
    assert "seed (was 0, now 1)" in slopewise("experiment", "setting", study.path, *options)[1]
    assert pd.read_csv(out / "setting-earlier.csv")["auc"].tolist() == before["auc"].tolist()
    assert "seed (was 0, now 1)" in (out / "setting-earlier.html").read_text("utf-8")


@pytest.mark.parametrize("fault", ["missing", "unreadable", "elsewhere"])
def test_a_bad_file_exits_with_one_message_and_writes_nothing(slopewise, valley, tmp_path, fault):
    study = copy_study_to(valley, tmp_path)
    (study.folder / "pga.tif").unlink()
    if fault == "unreadable":
        (study.folder / "pga.tif").write_bytes(bytes(4000))
    if fault == "elsewhere":
        write_raster_like(valley / "pga.tif", study.folder / "pga.tif", lambda v: v, shift_m=50_000)
    status, printed, message = slopewise("run", study.folder, "--out", tmp_path / "out")
    assert (status, printed, message.count("\n")) == (2, "", 1) and "pga.tif" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["example", "atlantis"], "Choose from valley, balakot"),
        (["run", "nowhere"], "Give a study file or its folder"),
        (["run", "VALLEY", "--model", "mlp:magic"], "cannot be trained by 'magic'"),
        (["run", "VALLEY", "--device", "abacus"], "no device 'abacus'"),
        (["units", "dem.tif", "--threshold-m2", "-5"], "--threshold-m2 cannot be -5"),
        (["units", "dem.tif", "--cell-size", "0"], "--cell-size cannot be 0"),
        (["experiment", "alchemy", "VALLEY"], "Choose from inertia"),
    ],
)
def test_a_wrong_name_is_told_the_right_ones(slopewise, valley, tmp_path, arguments, message):
    status, _, said = slopewise(
        *(valley if word == "VALLEY" else word for word in arguments), "--out", tmp_path
    )
    assert status == 2 and message in said


def test_the_command_and_the_package_load_nothing_heavy():
    check = "import slopewise.cli, sys; print({'torch', 'numpy', 'pandas', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_a_faulty_study_file_is_told_before_the_engine_is_loaded(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "slopewise", "run", "nowhere", "--out", tmp_path]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "Give a study file" in said and "torch" not in said and "pandas" not in said


def test_a_name_that_the_terminal_cannot_show_is_escaped(slopewise, valley, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", narrow := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    study = copy_study_to(valley, tmp_path, factors=[{"name": "雨", "path": "pga.tif", "kind": "continuous"}])
    assert slopewise("factors", study.folder, "--out", tmp_path / "out")[0] == 0
    assert rb"\u96e8" in narrow.buffer.getvalue()
