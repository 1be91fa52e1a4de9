"""A researcher brings a spreadsheet of samples, and takes away the papers' tables and figures."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from slopewise.study.folder import Study

SMALL = [
    {"model": "logistic"},
    {"model": "mlp", "optimizer": "bbo", "population": 20, "iterations": 40},
    {"model": "mlp", "optimizer": "bsa", "population": 20, "iterations": 40},
    {"model": "dbn", "optimizer": "pso", "population": 4, "iterations": 2, "budget": "quick"},
]


def saved(dashboard, button, nth=0):
    """The name and the content of a download. A picture comes as its texts, once it is seen to be black on white."""
    with dashboard.page.expect_download() as started:
        dashboard.page.get_by_role("button", name=button, exact=True).nth(nth).click()
    name, path = started.value.suggested_filename, started.value.path()
    if not name.endswith(".svg"):
        return name, pd.read_csv(path) if name.endswith(".csv") else pd.read_excel(path, engine="openpyxl")
    picture = ElementTree.parse(path).getroot()
    texts = picture.findall(".//{*}text")
    assert "fill: rgb(255, 255, 255)" in picture.find("{*}rect").get("style")
    assert all("fill: rgb(0, 0, 0)" in text.get("style") for text in texts)
    assert not picture.findall(".//{*}image")
    return name, ["".join(text.itertext()) for text in texts]


def run_trials(dashboard, experiment, values, count):
    dashboard.choose("Experiment", experiment)
    dashboard.expect_text("You will get")
    if not dashboard.page.get_by_label("Values", exact=True).is_visible():
        dashboard.page.get_by_text("Models and values").click()
    dashboard.fill("Values", values)
    dashboard.press(f"Run ({count} trials)")
    dashboard.wait_for_jobs()  # results show from the first trial on
    dashboard.expect_text("Where intervals overlap")


def test_a_spreadsheet_gives_the_papers_tables_and_figures(visit, tab, real_data, tmp_path):
    samples = pd.read_csv(real_data / "ecuador" / "lsl.csv")
    samples.to_excel(tmp_path / "samples.xlsx", index=False)
    tab.emulate_media(color_scheme="dark")
    dashboard = visit()
    dashboard.new_study("Ecuador", [tmp_path / "samples.xlsx"])
    dashboard.press("Check and save")

    dashboard.go_to("Factors")
    dashboard.choose("Classes by", "Typed breaks")
    dashboard.fill("Breaks", "30; 45")
    by_class = samples.groupby(pd.cut(samples["slope"], [0, 30, 45, 90], right=False))["lslpts"]
    name, frequency = saved(dashboard, "XLSX")
    assert name == "frequency-slope.xlsx"
    assert frequency["lf"].tolist() == pytest.approx((by_class.mean() / samples["lslpts"].mean()).tolist())
    name, texts = saved(dashboard, "Picture")
    assert name == "frequency-slope.svg" and {"30 to 45", f"{frequency['lf'][2]:.2f}"} <= set(texts)
    tab.get_by_text("Every sample's quantified values").click()
    quantified = saved(dashboard, "Quantified samples CSV")[1]["slope"].round(6).value_counts()
    assert quantified.to_dict() == dict(zip(frequency["quantified"].round(6), by_class.size(), strict=True))
    dashboard.tab("Collinearity and choice")
    by_statsmodels = [1.0933, 1.5289, 1.5819, 1.1178, 2.0473]
    assert saved(dashboard, "CSV")[1]["vif"].tolist() == pytest.approx(by_statsmodels, abs=1e-3)

    dashboard.go_to("Units")
    dashboard.expect_text("each row is a unit")

    Study.open(dashboard.folder).update(lambda study: study.changed(models=SMALL))
    dashboard.go_to("Train")
    dashboard.press(re.compile(r"Train$"))
    dashboard.expect_text("Trained on")

    dashboard.go_to("Compare")
    dashboard.expect_text(re.compile(r"picks the landslide \d\d times in 100"))
    dashboard.tab("Every metric")
    held_out, fitted = (saved(dashboard, "CSV", part)[1].set_index("run") for part in (0, 1))
    assert fitted["auc"]["logistic"] == pytest.approx(0.8216, abs=2e-3)  # as in Geocomputation with R
    scored = saved(dashboard, "Every sample's held-out scores XLSX")[1]
    assert len(scored.merge(samples, on=["x", "y"]).query("landslides == lslpts")) >= len(scored) == 350
    aucs = [roc_auc_score(fold["landslides"], fold["score_mlp-bbo"]) for _, fold in scored.groupby("fold")]
    assert sum(aucs) / 5 == pytest.approx(held_out["auc"]["mlp-bbo"])

    dashboard.tab("Curves and errors")
    assert f"Logistic regression ({held_out['auc']['logistic']:.3f})" in saved(dashboard, "Picture")[1]
    name, errors = saved(dashboard, "Numbers", 3)
    assert name == "held-out-errors-numbers.csv"
    assert errors.groupby("series")["Share of the samples"].sum().tolist() == pytest.approx([1] * 4)
    tab.get_by_text("Each model's own threshold").click()
    dashboard.wait_until_idle()
    tab.get_by_role("slider", name="Threshold").press("Home")
    dashboard.expect_text("accuracy 0.500, Kappa")

    dashboard.tab("Zones")
    zones = saved(dashboard, "CSV")[1].query("run == 'logistic'")
    top = scored[scored["score_logistic"] >= zones["lowest_score"].iloc[0] - 1e-9]
    assert zones[["samples", "landslides"]].iloc[0].tolist() == [len(top), top["landslides"].sum()]
    # Tolerance bounds at 90% confidence. 175 landslides are too few for a bound on 99%.
    captured = [*(binom.ppf(0.9, 175, [0.5, 0.8, 0.95]) + 1), 175]
    assert zones["landslides"].cumsum().tolist() == captured

    dashboard.tab("Learning")
    dashboard.choose("Run", "DBN with PSO")
    dashboard.expect_text("Best settings by iteration")
    search = saved(dashboard, "CSV")[1]
    assert search["iteration"].tolist() == [1, 2] and search["best_fitness"].is_monotonic_decreasing

    dashboard.tab("What it relies on")
    dashboard.choose("Run", "MLP with BBO")
    assert saved(dashboard, "Numbers")[1]["Share of the network's weights"].sum() == pytest.approx(1)
    dashboard.press("Work out what it relies on")
    dashboard.expect_text("Response curves")

    dashboard.go_to("Experiments")
    run_trials(dashboard, "Population size", "10; 30", 4)
    tab.reload()
    dashboard.tab("Convergence")
    name, curves = saved(dashboard, "Numbers", 2)
    assert name == "population-best-fitness-of-mlp-with-bsa-numbers.csv" and set(curves["series"]) == {10, 30}
    assert curves.groupby("series")["Best fitness (lower is better)"].is_monotonic_decreasing.all()
    dashboard.tab("Ranking")
    ranking = saved(dashboard, "XLSX")[1]
    assert ranking.groupby("model")["rank_score"].sum().to_dict() == {"mlp-bbo": 6, "mlp-bsa": 6}
    tab.get_by_text("Models and values").click()
    dashboard.fill("Values", "10; 30; 50")
    dashboard.expect_text("Resume: 2 of 6 trials to go")

    dashboard.tab("Scores")
    run_trials(dashboard, "Random settings against tuning", "1; 2; 3", 7)
    spread, draws = (saved(dashboard, "CSV", nth)[1] for nth in (0, 1))
    assert spread["trials"].tolist() == [3, 3, 1]
    assert spread["kappa_deviation"][0] == pytest.approx(draws["kappa"][:3].std())
    expect(tab.get_by_test_id("stPlotlyChart")).to_have_count(2)
