"""Signing in, and what the cookie is good for."""

import io
import re
import time
from urllib.parse import urljoin

import httpx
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
    "/download/experiments",
]


@pytest.fixture
def visitor(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture
def member(site, visitor):
    visitor.post("/", data={"token": site.token})
    return visitor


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
        "/download/stability?experiment=steady&k=7",
        data={"token": f" {site.read_token}\n"},
        follow_redirects=True,
    )
    assert pd.read_csv(io.StringIO(answer.text))["k"].tolist() == [7]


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
    assert visitor.get("/download/delete?experiment=steady").status_code == 404
    assert visitor.get("/download/token_create?name=x&role=write").status_code == 404


def test_behind_tls_the_cookie_is_for_tls_only(site, visitor):
    answer = visitor.post("/", data={"token": site.token}, headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in answer.headers["Set-Cookie"].split("; ")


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
        ("/experiments/steady?modules=none", 404, "no module set"),
        ("/experiments/steady?k=1000", 200, "Fewer than two runs rank 1,000 features"),
        ("/experiments/steady?search=(*&part=matches", 200, "No feature in this table"),
        ("/compare?experiments=steady&experiments=steady", 200, "Tick at least one other"),
        ("/datasets/none", 404, "no data set"),
        ("/download/stability", 400, "is required"),
        ("/download/stability?experiment=steady&store=1", 400, "has no option"),
        ("/download/stability?experiment=steady&format=exe", 400, "one of csv, xlsx"),
    ],
)
def test_a_slip_gets_a_page_that_says_why(member, path, status, message):
    answer = member.get(path)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert message in answer.text
    assert "<b>" not in answer.text
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "unsafe" not in answer.headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/", "/experiments/steady", "/datasets/blood", "/compare"])
def test_links_stay_under_a_proxys_prefix(member, path):
    links = re.findall(r'(?:href|src|action|data-changes)="((?!data:)[^"]*)"', member.get(path).text)
    assert len(links) > 5
    assert all(
        urljoin(f"https://lab.example/ranks{path}", each).startswith("https://lab.example/ranks/")
        for each in links
    )
