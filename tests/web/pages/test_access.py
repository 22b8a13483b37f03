"""Signing in, and what the cookie is good for."""

import io
import re
import time
from urllib.parse import urljoin

import pandas as pd
import pytest

from steadyrank.manage.tokens import token_create, token_revoke
from steadyrank.store.database import Store
from steadyrank.web.pages import sessions

PAGES = [
    "/",
    "/experiments/steady",
    "/experiments/absent",
    "/datasets/blood",
    "/compare",
    "/changes",
    "/replicate",
    "/feature?name=gene1",
    "/?part=experiments&format=csv",
]


@pytest.mark.parametrize("path", PAGES)
def test_a_stranger_gets_only_the_form(visitor, path):
    answer = visitor.get(path)
    assert answer.status_code == 401
    assert 'name="token"' in answer.text
    assert not any(name in answer.text.replace("steadyrank", "") for name in ("steady", "shaky", "blood"))


@pytest.mark.parametrize("form", [{"token": "sr_" + "0" * 64}, {"token": "é"}, {}])
def test_a_wrong_token_is_refused_and_not_repeated(visitor, form):
    answer = visitor.post("/", data=form)
    assert (answer.status_code, dict(answer.cookies)) == (401, {})
    assert "does not know this token" in answer.text
    assert "sr_0" not in answer.text


def test_signing_in_leads_back_to_the_page_that_was_asked_for(site, visitor):
    answer = visitor.post(
        "/experiments/steady?k=1&part=consensus&format=csv",
        data={"token": f" {site.read_token}\n"},
        follow_redirects=True,
    )
    assert pd.read_csv(io.StringIO(answer.text))["feature"].tolist() == ["<script>"]


def test_a_form_on_another_site_signs_nobody_in_or_out(site, member):
    elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert member.post("/", data={"token": site.read_token}, headers=elsewhere).status_code == 401
    member.post("/sign-out", headers=elsewhere)
    assert "Sign out writer" in member.get("/").text


def test_the_cookie_is_not_the_token_and_only_reads(site, visitor):
    cookie = visitor.post("/", data={"token": site.token}).headers["Set-Cookie"]
    assert site.token not in cookie
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert visitor.get("/").status_code == 200
    assert visitor.post("/api/experiments/steady/delete").status_code == 401
    assert site.http(next(iter(visitor.cookies.values()))).get("/api/experiments").status_code == 401


@pytest.mark.parametrize(
    "told", [{"X-Forwarded-Proto": "https"}, {"Forwarded": "for=10.0.0.2;proto=https"}, {}]
)
def test_behind_tls_the_cookie_is_for_tls_only(site, visitor, told):
    answer = visitor.post("/", data={"token": site.token}, headers=told)
    assert ("Secure" in answer.headers["Set-Cookie"].split("; ")) == bool(told)


def test_signing_out_ends_a_copy_of_the_cookie_too(member):
    kept = dict(member.cookies)
    member.post("/sign-out")
    member.cookies = kept
    assert member.get("/").status_code == 401


def test_a_session_ends_with_its_token_or_its_time(site, visitor, monkeypatch):
    store = Store(site.target)
    visitor.post("/", data={"token": token_create(store, "guest", "read")})
    assert visitor.get("/changes").status_code == 200
    token_revoke(store, "guest")
    store.close()
    assert visitor.get("/changes").status_code == 401

    visitor.post("/", data={"token": site.token})
    monkeypatch.setattr(sessions, "time", lambda: time.time() + sessions.SECONDS)
    assert visitor.get("/changes").status_code == 401


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/experiments/stedy", 404, "Closest"),
        ("/experiments/steady?k=<b>", 400, "a whole number"),
        ("/experiments/steady?as_of=never", 404, "never"),
        ("/experiments/steady?k=1000", 200, "None of the 6 runs ranks 1,000 features"),
        ("/experiments/steady?search=(*&part=consensus", 200, "No feature in this table"),
        ("/compare?experiments=steady&experiments=steady", 200, "Tick at least one other"),
        ("/datasets/none", 404, "no data set"),
        ("/experiments/steady?part=nothing&format=csv", 404, "no table or plot"),
        ("/experiments/steady?part=stability&format=exe", 404, "no format"),
        ("/experiments/steady?part=consensus&consensus.page=-<b>&consensus.sort=<b>", 200, "Rows 1 to 25"),
        ("/experiments/steady?part=selection-plot&format=pdf", 422, "has no shuffles"),
        ("/?since=<b>", 200, "No experiment matches"),
        ("/feature?name=<b>", 200, "No experiment has a feature"),
        ("/replicate?experiments=first&experiments=steady", 200, "has a match by name or label"),
    ],
)
def test_a_slip_gets_a_page_that_says_why(member, path, status, message):
    answer = member.get(path)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert message in answer.text
    assert "<b>" not in answer.text
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "unsafe" not in answer.headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/", "/experiments/steady", "/feature", "/compare"])
def test_links_stay_under_a_proxys_prefix(member, path):
    links = re.findall(r'(?:href|src|srcset|action|data-changes)="((?!data:)[^"]*)"', member.get(path).text)
    assert len(links) > 5
    assert all(
        urljoin(f"https://lab.example/ranks{path}", each).startswith("https://lab.example/ranks/")
        for each in links
    )
