"""The pages and the report in Chromium."""

import re

import pandas as pd
import pytest

from tests.figures.studies import cohort, filled
from tests.web.pages.stock import FEATURES, SHAKY, saved

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed.").expect

pytestmark = pytest.mark.slow


def features(page):
    return page.locator("#consensus tbody tr")


def drawn(page):
    """The number of plots, which must all have loaded."""
    page.wait_for_load_state()
    widths = page.evaluate("[...document.images].map((each) => each.naturalWidth)")
    assert all(widths)
    return len(widths)


def test_an_experiment_with_its_choices_and_search(page, site):
    page.get_by_role("link", name="steady", exact=True).click()
    expect(page.locator("#facts")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(features(page).first).to_contain_text("<script>")
    assert drawn(page) == 4
    assert page.evaluate("document.cookie") == ""

    k, modules = page.get_by_label("k", exact=True), page.get_by_label("Modules", exact=True)
    k.fill("10")
    modules.focus()
    page.keyboard.press("ArrowDown")
    expect(page.get_by_text("“pathway” are discounted, the distance at k = 10")).to_be_visible()
    expect(modules).to_be_focused()
    with site.open() as project:
        expected = project.experiment("steady").consensus(k=10)
    expect(features(page)).to_have_count(len(expected))

    search = page.get_by_label("Find a feature")
    search.fill("<SCR")
    expect(features(page)).to_have_count(1)
    page.mouse.wheel(0, 200)
    page.wait_for_function("() => scrollY >= 200")
    search.press("Enter")
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
    assert page.evaluate("scrollY") >= 200
    sheet = saved(page, page.locator("#consensus").get_by_role("link", name="Excel"))
    assert sheet.name == "steady-consensus-k10.xlsx"
    assert pd.read_excel(sheet)["feature"].tolist() == expected["feature"].tolist()

    while "k=" in page.url:
        page.go_back()
    expect(page.get_by_role("heading", name="Consensus of the top 50")).to_be_visible()
    expect(k).to_have_value("")
    expect(modules).to_have_value("")


def test_a_page_follows_new_runs_and_keeps_what_was_typed_and_the_focus(page, site):
    with site.open() as project:
        growing = project.experiment("growing", create=True)
        page.get_by_role("link", name="growing").click()
        expect(page.get_by_text("there are none so far")).to_be_visible()
        page.get_by_label("k", exact=True).fill("7")
        growing.add_runs({"first": FEATURES[2:42], "second": FEATURES[3:43]})
        expect(features(page)).to_have_count(25)
        expect(page.get_by_label("k", exact=True)).to_have_value("7")
        expect(page.get_by_label("k", exact=True)).to_be_focused()

        header = page.locator("#consensus th").get_by_role("link", name="worst")
        for order in ("ascending", "descending"):
            header.press("Enter")
            expect(page.locator("#consensus th[aria-sort]")).to_have_attribute("aria-sort", order)
        following = page.locator("#consensus").get_by_role("link", name="Next")
        following.press("Enter")
        expect(features(page)).to_have_count(16)
        growing.add_run("third", FEATURES[4:44])
    expect(features(page)).to_have_count(17)
    expect(features(page).last).to_contain_text("gene0")
    expect(following).to_be_focused()

    page.context.set_offline(True)
    page.mouse.wheel(0, 5000)
    expect(page.get_by_text("The service does not answer")).to_be_in_viewport()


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
    assert drawn(page) == 11
    assert "extraction" in saved(page, page.get_by_role("link", name="CSV").first).read_text("utf-8")


def test_a_study_on_a_laptop_and_on_a_phone(page, site):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{site.url}/experiments/first")
    box = page.locator("#selection .scroll")
    assert box.evaluate("(each) => each.scrollWidth <= each.clientWidth")
    expect(page.locator("#consensus")).to_be_hidden()
    assert page.locator("h2").all_text_contents()[:6] == [
        *("Findings", "The samples and the effects", "Which features to report", "How stable the list is"),
        *("Methods", "Diagnostics and history"),
    ]

    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_function(
        "() => [...document.images].every((each) => each.complete && each.naturalWidth < 390)"
    )
    assert drawn(page) == 8
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    box.evaluate("(each) => each.scrollIntoView()")
    for name in ("feature", "q_value", "effect", "higher_in"):
        expect(box.locator(f"[data-column={name}]")).to_be_in_viewport(ratio=0.99)
    box.evaluate("(each) => { each.scrollLeft = 1000 }")
    expect(box.locator("tbody tr").first.get_by_role("link")).to_be_in_viewport(ratio=1)
    page.locator("#selection").get_by_text("What the columns mean").click()
    expect(page.get_by_text("The lowest false discovery rate at which")).to_be_visible()


def test_a_mistyped_choice_leaves_the_page_and_back_restores_it(page, site):
    page.goto(f"{site.url}/experiments/steady")
    for reloaded in (False, True):
        page.get_by_label("As of").fill("submited")
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_contain_text("submited")
        expect(features(page)).to_have_count(25)
        if reloaded:
            page.reload()
            expect(page.get_by_text("This cannot be shown")).to_be_visible()
        page.go_back()
        expect(features(page)).to_have_count(25)
        expect(page.locator("#refusal")).to_be_hidden()
        expect(page.get_by_label("As of")).to_have_value("")


def test_the_menus_follow_the_store_and_an_address_follows_a_new_name(page, site):
    with site.open() as project:
        moving = filled(project, "moving", ["abc", "abd"])
        moving.mark("sent")
        moving.configure(tag="fresh")
        page.get_by_label("Tag").select_option("fresh")
        expect(page.locator("#experiments tbody tr")).to_have_count(1)
        page.goto(f"{site.url}/experiments/moving?as_of=sent")
        moving.configure(rename="moved")
        page.reload()
        assert page.url == f"{site.url}/experiments/moved?as_of=sent"
        page.goto(f"{site.url}/experiments/moved")
        project.add_modules("late", {"one": ["ga", "gb"]})
    page.get_by_label("Modules", exact=True).select_option("late")
    page.wait_for_url("**modules=late")


def test_the_replication_page_has_a_search_and_a_report(page, site):
    page.goto(f"{site.url}/replicate?experiments=first&experiments=second")
    page.get_by_label("Find a feature").fill("abl1")
    expect(page.locator("#replication tbody tr")).to_have_count(2)
    assert "Does first hold in second?" in saved(page, page.get_by_role("link", name="Report")).read_text(
        "utf-8"
    )


def test_a_report_with_covariates_and_a_signature_prints_on_four_pages(browser, memory, tmp_path):
    matrix, sheet = cohort(cases=20, controls=20)
    sheet["age"], matrix.iloc[:40] = range(30, 70), matrix.iloc[:40] + 1.5 * (sheet["class"] == "case")
    sheet["age"] = sheet["age"].sample(frac=1, random_state=0).to_numpy()
    memory.study("trial", matrix, sheet, covariates=["age", "sex"], runs=4, permutations=19, jobs=1)
    memory.experiment("trial").signature(20, jobs=1)
    memory.report("trial", tmp_path / "trial.html")
    with browser.new_page() as tab:
        tab.goto((tmp_path / "trial.html").as_uri())
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type /Page\b", tab.pdf(format=paper))) in (3, 4)


def test_signing_out(page):
    page.get_by_role("button", name="Sign out analyst").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []
