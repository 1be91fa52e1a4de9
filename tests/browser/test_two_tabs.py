import pytest
from playwright.sync_api import expect

from slopewise.errors import DiskFullError
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.training.run import run_study
from tests.browser.dashboard import Dashboard
from tests.simulated import copy_study_to


def test_two_tabs_keep_each_others_changes_and_an_interrupted_run_restarts(visit, valley, tmp_path):
    def fill_the_disk(event):
        raise DiskFullError

    study = copy_study_to(
        valley, tmp_path, models=[{"model": "forest"}, {"model": "logistic"}, {"model": "mlp"}]
    )
    with pytest.raises(DiskFullError):
        run_study(study, models=[ModelEntry(model="logistic", name="cut-off")], report=fill_the_disk)
    first = visit(study.folder, "train")
    second = Dashboard(first.page.context.new_page(), first.page.url)

    first.page.get_by_role("button", name="close icon").first.click()
    expect(first.page.get_by_role("combobox", name="Model")).to_have_count(2)
    first.choose("Budget", "Quick")
    second.choose("Optimizer", "BBO", nth=-1)  # its page still shows three models, and the old budget
    logistic, mlp = Study.open(first.folder).settings.models
    assert (logistic.model, mlp.budget, mlp.optimizer) == ("logistic", "quick", "bbo")
    first.choose("Budget", "Thorough")
    first.expect_text("has meanwhile been removed or replaced")

    second.expect_text("Interrupted")
    second.press("Restart")
    second.expect_text("Trained on")
    expect(second.page.get_by_text("Interrupted")).to_have_count(0)
    assert [run.name for run in read_runs(first.folder / "results")] == ["cut-off"]
