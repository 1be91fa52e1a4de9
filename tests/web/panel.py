"""Running a part of a page without a browser."""

from streamlit.testing.v1 import AppTest


def _script(draw):
    from slopewise.web import session

    with session.catch_input_errors():
        draw()


def run_panel(draw, study=None):
    """Run `draw` as a page, with `study` open. The study must be in the user's library."""
    app = AppTest.from_function(_script, args=(draw,), default_timeout=120)
    if study:
        app.session_state["study_id"] = study.folder.name
    assert not app.run().exception
    return app


def find_widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def pending_input_error(app):
    """The refusals that stand on the page, as one text, or None."""
    pages = app.session_state["refusals"].values() if "refusals" in app.session_state else ()
    return " ".join(refusal.message for page in pages for refusal in page.values()) or None
