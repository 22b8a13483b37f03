"""What the pages say, without a browser."""

import re
from html import unescape
from urllib.parse import unquote, urljoin

import httpx
import pandas as pd
import pytest

from tests.figures.studies import FEATURES, cohort, filled, studied, text_of
from tests.jobs.test_interaction import REPEATED, trial
from tests.web.pages.stock import column, table


def test_the_home_page_finds_experiments_by_words_tag_and_date(member):
    def listed(query):
        html = member.get(f"/?part=experiments&{query}").text
        return column(html, "experiment") if "<table" in html else []

    assert listed("tag=kept") == listed("search=ONERROR") == ["steady"]
    assert {"first", "steady"} < set(listed("since=2001-01-01"))
    assert listed("since=2999-01-01") == []


def test_the_empty_home_page_points_its_commands_at_this_service(served):
    with served.http() as client:
        text = text_of(client.post("/", data={"token": served.token}, follow_redirects=True).text)
    assert re.search(rf"STEADYRANK_DB= ?{served.url} STEADYRANK_TOKEN=… steadyrank add", text)


@pytest.mark.slow
def test_a_page_as_of_a_mark_and_all_its_downloads_are_of_then(site, member):
    html = member.get("/experiments/first?as_of=submitted&k=10").text
    text = text_of(html)
    assert "marked “submitted”, as it was on" in text
    assert text.index("Which features to report?") < text.index("Over 4 runs")
    assert "has changed since" in text
    links = {
        urljoin("/experiments/", unescape(each)) for each in re.findall('href="([^"]*part=[^"]*)"', html)
    }
    assert len(links) > 30
    assert all("as_of=submitted" in each and "k=10" in each for each in links)
    with site.open() as project:
        experiment = project.experiment("first")
        expected, then = experiment.consensus(k=10, as_of="submitted"), experiment.history(as_of="submitted")
    answer = member.get(next(each for each in links if each.endswith("part=consensus&format=csv")))
    pd.testing.assert_frame_equal(table(answer), expected, check_dtype=False)
    assert unquote(answer.headers["Content-Disposition"]).endswith(
        f"first-consensus-k10-v{then['version'].max()}.csv"
    )


def test_a_table_is_sorted_whole_and_then_paged(site, member):
    with site.open() as project:
        expected = (
            project.experiment("steady").consensus().sort_values("worst", ascending=False, kind="stable")
        )
    address = "/experiments/steady?part=consensus&consensus.sort="
    assert (
        column(member.get(f"{address}-worst&consensus.page=2").text, "feature")
        == expected["feature"][25:50].tolist()
    )
    assert f"to {len(expected)} of {len(expected)}" in member.get(f"{address}&consensus.page=99").text
    assert column(member.get(f"{address}feature").text, "feature")[2:5] == ["gene0", "gene1", "gene2"]


def test_a_search_takes_labels_puts_the_exact_name_first_and_plots_only_that(member):
    assert sorted(column(member.get("/experiments/first?part=consensus&search=abl1").text, "feature")) == [
        "g0",
        "g1",
    ]
    assert column(member.get("/datasets/first?part=extreme&search=cd4").text, "label") == ["CD4", "CD40"]
    drawn = member.get("/datasets/first?part=extreme-plot&format=svg&search=cd4").text
    assert ("CD4 (g2)" in drawn, "CD40" in drawn) == (True, False)
    assert "<img" not in member.get("/datasets/first?part=extreme-plot&search=cd").text
    assert column(member.get("/experiments/first?part=selection&search=g119").text, "selected") == ["no"]


def test_markers_say_where_they_are_high_and_a_small_class_can_be_chosen(member):
    assert set(column(member.get("/datasets/first?part=extreme&search=ABL1").text, "marker")) == {
        "high in case"
    }
    assert "gene147" not in member.get("/datasets/blood?part=extreme").text
    assert column(member.get("/datasets/blood?part=extreme&marker=high in rare").text, "feature") == [
        "gene147"
    ]


@pytest.mark.slow
def test_modules_that_do_not_match_cost_only_their_curve(member):
    answer = member.get("/experiments/steady?modules=unrelated")
    assert answer.status_code == 200
    assert re.search("shown without modules.*How stable is it", text_of(answer.text))


@pytest.mark.slow
def test_a_page_of_gene_sets_follows_the_experiment_that_they_came_from(site, member):
    with site.open() as project:
        source = filled(project, "genes", [FEATURES, FEATURES[::-1]])
        project.add_modules("sets", {f"set{first}": FEATURES[first::10] for first in range(4)})
        source.enrich("sets", "enriched", jobs=1, permutations=100)
        html = member.get("/experiments/enriched?part=runs").text
        source.exclude("run-1")
    changes = urljoin("/experiments/", unescape(re.findall('data-changes="([^"]*)"', html)[0]))
    assert f'data-stamp="{member.get(changes).text}"' not in html
    assert "Out of date" in member.get("/experiments/enriched?part=consensus").text


def test_the_stamp_moves_when_a_module_set_is_replaced(site, member):
    with site.open() as project:
        project.add_modules("changing", {"a": ["gene1", "gene2"]})
        before = member.get("/changes?experiments=steady").text
        project.add_modules("changing", {"a": ["gene1", "gene3"]}, replace=True)
    assert member.get("/changes?experiments=steady").text != before


@pytest.mark.slow
def test_signatures_and_experiments_without_runs_cost_a_comparison_nothing(site, member):
    with site.open() as project:
        filled(project, "sparse", [FEATURES[:depth] for depth in (5, 8, 12, 9)], len(FEATURES))
        filled(project, "vacant", [])
    html = member.get("/compare", params={"experiments": ["vacant", "first", "sparse", "second"]}).text
    text = text_of(html)
    assert all(f'id="{kind}-plot"' in html for kind in ("stability", "accuracy", "agreement", "signatures"))
    assert "second or first? At k = 50" in text
    assert "second or sparse?" in text
    assert "And vacant? It is left out: it has no runs" in text
    notes = re.findall("<li>(.*)</li>", html)
    assert notes
    assert all(re.search("first|second|sparse", each) for each in notes)


@pytest.mark.slow
def test_a_features_page_has_its_ranks_and_values_now_and_then(site, member):
    html = member.get("/feature?name=ABL1&experiment=second").text
    assert column(html, "experiment")[:2] == ["second", "second"]
    assert all(f'id="{id}-plot"' in html for id in ("ranks", "values-0", "values-1"))
    then = member.get("/feature?name=g0&experiment=first&as_of=submitted&part=experiments").text
    assert (column(then, "experiment"), column(then, "runs")) == (["first"], ["4"])


def test_the_replication_page_is_the_table_of_replicate(site, member):
    address = "/replicate?experiments=first&experiments=second"
    with site.open() as project:
        expected = project.replicate("first", "second")
    assert f"{expected['replicated'].sum()} replicate at" in member.get(address).text
    pd.testing.assert_frame_equal(
        table(member.get(f"{address}&part=replication&format=csv")), expected, check_dtype=False
    )


@pytest.mark.slow
def test_a_page_of_replaced_data_concludes_nothing(site, member):
    with site.open() as project:
        studied(project, "stale", cohort(5), runs=2).mark("before")
        project.add_dataset("stale", *cohort(5, shift=0), class_column="class", replace=True)
    text = text_of(member.get("/experiments/stale").text)
    assert "Is it current? No" in text
    assert not re.search("are selected|Test errors|Does it predict|against shuffled", text)
    assert "are selected" in text_of(member.get("/experiments/stale?as_of=before&part=consensus").text)


@pytest.mark.slow
def test_the_pages_know_the_question_and_need_no_outcome(served):
    with served.open() as project:
        project.add_dataset("visits", *trial())
        project.study(
            "change", dataset="visits", **REPEATED, where="dose>0.5", runs=2, permutations=1, jobs=1
        )
    with httpx.Client(base_url=served.url, trust_env=False, timeout=120) as client:
        client.post("/", data={"token": served.token})
        assert "no outcome of its own" in text_of(client.get("/datasets/visits").text)
        page = text_of(client.get("/experiments/change").text)
        assert "its effect at time = post, less that at pre; where dose > 0.5" in page
        assert "treated, post" in client.get("/feature?name=g000&part=values-0-plot&format=svg").text


def test_a_search_says_that_a_feature_is_not_selected(site, member):
    with site.open() as project:
        q_value = project.experiment("first").select(all=True).set_index("feature")["q_value"]["g119"]
    text = text_of(member.get("/experiments/first?part=selection&search=g119").text)
    assert f"“g119” is not selected: its q-value is {q_value:.3f}." in text
    assert "Selected at" not in text


def test_only_the_selection_has_a_rank_and_a_frequency(member):
    def headings(address):
        found = re.findall("<th .*?</th>", member.get(address).text, re.DOTALL)
        return {re.sub("<[^>]*>", "", each).strip() for each in found} & {
            "rank",
            "frequency",
            "consensus place",
        }

    assert headings("/experiments/first?part=selection") == {"rank", "frequency"}
    assert headings("/experiments/first?part=consensus") == {"consensus place"}
    assert headings("/feature?name=g0&part=experiments") == {"consensus place"}


@pytest.mark.slow
def test_a_features_page_leads_to_names_that_hold_the_text_and_to_every_data_set(served):
    with served.open() as project:
        for seed in range(5):
            experiment = filled(project, f"e{seed}", [[0, 1], [1, 0]])
            project.add_dataset(f"d{seed}", *cohort(seed), labels={"g0": "C-myb"})
            experiment.configure(dataset=f"d{seed}")
    with httpx.Client(base_url=served.url, trust_env=False, timeout=120) as client:
        client.post("/", data={"token": served.token})
        assert 'href="./feature?name=C-myb"' in client.get("/feature?name=myb").text
        assert 'href="./feature?name=C-myb&amp;dataset=d4"' in client.get("/feature?name=C-myb").text
        assert (
            "Values in d4" in client.get("/feature?name=C-myb&dataset=d4&part=values-0-plot&format=svg").text
        )


@pytest.mark.slow
def test_signatures_keep_their_plot_at_any_k_and_one_k_at_a_mark(site, member):
    with site.open() as project:
        panels = filled(project, "panels", [range(depth) for depth in (10, 12, 30)], len(FEATURES))
        panels.mark("then")
        panels.add_run("late", ["g5", "g77"])
    html = member.get("/compare", params={"experiments": ["first", "panels"], "k": 40}).text
    assert all(f'id="{kind}-plot"' in html for kind in ("agreement", "signatures"))
    assert "How the consensus top 30 has changed" in member.get("/experiments/panels?as_of=then").text
