"""The R package as a whole: its own suite, its checks, and how it is made and installed."""

import filecmp
import re
import shutil
import subprocess
import sys

import pytest
import typer

import steadyrank
from steadyrank.cli.main import assembled
from steadyrank_r import generate
from steadyrank_r.installing import PACKAGE

OUT_OF_DATE = "Run: python -m steadyrank_r.generate"


def test_the_r_suite_passes_on_a_store_and_a_service_alike(run_r, served):
    run_r(
        """
        results <- testthat::test_dir(
          Sys.getenv("TESTS"), package = "steadyrank", load_package = "installed",
          reporter = "summary", stop_on_warning = TRUE
        )
        stopifnot(!nzchar(Sys.getenv("CI")) || !any(as.data.frame(results)$skipped))
        """,
        TESTS=shutil.copytree(PACKAGE / "tests" / "testthat", "testthat"),
        STEADYRANK_TEST_SERVICE=served.url,
        STEADYRANK_TOKEN=served.token,
    )
    with served.open() as project:
        assert {"parallel", "own", "every"} <= set(project.experiments()["experiment"])


@pytest.mark.parametrize("python", [sys.executable, "no-such-python"], ids=["python", "no python"])
def test_r_cmd_check_is_clean_with_the_examples_and_the_vignette(
    python, rscript_path, r_environment, tmp_path
):
    # With no repositories, the check does not ask the network which packages there are.
    (tmp_path / "profile.R").write_text(f'options(repos = c(CRAN = "{tmp_path.as_uri()}"))\n')
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    variables = {"STEADYRANK_PYTHON": python, "R_PROFILE_USER": str(tmp_path / "profile.R")}

    def r_cmd(*words):
        command = [rscript_path.removesuffix("script"), "CMD", *words]
        ran = subprocess.run(command, env=r_environment | variables, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    r_cmd("build", PACKAGE)
    # The build has run the vignette, and the test above runs the suite.
    archive = f"steadyrank_{steadyrank.__version__}.tar.gz"
    log = r_cmd("check", "--no-manual", "--no-tests", "--no-vignettes", archive)
    assert "Status: OK" in log, log
    for output in ("steadyrank/doc/steadyrank.html", "steadyrank-Ex.Rout"):
        has_results = re.search(
            r"\b(1636_g_at|M27891_at) ", (tmp_path / "steadyrank.Rcheck" / output).read_text()
        )
        assert bool(has_results) == (python == sys.executable)


def test_the_generated_functions_are_current():
    for path, text in generate.sources().items():
        assert (PACKAGE / path).read_text(encoding="utf-8") == text, OUT_OF_DATE


@pytest.mark.usefixtures("rscript_path")
def test_the_help_pages_are_current_and_each_has_an_example(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "steadyrank")
    generate.generate(copy)
    pages = filecmp.dircmp(PACKAGE / "man", copy / "man")
    assert pages.diff_files + pages.left_only + pages.right_only == [], OUT_OF_DATE
    assert (PACKAGE / "NAMESPACE").read_text() == (copy / "NAMESPACE").read_text(), OUT_OF_DATE
    assert [page.name for page in copy.glob("man/sr_*") if "\\examples" not in page.read_text()] == []


def test_every_command_has_a_function_but_those_that_run_a_site():
    commands = set()
    for name, command in typer.main.get_command(assembled()).commands.items():
        commands |= {f"{name}_{each}".replace("-", "_") for each in getattr(command, "commands", ())} or {
            name
        }
    namespace = (PACKAGE / "NAMESPACE").read_text()
    without = {name for name in commands if f"export(sr_{name})" not in namespace}
    assert {name for name in without if not name.startswith("token_")} == {
        "serve",
        "watch",
        "r_install",
    }
