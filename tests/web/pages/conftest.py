import shutil

import httpx
import pytest

from steadyrank import notes
from tests.support.service import serving
from tests.web.pages.stock import PATIENCE, signed_in, stock


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """The service with `stock`. Tests may add, but not change."""
    with serving(tmp_path_factory.mktemp("site") / "site.db") as served:
        with served.open() as project, notes.collected():
            stock(project)
        yield served


@pytest.fixture
def visitor(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture
def member(site, visitor):
    visitor.post("/", data={"token": site.token})
    return visitor


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed.")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH.")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    playwright.expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser, site):
    with signed_in(browser, site.url, site.data_token) as page:
        yield page
