"""A bound widget saves what the user does to it and nothing else, however requests and redraws cross."""

import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.testing.v1 import AppTest

from slopewise.web import session

# By kind of element: a saved value, and another. Neither is what Streamlit would show by default.
VALUES = {
    "selectbox": ("b", "c"),
    "multiselect": (["b"], ["b", "c"]),
    "select_slider": ("b", "c"),
    "number_input": (7, 8),
    "text_input": ("b", "c"),
    "toggle": (True, False),
}


def page():
    import streamlit as st

    from slopewise.errors import InputError
    from slopewise.web.refusals import show_refusals
    from slopewise.web.widgets.forms import show_bound_widget

    state = st.session_state
    show_refusals()

    def save(value):
        state.saves.append(value)
        if state.get("refuses"):
            raise InputError("Not saved.")
        state.saved = value

    if state.get("shown", True):
        choices = {"options": ["a", "b", "c"]} if "select" in state.kind else {}
        show_bound_widget(
            getattr(st, state.kind), "Setting", state.saved, save, "setting", **choices, **state.options
        )


class Page:
    """A page of one bound widget."""

    def __init__(self, kind, **options):
        self.kind, (self.first, self.second) = kind, VALUES[kind]
        self.app = AppTest.from_function(page, default_timeout=60)
        self.redraw(kind=kind, options=options, saved=self.first, saves=[])

    @property
    def widget(self):
        return getattr(self.app, self.kind)[0]

    @property
    def saves(self):
        return self.app.session_state["saves"]

    def redraw(self, **state):
        for key, value in state.items():
            self.app.session_state[key] = value
        assert not self.app.run().exception

    def request(self):
        """What the browser would send now: the values of all its widgets."""
        return WidgetStates(widgets=[self.widget._widget_state])

    def receive(self, request):
        assert not self.app._run(request).exception


@pytest.fixture(autouse=True)
def writable(monkeypatch):
    monkeypatch.setattr(session, "is_read_only", lambda: False)


@pytest.fixture(params=VALUES)
def shown(request):
    return Page(request.param)


def test_an_edit_is_saved_once_and_the_widget_stays_in_place(shown):
    before = shown.widget.id
    shown.widget.set_value(shown.second).run()
    shown.redraw()
    assert (shown.saves, shown.widget.value, shown.widget.id) == ([shown.second], shown.second, before)


def test_an_edit_can_be_undone(shown):
    shown.widget.set_value(shown.second).run()
    shown.widget.set_value(shown.first).run()
    assert shown.saves == [shown.second, shown.first]


def test_a_late_request_saves_nothing_for_a_widget_that_has_left_the_page(shown):
    late = shown.request()
    shown.redraw(shown=False)
    shown.receive(late)
    assert shown.saves == []


def test_a_late_request_does_not_undo_a_change_made_elsewhere(shown):
    late = shown.request()
    shown.redraw(saved=shown.second)
    shown.receive(late)
    assert (shown.saves, shown.widget.value) == ([], shown.second)


def test_a_refused_edit_is_tried_once_and_only_a_box_keeps_it(shown):
    shown.redraw(refuses=True)
    shown.widget.set_value(shown.second)
    edit = shown.request()
    shown.receive(edit)
    shown.receive(edit)
    shown.redraw()
    kept = shown.second if shown.kind.endswith("input") else shown.first
    assert (shown.saves, shown.widget.value, len(shown.app.error)) == ([shown.second], kept, 1)


def test_dismissing_a_refusal_brings_back_the_saved_value(shown):
    shown.redraw(refuses=True)
    shown.widget.set_value(shown.second).run()
    shown.app.button[0].click().run()
    assert (shown.saves, shown.widget.value, len(shown.app.error)) == ([shown.second], shown.first, 0)


def test_refused_text_gives_way_to_a_change_made_elsewhere():
    shown = Page("text_input")
    shown.redraw(refuses=True)
    shown.widget.set_value("bad").run()
    shown.redraw(saved="new")
    assert (shown.widget.value, len(shown.app.error)) == ("new", 0)


def test_a_number_out_of_range_is_refused_with_the_limits_and_never_saved():
    shown = Page("number_input", min_value=2, max_value=20)
    shown.widget.set_value(50).run()
    assert (shown.saves, shown.widget.value) == ([], 50)
    assert "at least 2 and at most 20" in shown.app.error[0].value


def test_a_browser_that_missed_the_first_drawing_still_gets_the_saved_value():
    shown = Page("number_input", min_value=0)
    shown.redraw()
    drawn = shown.widget.proto
    assert (drawn.value if drawn.set_value else drawn.default) == 7


def test_a_box_that_can_be_emptied_shows_the_saved_value_at_every_drawing():
    shown = Page("selectbox", index=None)
    shown.redraw()
    assert (shown.widget.proto.set_value, shown.widget.proto.raw_value) == (True, "b")
    shown.widget.set_value(None).run()
    assert (shown.saves, shown.widget.value) == ([None], None)
