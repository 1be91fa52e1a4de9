import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from slopewise.display.charts import COLOURS, data, new_chart, scores
from slopewise.display.charts.numbers import chart_to_table


def luminance(colour):
    """As WCAG 2 defines it."""
    parts = np.array(to_rgb(colour))
    return np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]


@pytest.mark.parametrize("ground", ["white", "#1a1a1a"])
def test_every_colour_stands_out_on_light_and_on_dark(ground):
    for colour in COLOURS:
        darker, lighter = sorted(map(luminance, (colour, ground)))
        assert (lighter + 0.05) / (darker + 0.05) >= 3


def test_a_charts_numbers_have_the_whole_names_as_they_were_typed():
    names = ["<b>Shale</b> & sandstone of the lower and the upper Murree formation", "Granite"]
    table = pd.DataFrame({"class": names, "lpp": [75, 25], "sup": [50, 50], "lf": [1.5, 0.5], "units": 5})
    drawn = chart_to_table(data.plot_landslide_frequency(table))
    assert drawn["name"].tolist() == names * 3
    assert drawn["Share (%)"].dropna().tolist() == [75, 25, 50, 50]
    assert drawn["Frequency ratio (LF)"].dropna().tolist() == [1.5, 0.5]


def test_whiskers_and_heatmaps_have_numbers_too():
    whiskers = {"array": [0.5], "arrayminus": [0.25]}
    drawn = chart_to_table(new_chart("Depth", "AUC").add_scatter(x=[8], y=[1.0], error_y=whiskers))
    assert drawn.to_dict("records") == [{"Depth": 8, "AUC": 1.0, "from": 0.75, "to": 1.5}]
    cells = chart_to_table(scores.plot_confusion_matrix(np.array([[0.4, 0.1], [0.2, 0.3]]))).set_index(
        ["row", "column"]
    )
    assert cells["value"]["Truly stable", "Landslide"] == 0.4
