import re
import tomllib
from pathlib import Path

import pytest

from docs.make_reference import PAGE, reference
from slopewise.study.settings import StudySettings, checked

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_reference_is_that_of_todays_settings():
    assert PAGE.read_text("utf-8") == reference(), "run python docs/make_reference.py"


@pytest.mark.parametrize("text", blocks("study-file.md", "toml"))
def test_the_example_study_files_are_valid(text):
    assert checked(StudySettings, tomllib.loads(text), "the example").has_data


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("commands.md", "python")), names)
    assert names["runs"][0].scores.test["auc"] > 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
