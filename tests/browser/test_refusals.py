"""A refusal stays in sight until it is dealt with, and the box keeps what was typed."""

import pytest
from playwright.sync_api import expect

from slopewise.study.folder import Study


def refusal(tab):
    return tab.get_by_test_id("stBottom").get_by_test_id("stAlert")


@pytest.mark.parametrize("width", [1440, 390])
def test_an_emptied_name_stays_refused_until_it_is_filled_in(visit, valley, tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    dashboard = visit(valley, "data")
    dashboard.click(tab.get_by_text("Files and their roles"))
    dashboard.fill("Study name", "")
    dashboard.fill("Whose data this is", "Ours")
    expect(refusal(tab)).to_contain_text("“Study name” was not changed. The name cannot be empty.")
    expect(refusal(tab)).to_be_in_viewport()
    expect(tab.get_by_label("Study name", exact=True)).to_have_value("")
    dashboard.fill("Study name", "Mended")
    expect(refusal(tab)).to_have_count(0)


def test_a_number_out_of_range_outlasts_a_change_of_page_until_the_saved_one_is_restored(visit, valley, tab):
    dashboard = visit(valley, "data")
    dashboard.click(tab.get_by_text("Automatic corrections"))
    dashboard.fill("Smooth the DEM by (m)", "500")
    dashboard.go_to("Start")
    expect(refusal(tab)).to_have_count(0)
    dashboard.go_to("Data")
    dashboard.click(tab.get_by_text("Automatic corrections"))
    expect(refusal(tab)).to_contain_text("at least 0 and at most 100")
    expect(tab.get_by_label("Smooth the DEM by (m)", exact=True)).to_have_value("500")
    dashboard.press("Restore the saved value")
    expect(refusal(tab)).to_have_count(0)
    expect(tab.get_by_label("Smooth the DEM by (m)", exact=True)).to_have_value("")
    dashboard.click(tab.get_by_text("Fill gaps in factors"))
    corrections = Study.open(dashboard.folder).settings.corrections
    assert (corrections.smoothing_m, corrections.fill_gaps) == (None, False)


def test_a_refusal_in_a_menu_stays_in_sight_when_the_menu_closes(visit, valley, tab):
    dashboard = visit(valley, "data")
    dashboard.click(tab.get_by_text("Files and their roles"))
    dashboard.press("More")
    dashboard.fill("Coordinate system of files that state none", "EPSG:99")
    tab.keyboard.press("Escape")
    expect(refusal(tab)).to_contain_text("EPSG:99")
    expect(refusal(tab)).to_be_in_viewport()


def test_a_failed_check_stays_in_sight_while_the_files_are_put_right(visit, valley, tab):
    dashboard = visit(valley, "data")
    dashboard.click(tab.get_by_text("Files and their roles"))
    dashboard.choose("Role", "Landslides")
    dashboard.press("Check and save")
    dashboard.fill("Whose data this is", "Ours")
    expect(refusal(tab)).to_contain_text("same role")
    dashboard.press("Discard changes")
    dashboard.press("Yes, discard changes")
    expect(refusal(tab)).to_have_count(0)
