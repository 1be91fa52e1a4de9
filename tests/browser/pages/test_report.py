import shutil

from slopewise.study.folder import Study
from slopewise.workflow.runs.comparison import compare_runs


def test_a_packed_study_opens_from_the_start_page_with_its_runs(visit, trained_valley, tmp_path):
    dashboard = visit(trained_valley, "report")
    first = dashboard.folder
    dashboard.press("Pack the study")
    packed = shutil.copyfile(dashboard.download("Study (zip"), tmp_path / "study.zip")
    dashboard.go_to("Start")
    dashboard.page.get_by_text("Open a study from its zip").click()
    dashboard.page.locator("input[type=file]").set_input_files(packed)
    dashboard.press("Open the study")
    dashboard.map()
    assert dashboard.folder != first
    assert len(compare_runs(Study.open(dashboard.folder)).current) == 2
