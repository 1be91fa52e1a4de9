import zipfile

from playwright.sync_api import expect

from slopewise.study.folder import Study
from slopewise.workflow.comparison import compare_runs


def download(dashboard, label, folder):
    with dashboard.page.expect_download() as started:
        dashboard.page.get_by_role("button", name=label).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def test_a_planner_writes_the_report_and_downloads_the_hand_over(visit, trained_valley, tmp_path):
    dashboard = visit(trained_valley, "report")
    dashboard.press("Write the report")
    expect(dashboard.page.get_by_role("button", name="Pack the study")).to_be_disabled()
    report = dashboard.page.frame_locator("iframe")
    report.get_by_role("link", name="Limits").click()
    expect(report.get_by_role("heading", name="Limits")).to_be_in_viewport()
    assert download(dashboard, "Map (PDF)", tmp_path).read_bytes().startswith(b"%PDF")
    with zipfile.ZipFile(download(dashboard, "GIS layers", tmp_path)) as layers:
        assert {"zones.tif", "zones.qml", "layers.gpkg"} <= set(layers.namelist())

    Study.open(dashboard.folder).changed(seed=1).save()
    dashboard.page.reload()
    dashboard.sees("none can be reported")
    expect(dashboard.page.get_by_role("button", name="Map (PDF)")).to_have_count(0)


def test_a_packed_study_opens_from_the_start_page_with_its_runs(visit, trained_valley, tmp_path):
    dashboard = visit(trained_valley, "report")
    first = dashboard.folder
    dashboard.press("Pack the study")
    packed = download(dashboard, "Study (zip", tmp_path)
    dashboard.go("Start")
    dashboard.page.get_by_text("Open a study from its zip").click()
    dashboard.page.locator("input[type=file]").set_input_files(packed)
    dashboard.press("Open the study")
    dashboard.map()
    assert dashboard.folder != first
    assert len(compare_runs(Study.open(dashboard.folder)).current) == 2
