"""The manual's commands that need a running service, and its list of routes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from steadyrank import example
from steadyrank.manage.tokens import token_create
from steadyrank.store.database import Store
from steadyrank.web.openapi import description
from steadyrank.web.routes import routed

DOCS = Path(__file__).parents[2] / "docs"
NEEDS_A_SERVICE = re.compile(r"a running service -->\n```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "role", "experiment", "runs"),
    [("admin/service.md", "add", "limma", 21), ("http.md", "write", "trial", 3)],
)
@pytest.mark.slow
def test_the_commands_run_against_a_service(served, page, role, experiment, runs):
    example.write_files(Path("golub"))
    token = token_create(Store(served.target), "cluster", role)
    Path("cluster.token").write_text(token)
    Path("steadyrank.header").write_text(f"Authorization: Bearer {token}\n")
    script = "".join(NEEDS_A_SERVICE.findall((DOCS / page).read_text()))
    script = re.sub(r"http://127.0.0.1:8000|https://steadyrank.example.org", served.url, script)
    as_in_a_job = 'SLURM_ARRAY_TASK_ID=77; Rscript() { cp golub/runs/run-01.csv "$3"; }\n'
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-euc", as_in_a_job + script], env=os.environ | {"PATH": path, "no_proxy": "*"}, check=True
    )
    assert len(served.open().experiment(experiment).runs()) == runs


def test_the_routes_that_are_listed_exist_and_no_command_is_left_out():
    rows = re.findall(r"^\| `(GET|POST) (\S+)…` \| (.*) \|", (DOCS / "http.md").read_text(), re.MULTILINE)
    listed = {
        (method.lower(), start + end) for method, start, ends in rows for end in re.findall(r"\w+", ends)
    }
    routes = {(method, path) for path, methods in description()["paths"].items() for method in methods}
    assert listed <= routes
    commands = {(each.route, each.is_posted) for each in routed().values() if each.command}
    assert {("post" if is_posted else "get", path) for path, is_posted in commands} <= listed
