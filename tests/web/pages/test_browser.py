"""The pages and the report in Chromium."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed.")
expect = playwright.expect

SHAKY = 'shaky "<b>" #1?%20'
PATIENCE = 90_000  # Milliseconds. The first page of all may wait for compilation.


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH.")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser, site):
    """Signed in. A script error, a dialog, and anything blocked or fetched elsewhere fail the test."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        page, faults = context.new_page(), []
        page.goto(site.url)
        page.get_by_label("Token").fill(site.read_token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading", name="Experiments")).to_be_visible()
        own = (site.url, "data:", "file:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on(
            "console", lambda said: said.type != "error" or "401" in said.text or faults.append(said.text)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
        assert not faults


def features(page):
    return page.locator("#matches tbody tr")


def drawn(page):
    """The number of plots, which must all have loaded."""
    page.wait_for_load_state()
    widths = page.evaluate("[...document.images].map((each) => each.naturalWidth)")
    assert all(widths)
    return len(widths)


def saved(page, link):
    with page.expect_download() as started:
        link.click()
    started.value.save_as(started.value.suggested_filename)
    return Path(started.value.suggested_filename)


def test_an_experiment_with_its_choices_and_search(page, site):
    page.get_by_role("link", name="steady", exact=True).click()
    expect(page.get_by_text("<img src=x onerror=alert(1)>")).to_be_visible()
    expect(features(page).first).to_contain_text("<script>")
    assert drawn(page) == 2
    assert page.evaluate("document.cookie") == ""

    page.get_by_label("k", exact=True).fill("10")
    page.get_by_label("Modules").select_option("pathway")
    expect(
        page.get_by_text("within the modules “pathway” are ignored, the distance at k = 10")
    ).to_be_visible()
    with site.open() as project:
        expected = project.experiment("steady").consensus(k=10)
    expect(features(page)).to_have_count(len(expected))
    page.get_by_label("Find a feature").fill("<SCR")
    expect(features(page)).to_have_count(1)

    sheet = saved(page, page.locator("#matches").get_by_role("link", name="Excel"))
    assert sheet.name == "steady-consensus.xlsx"
    assert pd.read_excel(sheet)["feature"].tolist() == expected["feature"].tolist()


def test_every_table_has_a_download_that_holds_its_rows(page, site):
    for path in ("", "experiments/steady?modules=pathway&k=5", "datasets/blood"):
        page.goto(f"{site.url}/{path}")
        tables = page.evaluate(
            """[...document.querySelectorAll(".scroll")].map((each) =>
                [each.querySelectorAll("tbody tr").length,
                 each.nextElementSibling.querySelector("a").href])"""
        )
        assert len(tables) == page.locator("table").count() > 0
        for rows, address in tables:
            assert min(len(page.request.get(address).text().splitlines()) - 1, 100) == rows


def test_a_page_follows_new_runs_and_keeps_what_was_typed(page, site):
    with site.open() as project:
        growing = project.experiment("growing", create=True)
        page.get_by_role("link", name="growing").click()
        expect(page.get_by_text("there are none so far")).to_be_visible()
        page.get_by_label("Find a feature").fill("ZY")
        page.get_by_label("k", exact=True).fill("7")
        growing.add_runs({"first": ["CST3", "ZYX"], "second": ["ZYX", "MPO"]})
    expect(page.locator("#runs tbody tr")).to_have_count(2)
    expect(features(page)).to_have_count(1)
    expect(page.get_by_label("k", exact=True)).to_have_value("7")
    expect(page.get_by_label("k", exact=True)).to_be_focused()
    assert drawn(page) == 2


def test_a_comparison_and_its_report(page):
    page.get_by_role("link", name="Compare").click()
    page.locator("#reference").select_option("steady")
    page.get_by_role("checkbox", name=SHAKY).check()
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("At k = 50, steady is more stable.")).to_be_visible()
    assert drawn(page) == 2
    assert saved(page, page.get_by_role("link", name="PDF").first).read_bytes().startswith(b"%PDF")
    report = saved(page, page.get_by_role("link", name="Report"))
    page.get_by_role("link", name=SHAKY).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(SHAKY)

    page.goto(report.resolve().as_uri())
    page.context.set_offline(True)
    page.reload()
    expect(page.get_by_text("At k = 50, steady is more stable.")).to_be_visible()
    assert drawn(page) == 9
    assert "canberra_norm" in saved(page, page.get_by_role("link", name="CSV").first).read_text("utf-8")


def test_a_data_sets_extreme_features_on_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    page.get_by_role("link", name="blood").first.click()
    expect(features(page).first).to_contain_text("<script>")
    expect(features(page).first).to_contain_text("<i>ill")
    page.get_by_label("Find a feature").fill("gene147")
    expect(features(page)).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_signing_out(page):
    page.get_by_role("button", name="Sign out reader").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []
