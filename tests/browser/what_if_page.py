"""Driving the What-if page's map and sliders, for its tests and its benchmark."""

# The map shows all that the page has sent, and the page has handled all that the map has sent.
ANSWERED = """() => {
    const page = parent.slopewiseWhatIf;
    return page?.state && !page.isWaiting() && document.querySelector('#map_div')?.dataset.drawn === page.state.version;
}"""


def answered_map(dashboard):
    """The map's frame, once it shows the page's answer."""
    frame = dashboard.map()
    frame.wait_for_function(ANSWERED)
    dashboard.wait_until_idle()
    return frame


def headline(dashboard):
    answered_map(dashboard)
    return dashboard.page.locator(".st-key-what_if_headline strong").inner_text()


def use_tool(dashboard, name):
    answered_map(dashboard).get_by_role("button", name=name, exact=True).first.click()


def on_screen(dashboard, offsets):
    """Turn pixels from the map's centre into places in the window."""
    canvas = answered_map(dashboard).locator("#map_div")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    return [(box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y) for x, y in offsets]


def click_places(dashboard, *offsets):
    """Click each place without waiting for an answer in between."""
    for place in on_screen(dashboard, offsets):
        dashboard.page.mouse.click(*place)


def drag(mouse, first, *others):
    mouse.move(*first)
    mouse.down()
    for place in others:
        mouse.move(*place, steps=3)
    mouse.up()


def lasso(dashboard, *offsets):
    use_tool(dashboard, "Lasso")
    drag(dashboard.page.mouse, *on_screen(dashboard, offsets))


def move_slider(dashboard, name, pixels):
    """Drag the thumb of a change's slider sideways, and let go."""
    slider = dashboard.page.get_by_test_id("stSlider").filter(has_text=name)
    slider.scroll_into_view_if_needed()
    box = slider.get_by_test_id("stSliderThumbValue").locator("..").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    drag(dashboard.page.mouse, (x, y), (x + pixels, y))
