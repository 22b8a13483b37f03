"""Fixtures that all tests share. Those of one area live in its folder."""

import os

import pytest
from hypothesis import HealthCheck, settings

import steadyrank
from steadyrank import example, notes
from steadyrank.cli.main import main
from tests.support import Ran, postgres, service

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DATABASES = ["sqlite", "postgres"]
# A test that uses one of these fixtures gets its mark. Any other that needs such a thing is marked by hand.
NEEDS = {"rscript_path": "r", "browser": "browser", "cluster": "cluster"}


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="Leave out slow tests, Postgres, R, the browser and Dask."
    )
    parser.addoption(
        "--first-cases", action="store_true", help="Run each test with its first parameters only."
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        for fixture in NEEDS.keys() & set(item.fixturenames):
            item.add_marker(NEEDS[fixture])
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)
    if config.getoption("first_cases"):
        first = set({item.nodeid.partition("[")[0]: item for item in reversed(items)}.values())
        config.hook.pytest_deselected(items=[item for item in items if item not in first])
        items[:] = [item for item in items if item in first]


def _is_quick(item):
    marks = {mark.name for mark in item.iter_markers()}
    on_postgres = "postgres_server" in item.fixturenames or "postgres" in item.name
    return not on_postgres and marks.isdisjoint({"slow", *NEEDS.values()})


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skips_fail_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skips_fail_in_ci((yield))


def _skips_fail_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _no_stray_store(monkeypatch, tmp_path):
    monkeypatch.delenv("STEADYRANK_DB", raising=False)
    monkeypatch.delenv("STEADYRANK_TOKEN", raising=False)
    monkeypatch.setenv("STEADYRANK_RETRY_SECONDS", "0")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.started() as server:
        yield server


@pytest.fixture(params=DATABASES)
def new_target(request, tmp_path):
    """Makes the target of a store that does not exist yet, on each database in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_server").new_target
    made = iter(range(10**6))
    return lambda: str(tmp_path / f"store-{next(made)}.db")


@pytest.fixture
def target(new_target):
    return new_target()


@pytest.fixture
def local(target):
    """An empty project on each database, with its `Store` at ``local.client.store``."""
    with steadyrank.open(target) as project:
        yield project


@pytest.fixture
def served(tmp_path):
    """An empty SQLite store behind the service: its `url`, `target`, `token` and `read_token`."""
    with service.serving(tmp_path / "served.db") as running:
        yield running


@pytest.fixture(params=[*DATABASES, "service"])
def project(request, tmp_path):
    """An empty project of each kind that users can open. Tests use only its public methods."""
    if request.param == "service":
        opened = request.getfixturevalue("served").open()
    elif request.param == "postgres":
        opened = steadyrank.open(request.getfixturevalue("postgres_server").new_target())
    else:
        opened = steadyrank.open(tmp_path / "project.db")
    with opened:
        yield opened


@pytest.fixture
def memory():
    """An empty project, for tests in which the database plays no part."""
    with steadyrank.open(":memory:") as project:
        yield project


@pytest.fixture(scope="session")
def golub_file(tmp_path_factory):
    """A SQLite store with the packaged example. Tests may query it, but not change it."""
    path = tmp_path_factory.mktemp("golub") / "golub.db"
    with steadyrank.open(path) as project, notes.collected():
        example.load(project)
    return path


@pytest.fixture
def golub(golub_file):
    with steadyrank.open(golub_file) as project:
        yield project


@pytest.fixture
def said():
    """The notes of the test so far."""
    with notes.collected() as gathered:
        yield gathered


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(each) for each in arguments])
        ran = Ran(*capsys.readouterr())
        assert ended.value.code == code, ran.err
        return ran

    return run
