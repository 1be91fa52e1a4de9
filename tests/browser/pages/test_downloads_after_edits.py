import re

import pandas as pd

CSV = re.compile("^CSV")

# A slow line: all that the page tells the server arrives late, and later than a download's own request.
DELAY_MESSAGES = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) {
        const copy = message.slice();
        setTimeout(() => send.call(this, copy), 300);
    };
}"""


def test_a_download_straight_after_an_edit_has_the_edit(visit, valley):
    dashboard = visit(valley, "factors")
    page = dashboard.page
    dashboard.choose("Classes by", "Equal interval")
    page.evaluate(DELAY_MESSAGES)

    page.get_by_role("combobox", name="Classes by").click()
    page.get_by_role("option", name="Quantile").click()
    units = pd.read_csv(dashboard.download(CSV))["units"]
    assert units.max() < 1.1 * units.min()

    dashboard.choose("Classes by", "Typed breaks")
    dashboard.fill("Breaks", "10")
    page.get_by_label("Breaks", exact=True).fill("15; 30")
    assert pd.read_csv(dashboard.download(CSV))["class"].tolist() == [
        "below 15",
        "15 to 30",
        "30 and above",
    ]
