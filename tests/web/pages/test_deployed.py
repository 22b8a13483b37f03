"""The pages as a lab runs them: for weeks, behind a TLS proxy, on Postgres, and with a spreadsheet."""

import re
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pandas as pd
import pytest

from steadyrank import notes
from steadyrank.web.pages import sessions
from tests.figures.studies import filled, text_of
from tests.support.service import serving
from tests.web.pages.stock import column, saved, signed_in, stock, table

pytestmark = pytest.mark.slow

PREFIX = "/lab/ranks"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH.")


@contextmanager
def behind_tls(url):
    """A proxy that adds a prefix, and tells the service nothing of itself."""

    class Forwarding(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            service = HTTPConnection(url.removeprefix("http://"))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            service.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
            answer = service.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
            return service.close()

        do_GET = do_POST = forward

    made = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out "
        "cert"
    )
    subprocess.run([program("openssl"), *made.split()], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarding) as proxy:
        proxy.socket = tls.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}{PREFIX}/"
        finally:
            proxy.shutdown()


def test_an_open_page_asks_to_sign_in_when_its_session_ends_and_then_comes_back(page, site, monkeypatch):
    page.goto(f"{site.url}/?tag=kept")
    monkeypatch.setattr(sessions, "time", lambda: time.time() + sessions.SECONDS)
    page.get_by_label("Token").fill(site.read_token)
    assert "blood" not in page.content()
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="steady", exact=True).wait_for()
    assert page.url == f"{site.url}/?tag=kept"


def test_behind_a_tls_proxy_with_a_prefix(browser, site):
    with (
        behind_tls(site.url) as address,
        signed_in(browser, address, site.read_token, ignore_https_errors=True) as page,
    ):
        assert [each["secure"] for each in page.context.cookies()] == [True]
        page.get_by_role("link", name="steady", exact=True).click()
        page.get_by_text(f"STEADYRANK_DB={address.removesuffix('/')} ").wait_for()
        page.get_by_label("Find a feature").fill("gene10")
        page.get_by_text("The rows of “gene10”").wait_for()
        assert "gene10" in saved(page, page.locator("#consensus").get_by_role("link", name="CSV")).read_text()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        assert page.url == address


def test_the_pages_on_postgres_say_what_they_say_on_sqlite(postgres_server, member):
    with (
        serving(postgres_server.new_target()) as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=120) as client,
    ):
        with served.open() as project, notes.collected():
            stock(project)
        client.post("/", data={"token": served.token})
        assert column(client.get("/?tag=kept").text, "experiment") == ["steady"]
        assert column(client.get("/feature?name=g0&part=experiments").text, "experiment") == [
            "first",
            "second",
        ]
        for path, start, end in (
            ("/experiments/first?as_of=submitted", "Findings", "History"),
            ("/replicate?experiments=first&experiments=second", "Findings", "A command on"),
            ("/datasets/blood?part=extreme", "significant", "What the columns"),
        ):
            ours, theirs = (
                re.sub(r"\S+ \S+ UTC", "", text_of(each.get(path).text).partition(start)[2].partition(end)[0])
                for each in (client, member)
            )
            assert ours == theirs != ""


@pytest.mark.browser
def test_libreoffice_opens_the_excel_download_with_names_as_text(site, member, tmp_path):
    names = ["=SUM(A1)", "SEPT2", "007", "MARCH1", "TRUE", "+3", "β-catenin"]
    with site.open() as project:
        filled(project, "spreadsheet", [names, names[::-1], names])
    address = "/experiments/spreadsheet?k=7&part=consensus&format="
    Path("table.xlsx").write_bytes(member.get(f"{address}xlsx").content)
    profile, utf8 = (
        f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}",
        "csv:Text - txt - csv (StarCalc):44,34,76",
    )
    subprocess.run(
        [program("soffice"), profile, "--headless", "--convert-to", utf8, "table.xlsx"],
        check=True,
        capture_output=True,
    )
    opened = pd.read_csv("table.csv", dtype={"feature": str})
    assert sorted(opened["feature"]) == sorted(names)
    pd.testing.assert_frame_equal(
        opened.drop(columns="feature"),
        table(member.get(f"{address}csv")).drop(columns="feature"),
        check_dtype=False,
    )
