"""A message on a page names a control, and never a key, the study file or an option of a command."""

import ast
import re
from pathlib import Path

import pytest

import slopewise
from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.settings.study import StudySettings
from slopewise.web.messages import page_text, translate_message

SOURCE = Path(slopewise.__file__).parent
# No page shows the text of these modules as an engine message.
NOT_FOR_PAGES = (
    "cli/",
    "jobs/cluster.py",  # only commands use a cluster
    "workflow/transfer/",  # nor do pages map another area
    "workflow/runs/results_folder.py",  # or open a bare folder of results
    "questions.py",  # its lines for the study file are replaced by buttons
    "study/settings/faults.py",  # writes the form that is translated
    "web/messages.py",
)
# Faults that only a study file written by hand can have, and which are mended there.
BY_HAND = (
    "has several layers",  # the Data page lists each layer as a file of its own
    "does not apply to it",
    "Give a study file or its folder",
    "[[answers]] entr",
    "the answer X needs",
    "an answer that sets",
    "needs a file",
    "does not say which units",
    "names a column of a sample table",
    "makes no use of",
    "in place of the study's `[sampling]`",  # the reference's text for a model's own table
)
SCHEMA = StudySettings.model_json_schema()
KEYS = {key for table in (SCHEMA, *SCHEMA["$defs"].values()) for key in table.get("properties", ())}
COMMAND_WORDS = re.compile(
    r"`[^`]+`|study\.toml|study file|(?<!\S)\[\[?[a-z_.]+\]|(?<!\S)--[a-z]+"
    rf"|\b({'|'.join(key for key in KEYS if '_' in key)})\b|\b({'|'.join(KEYS)}) = "
)


def prose(path):
    """Yield each string of a module that reads like prose and is no docstring, with X for what is filled in."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    raised = {one for node in nodes if isinstance(node, ast.Raise) for one in getattr(node.exc, "args", ())}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            text = "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and node not in docstrings and node not in parts:
            text = node.value
        else:
            continue
        if isinstance(text, str) and re.search(r"[a-z`]+ [a-z`]+ [a-z`]+", text):
            # A string that is not raised whole may be a remedy, which another sentence comes before.
            yield node.lineno, text if node in raised else f"It failed. {text}"


def test_every_setting_that_the_source_names_to_users_has_a_control_on_some_page():
    untranslated = [
        f"{name}:{line}: {left[0]} in: {text}"
        for path in sorted(SOURCE.rglob("*.py"))
        if not (name := path.relative_to(SOURCE).as_posix()).startswith(NOT_FOR_PAGES)
        for line, text in prose(path)
        if (left := COMMAND_WORDS.search(translate_message(text))) and not any(one in text for one in BY_HAND)
    ]
    assert not untranslated, "\n".join(untranslated)


@pytest.mark.parametrize(
    ("message", "page", "shown"),
    [
        ("Lower `folds` under [validation].", "train", "Lower “Folds”."),
        ("Lower `folds` under [validation].", "map", "Lower “Folds” on the Train page."),
        ("Raise `cell_size`.", "data", "Raise “Cell size (m)” under “More”."),
        ("Set its `crs`.", "data", "Set its “True coordinate system” under “More”."),
        (
            "Set `crs` for the whole study.",
            "data",
            "Set “Coordinate system of files that state none” under “More”.",
        ),
        ("Set `test_inventory`.", "data", "Add a file with the role “Test landslides”."),
        ('Set `kind` to "continuous".', "data", "Set “Use as” to “Numbers”."),
        ("Set `swap_xy` to true.", "data", "Set “Swap x and y” under “More” to on."),
        ("Set `encoding` to one_hot or zscore.", "factors", "Set “Encoding” to “One-hot” or “Z-score”."),
        ("Change `classes` under [screening.slope].", "factors", "Change “Number of classes”."),
        ("It exists. Give another --out. Or delete it.", "map", "It exists. Or delete it."),
    ],
)
def test_a_key_becomes_its_control_with_the_page_if_that_is_another(message, page, shown):
    assert translate_message(message, page) == shown


def test_the_reasons_why_a_run_is_out_of_date_name_controls():
    keys = "seed", "validation.folds", "dem.band", "factors.rain", "factors.rain.column", "switched_off"
    shown = translate_message("It has changed: " + ", ".join(f"{key} (was 1, now 2)" for key in keys))
    assert shown.replace(" (was 1, now 2)", "") == (
        "It has changed: “Seed”, “Folds”, “Band” of the file for “Elevation model”, the factor 'rain', "
        "“Column” of the factor 'rain', the factors that are switched off"
    )


def test_a_users_own_text_is_left_as_it_is():
    message = "It failed. Check `mine` in 'a --b.tif', whose 'ndvi' is true."
    assert translate_message(message) == message


def test_a_refused_setting_names_neither_the_study_file_nor_its_key(valley):
    with pytest.raises(InputError) as refusal:
        Study.open(valley).changed(validation={"folds": 50})
    assert page_text(refusal.value) == "“Folds” on the Train page cannot be 50. It must be at most 20."


def test_a_study_file_that_was_spoilt_by_hand_is_named_since_no_control_can_mend_it(tmp_path):
    (tmp_path / "study.toml").write_text("[validation]\nfolds = 50")
    with pytest.raises(InputError) as refusal:
        Study.open(tmp_path)
    assert page_text(refusal.value).startswith("study.toml: `folds` under [validation] cannot be 50.")
