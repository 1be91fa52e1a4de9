import pandas as pd
import pytest

from slopewise.report.tables import ReportTable
from slopewise.workflow.maps.exposure import format_amount


# The texts are those of JavaScript's `toFixed`, by which the pages' tables round. 0.35 is stored just below a half.
@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("people", 1734.5, "1,735"),
        ("buildings", 2.5, "3"),
        ("roads_km", 0.25, "0.3"),
        ("roads_km", 0.35, "0.3"),
    ],
)
def test_the_report_and_the_sentences_round_as_the_tables_on_screen(column, value, text):
    assert list(ReportTable("", pd.DataFrame({column: [value]})).rows()) == [[text]]
    assert format_amount(column, value) == text


def test_a_report_table_keeps_signs_blanks_and_infinity():
    frame = pd.DataFrame(
        {"people_change": [-2.5, -0.4], "vif": [float("inf"), None], "zone": ["High", "Low"]}
    )
    assert list(ReportTable("", frame).rows()) == [["-3", "inf", "High"], ["+0", "", "Low"]]
