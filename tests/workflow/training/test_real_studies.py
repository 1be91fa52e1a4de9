import pytest

import slopewise
from slopewise.study.folder import Study

CURED = 'crs = "EPSG:23700"'
OTHERS = {
    "hungary": f"""
        dem = {{ path = "DATA/SRTM31_EG_GF_m.sdat", {CURED} }}
        inventory = {{ path = "DATA/scarps.sdat", {CURED} }}
        factors = [{{ name = "geology", path = "DATA/fdt100_14k.sdat", kind = "categorical" }}]""",
    "vaud": 'table = "DATA/Landslides.csv"\nlabel = "LS"',
    "nagaland": 'table = "DATA/input_variables.shp"\nlabel = "y"',
    "nagaland points": """
        inventory = "DATA/landslide_points.shp"
        units = { kind = "polygons", path = "DATA/input_variables.shp" }""",
}


def test_balakot_keeps_every_landslide_and_both_models_pass(real_data, tmp_path):
    runs = slopewise.run_study(real_data / "balakot", tmp_path, ["logistic", "mlp:bbo"])
    for run in runs:
        assert run.landslides == 3820 and run.scores.test["auc"] >= 0.74
        assert (tmp_path / run.name / "susceptibility.tif").exists()
    assert runs[0].baselines["Slope alone"].auc == pytest.approx(0.684, abs=0.02)


def test_balakots_periods_disagree_and_the_run_says_so(real_data, tmp_path):
    dated = {"path": "landslides.shp", "date": "Year_obs"}
    study = Study.open(real_data / "balakot").changed(
        inventory=dated, validation={"scheme": "temporal", "date": "2005-01-01"}
    )
    [run] = slopewise.run_study(study, tmp_path, ["logistic"])
    assert run.scores.test["auc"] < 0.6 and "says less about the later ones" in " ".join(run.score_warnings)


def test_ecuadors_table_gives_the_published_auc(real_data, tmp_path):
    [run] = slopewise.run_study(real_data / "ecuador" / "table.toml", tmp_path, ["logistic"])
    assert run.scores.train["auc"] == pytest.approx(0.8216, abs=0.003)
    assert 0.75 <= run.scores.test["auc"] <= 0.81


def test_ecuadors_layers_beat_slope_alone(real_data, tmp_path):
    [run] = slopewise.run_study(real_data / "ecuador", tmp_path, ["logistic"])
    assert run.landslides == 175 and run.scores.test["auc"] > run.baselines["Slope alone"].auc > 0.7


@pytest.mark.parametrize(
    ("name", "least", "mapped"),
    [("hungary", 0.65, True), ("vaud", 0.85, False), ("nagaland", 0.5, True), ("nagaland points", 0.5, True)],
)
def test_the_other_studies_run(real_data, tmp_path, name, least, mapped):
    (tmp_path / "study.toml").write_text(
        OTHERS[name].replace("DATA", (real_data / name.split()[0]).as_posix())
    )
    [run] = slopewise.run_study(tmp_path, models=["logistic"])
    assert least < getattr(run.scores.held_out, run.ranking_metric) < 0.99
    assert (tmp_path / "results" / "logistic" / "zones.tif").exists() == mapped
    assert ("of the ground was searched" in " ".join(run.notes)) == (name == "hungary")
    assert run.omits_plains == (name == "hungary")  # with its plateaus and floodplain, it would score 0.8
    warned = " ".join(run.score_warnings)
    assert ("says little about" in warned or "not clearly better" in warned) == name.startswith("nagaland")
