import re
import shlex
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import typer

from docs.make_reference import PAGE, reference
from slopewise.cli import app
from slopewise.examples import EXAMPLES
from slopewise.study import scenarios
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.study.settings.study import StudySettings, validate_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_reference_is_that_of_todays_settings():
    assert PAGE.read_text("utf-8") == reference(), "run python docs/make_reference.py"


def pages_with(language, leave_out=()):
    found = [page for page in PAGES if code_blocks(page, language) and page.name not in leave_out]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


def commands(page):
    lines = [
        shlex.split(line, comments=True) for block in code_blocks(page, "sh") for line in block.splitlines()
    ]
    return [line[1:] for line in lines if line[:1] == ["slopewise"]]


@pytest.fixture
def desk(tmp_path, monkeypatch, request):
    """An empty folder, in which the valley is written small and Balakot is copied in place of its download."""

    def copy_of(source):
        return lambda folder, report: shutil.copytree(source(), folder, copy_function=shutil.copyfile)

    sources = {
        "valley": lambda: request.getfixturevalue("valley"),
        "balakot": lambda: request.getfixturevalue("real_data") / "balakot",
    }
    for name, source in sources.items():
        monkeypatch.setitem(EXAMPLES, name, replace(EXAMPLES[name], write=copy_of(source)))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pages_with("toml")
def test_the_example_settings_are_valid(page, tmp_path):
    for text in code_blocks(page, "toml"):
        written = tomllib.loads(text)
        if "scenarios" in written:
            (tmp_path / scenarios.SCENARIOS_FILE).write_text(text, "utf-8")
            assert scenarios.read_scenarios(Study(tmp_path / "study.toml", StudySettings()))
        else:
            rest = {} if "table" in written else {"dem": "dem.tif", "inventory": "landslides.gpkg"}
            assert validate_settings(StudySettings, rest | written, page.name).has_data


# The cluster's tests run its page, and those of a new model the contributor's.
@pages_with("python", leave_out=["cluster.md", "contributing.md"])
def test_the_python_examples_run(page, desk, trained_valley):
    """One that does not write the valley takes it as trained, with `study` and `run` at hand."""
    code, names = "\n".join(code_blocks(page, "python")), {}
    if "write_example" not in code:
        study = Study.open(shutil.copytree(trained_valley, "valley"))
        names = {"study": study, "run": read_runs(study.results)[0]}
    exec(code, names)
    assert all(run.scores.test["auc"] > 0.6 for run in read_runs(desk / "valley" / "results"))
    assert read_runs(desk / "valley" / "results")


@pages_with("sh")
def test_the_example_commands_run(page, desk, valley, trained_valley):
    """A server's or a cluster's are only parsed here: their own tests start them."""
    program, lines = typer.main.get_command(app), commands(page)
    if not any(line[:1] == ["example"] for line in lines):
        shutil.copytree(trained_valley, "valley")
        shutil.copytree(valley, "next-valley")
    for line in lines:
        if not line or line[0].startswith("-"):
            program.make_context("slopewise", line)
        elif "--scheduler" in line:
            program.commands[line[0]].make_context(line[0], line[1:])
        else:
            app(line, standalone_mode=False)
            assert any(Path(line[line.index("--out") + 1]).iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
