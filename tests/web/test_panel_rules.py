"""Pages and panels draw. Whatever changes stored state is a function in `workflow` or `study`."""

import ast
import re
from pathlib import Path

import pytest

import slopewise
from slopewise.jobs import tasks
from slopewise.locations import app_folder
from slopewise.web import panels

# What takes a lock, or writes to a study's folder without the checks that `workflow` and `study` put around it.
STORAGE_CALLS = {
    "locked",
    "editing_draft",
    "results_transaction",
    "run_transaction",
    "atomic_write",
    "write_draft",
    "write_request",
    "write_settings",
    "save_scenario",
    "edit_scenario",
    "mkdir",
    "rmtree",
    "unlink",
}
SOURCES = [*Path(panels.__file__).parent.rglob("*.py"), *(app_folder() / "pages").glob("*.py")]


def storage_calls(source):
    """Name each function of `STORAGE_CALLS` that the source calls, imports or passes on."""
    names = (
        getattr(node, key, None) for node in ast.walk(ast.parse(source)) for key in ("id", "attr", "name")
    )
    return STORAGE_CALLS.intersection(names)


@pytest.mark.parametrize(
    "source",
    ["with study.locked(): pass", "from a import editing_draft as b", "partial(edit_scenario, study)"],
)
def test_a_storage_call_is_noticed_however_it_is_written(source):
    assert storage_calls(source)


def test_no_page_or_panel_takes_a_lock_or_edits_stored_state():
    assert {"train.py", "train_button.py"} < {path.name for path in SOURCES}
    assert {path: calls for path in SOURCES if (calls := storage_calls(path.read_text("utf-8")))} == {}


def test_each_worker_task_is_named_in_one_module_only():
    names = [task for name, task in vars(tasks).items() if name.endswith("_TASK")]
    pattern = "|".join(map(re.escape, names))
    sources = [*Path(slopewise.__file__).parent.rglob("*.py"), *SOURCES]
    assert {path for path in sources if re.search(pattern, path.read_text("utf-8"))} == {Path(tasks.__file__)}
