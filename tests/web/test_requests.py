"""The routes as curl and other plain clients use them."""

import gzip
import json
import subprocess
from urllib.parse import quote

import httpx
import pytest

from steadyrank import LimitError, UsageError, notes, spelling
from steadyrank.operations.catalogue import OPERATIONS
from tests.support import DATA, service

RUN = b"gene,t\nA,3\nB,-4\nC,1\n"
ADD = "/api/experiments/trial/add"


def refused(answer, status, kind):
    assert (answer.status_code, answer.json()["error"]) == (status, kind), answer.text
    return answer.json()["message"]


def curl(served, path, *words):
    command = ["curl", "-sS", "--noproxy", "*", "--fail-with-body", "--oauth2-bearer", served.token]
    return json.loads(subprocess.run([*command, *words, served.url + path], capture_output=True).stdout)


@pytest.mark.parametrize(
    "name", ["two words", 'say "hi" it\'s', "白血病 é", "50%?a=b#c+d&%2F", "a\\b;{x}", "add"]
)
def test_any_name_works_in_the_routes_and_the_client(served, http, name):
    run, feature = f"{name}/1", f"HLA/{name}"
    content = f'gene,t\n"{feature.replace(chr(34), chr(34) * 2)}",3\nB,1\n'.encode()
    home = f"/api/experiments/{quote(name, safe='')}"
    http.post(f"{home}/add", files={"file": ("a.csv", content)}, data={"run": run}).raise_for_status()
    assert http.get(f"{home}/ranks", params={"run": run}).json()[0]["feature"] == feature
    assert http.post(f"{home}/exclude", json={"runs": [run]}).json() == [{"run": run, "status": "excluded"}]
    assert served.open().experiment(name).ranks(run=run)["feature"][0] == feature

    gmt = {"file": ("m.gmt", f"m\t-\t{feature}\tB\n".encode())}
    http.post(f"/api/modules/{quote(name, safe='')}/add", files=gmt).raise_for_status()
    assert feature in [row["feature"] for row in http.get(f"/api/modules/{quote(name, safe='')}/show").json()]
    assert http.post(f"{home}/delete").json()[0]["experiment"] == name


def test_curl_keeps_the_letters_of_file_names_and_options(served, tmp_path):
    (tmp_path / 'é "1".csv').write_bytes(RUN)
    added = curl(served, ADD, "-F", 'file=@é "1".csv', "-F", "meta=fold=ü", "-F", "meta=seed=7")
    assert added[0]["run"] == 'é "1"'
    curl(served, "/api/experiments/trial/exclude", "-d", 'runs=é "1"', "-d", "reason=trop tôt")
    (row,) = curl(served, "/api/experiments/trial/runs")
    assert (row["reason"], row["fold"], row["seed"], row["added_by"]) == ("trop tôt", "ü", "7", "writer")


@pytest.mark.parametrize("words", [["--data-binary", "@a.csv"], ["-F", "file=a.csv"], ["-X", "POST"]])
def test_a_file_sent_the_wrong_way_is_answered_with_the_right_way(served, tmp_path, words):
    (tmp_path / "a.csv").write_bytes(RUN)
    assert "-F file=@FILE" in curl(served, ADD, *words)["message"]


def test_a_repeated_upload_is_skipped_and_a_changed_one_refused(http):
    statuses = [http.post(ADD, files={"file": ("a.csv", RUN)}).json()[0]["status"] for _ in range(2)]
    assert statuses == ["added", "skipped"]
    changed = {"file": ("a.csv", RUN + b"D,9\n")}
    refused(http.post(ADD, files=changed), 409, "ConflictError")
    assert http.post(ADD, files=changed, params={"replace": "true"}).json()[0]["status"] == "replaced"


def test_every_kind_of_data_can_be_uploaded(served, http):
    def upload(path, options=None, **files):
        parts = {slot: (f"{slot}.csv", text.encode()) for slot, text in files.items()}
        return http.post(path, files=parts, data=options).raise_for_status().json()[0]

    upload(ADD, {"run": "a"}, file=RUN.decode(), samples="run,sample\na,s1\n")
    assert (
        upload("/api/experiments/trial/annotate", errors="run,k,error\na,2,0.25\n")["status"] == "annotated"
    )
    assert upload("/api/experiments/trial/configure", universe="A\nB\nC\nD\n")["universe"] == 4
    sheet = "sample,class,tissue\ns1,u,x\nfeature,v,y\ns3,u,x\n"
    by_tissue = {"class": "tissue"}
    upload("/api/datasets/d/add", by_tissue, matrix="gene,s1,feature\nA,1,2\nB,3,4\n", samples=sheet)
    assert (
        upload("/api/datasets/d/append", by_tissue, matrix="gene,s3\nB,6\nA,5\n", samples=sheet)["samples"]
        == 3
    )
    assert http.get("/api/datasets/d/matrix").json()[0] == {"": "A", "s1": 1, "feature": 2, "s3": 5}
    assert http.get("/api/datasets/d/samples").json()[1] == {"sample": "feature", "class": "y", "class ": "v"}


def test_a_library_sends_its_options_as_json_beside_an_rds_file(http):
    answer = http.post(
        "/api/calls/add",
        data={"options": json.dumps({"experiment": "trial", "meta": {"tool": "R"}, "by": None})},
        files={"file": ("lists.rds", (DATA / "forms" / "named-list.rds").read_bytes())},
    )
    assert set(answer.json()["columns"][1]["values"]) == {"added"}
    assert "ranked by" in answer.json()["notes"][0]


def test_no_option_is_opened_as_a_path(http, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("SECRET1\nSECRET2\n")
    http.post(ADD, files={"file": ("a.csv", RUN)}).raise_for_status()
    for call, option in [
        ("add", "file"),
        ("add", "samples"),
        ("annotate", "errors"),
        ("configure", "universe"),
    ]:
        refused(
            http.post(f"/api/calls/{call}", json={"experiment": "trial", option: str(secret)}),
            400,
            "UsageError",
        )
    for option in ("db", "output"):
        refused(http.get("/api/experiments", params={option: str(secret)}), 400, "UsageError")
    http.post(ADD, files={"file": (str(secret), b"X\nY\n")}).raise_for_status()
    assert "SECRET" not in http.get("/api/experiments/trial/ranks").text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/api/experiments/lab/stability?kk=5", None, 400, 'no option "kk"'),
        ("GET", "/api/experiments/lab/stability?k=0", None, 400, "`k` takes"),
        ("GET", "/api/experiments/lab/stability?format=xml", None, 400, "one of json, csv"),
        ("GET", "/api/experiments/lab/stability?experiment=other", None, 400, "two places"),
        ("GET", "/api/experiments/lap/stability", None, 404, 'Closest: "lab"'),
        ("GET", "/api/experiments/lab/stabilty", None, 404, "no such route"),
        ("GET", "/api/experiments/lab/delete", None, 405, "takes POST"),
        ("POST", "/api/experiments/caf%E9/create", None, 400, "not UTF-8"),
        ("POST", "/api/calls/stabilty", None, 404, 'Closest: "stability"'),
        ("POST", "/api/calls/stability", b"[1]", 400, "one JSON object"),
        ("POST", "/api/calls/stability", b'{"k": %s%s}' % (b"[" * 30, b"]" * 30), 400, "one JSON object"),
        ("POST", "/api/calls/stability", b'{"experiment": "\\ud800"}', 422, "control character"),
        ("POST", "/api/calls/add", b'{"experiment": "lab", "meta": [1]}', 400, "`meta`"),
    ],
)
def test_a_slip_is_explained(lab, method, path, body, status, words):
    with lab.http() as http:
        answer = http.request(method, path, content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert words in answer.json()["message"]


def test_an_upload_that_is_cut_short_stores_nothing(http):
    files = [("file", ("a.csv", RUN)), ("file", ("b.csv", RUN + b"D,9\n"))]
    whole = httpx.Request("POST", "http://127.0.0.1", files=files)
    cut = whole.read().partition(b"D,9")[0]
    answer = http.post(ADD, content=cut, headers={"Content-Type": whole.headers["Content-Type"]})
    refused(answer, 400, "UsageError")
    assert http.get("/api/experiments").json() == []


def test_csv_is_safe_in_a_spreadsheet_and_says_so(served, http):
    served.open().experiment("trial", create=True).add_run("a", ["=1+1", "B"])
    answer = http.get("/api/experiments/trial/ranks", headers={"Accept": "text/csv"})
    assert answer.text.splitlines()[1] == "a,'=1+1,1,,"
    assert "apostrophe" in answer.headers["Steadyrank-Notes"]


def test_what_is_past_the_size_limit_is_refused(tmp_path):
    large = b"".join(b"gene-%d\n" % number for number in range(3000))
    with service.serving(tmp_path / "small.db", max_bytes=20_000) as served, served.http() as http:
        whole = httpx.Request("POST", served.url, files={"file": ("a.txt", large)})
        headers = {"Content-Type": whole.headers["Content-Type"]}
        packed = ("a.txt.gz", gzip.compress(large))
        for answer in (
            http.post(ADD, content=whole.read(), headers=headers),
            http.post(ADD, content=iter([whole.read()]), headers=headers),
            http.post(ADD, files={"file": packed}, data={"max_bytes": "1000000"}),
            http.post(ADD, files={"file": ("a.csv", RUN), "samples": packed}),
        ):
            assert "serve --max-bytes" in refused(answer, 413, "LimitError")
        with pytest.raises(LimitError, match="20,000 bytes"):
            served.open().experiment("trial", create=True).add_run("a", large.decode().split())
        assert http.get("/api/experiments/trial/runs").json() == []


def test_messages_are_spelt_for_the_caller_and_warnings_stay_warnings(served, http, monkeypatch, cli, said):
    def refuse(*_, **__):
        notes.note("Read.")
        notes.warn("Odd.")
        raise UsageError(spelling.option("best", "high"))

    monkeypatch.setattr(OPERATIONS["experiments"], "function", refuse)
    plain = http.get("/api/experiments").json()
    assert (plain["message"], plain["warnings"]) == ("best=high", ["Warning: Odd."])
    from_r = http.post("/api/calls/experiments", headers={"Steadyrank-Interface": "r"})
    assert from_r.json()["message"] == 'best = "high"'
    with pytest.raises(UsageError, match='best="high"'):
        served.open().experiments()
    assert list(map(type, said)) == [str, notes.Caution]
    monkeypatch.setenv("STEADYRANK_TOKEN", served.token)
    assert "--best high" in cli("--db", served.url, "experiments", code=2).err
