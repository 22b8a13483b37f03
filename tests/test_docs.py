"""The manual is true: its commands print what it quotes, its links work, and its reference is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PROGRAM
from tests.support.r import r_library, rscript_path  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable], "r": ["Rscript"]}


def scripts(page):
    """The page's fences that are to run. Those of one language make one script, at the place of the first."""
    found = {}
    for excuse, language, code in FENCE.findall(page.read_text()):
        assert language, f"{page.name} has a fence with no language"
        if language in RUNNERS and not excuse:
            found[language] = found.get(language, "") + code
    return found


def needs_r(page):
    return "r" in scripts(page) or bool(
        re.search(r"\.rds|steadyrank_r|voom|edger|deseq2", str(scripts(page)))
    )


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([*PROGRAM, "--db", "steadyrank.db", "demo", "--files", "golub"], cwd=folder, check=True)
    shutil.copytree(folder / "golub", folder / "data")
    return folder


@pytest.mark.slow
@pytest.mark.manual
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.r] * needs_r(page))
        for page in PAGES
        if scripts(page)
    ],
)
def test_the_commands_of_a_page_run(page, after_demo, tmp_path, request):
    shutil.copytree(after_demo, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if needs_r(page):
        environment["R_LIBS"] = str(request.getfixturevalue("r_library"))
    printed = ""
    for language, code in scripts(page).items():
        script = tmp_path / f"page-script.{language}"
        script.write_text(code)
        ran = subprocess.run([*RUNNERS[language], script], env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        printed += " ".join((ran.stdout + ran.stderr).split())
    if page.parent.name == "studies":
        quotes = [code for _, language, code in FENCE.findall(page.read_text()) if language == "text"]
        assert quotes
        assert [line for line in "".join(quotes).splitlines() if " ".join(line.split()) not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text())
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    links = [f"({page.relative_to(ROOT).as_posix()})" for page in PAGES[1:]]
    assert [link for link in links if link not in PAGES[0].read_text()] == []


def test_the_command_reference_is_current():
    generator = runpy.run_path(ROOT / "docs" / "generate.py")
    assert generator["PAGE"].read_text() == generator["page"](), "Run: python docs/generate.py"
