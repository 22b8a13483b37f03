"""The service trusts nothing in what a client sends."""

import copy
import io
import tracemalloc

import msgpack
import numpy as np
import pytest

from steadyrank.manage.adding import store_runs
from steadyrank.model.ranking import Annotation, Ranking
from steadyrank.transport import wire


def ranking(name="a", features=("x", "y", "z")):
    return Ranking(
        name=name,
        features=list(features),
        depth=2,
        tied=np.zeros(2, np.bool_),
        ranked_by="t",
        scores=np.array([2.0, 1.0]),
        directions=np.array([1, -1], np.int8),
        meta={"fold": "1"},
        annotation=Annotation(samples=("s1",), errors={1: 0.5}, tested=("s2",), missed={1: ("s2",)}),
    )


def request_for(*rankings):
    body = io.BytesIO()
    wire.write_request(store_runs, store_runs.bind("trial", rankings), body)
    return body.getvalue()


def places(value, path=()):
    yield path
    for key, each in (
        value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    ):
        yield from places(each, (*path, key))


def test_a_ranking_arrives_as_it_left():
    (arrived,) = wire.read_request(store_runs, io.BytesIO(request_for(ranking())))["rankings"]
    assert repr(arrived) == repr(ranking())


def test_a_request_cut_short_anywhere_stores_nothing(http):
    whole = request_for(ranking("a"), ranking("b"))
    after_one = len(request_for(ranking("a"))) - 1
    for end in (0, 5, after_one - 1, after_one, after_one + 1, len(whole) - 1):
        assert "cut short" in http.post("/api/operations/add", content=whole[:end]).json()["message"]
    assert http.get("/api/experiments").json() == []


@pytest.mark.parametrize(
    "junk",
    [None, True, -1, 2**63, float("nan"), "", "\0", "|O8", b"\xff\x07", [], [[1]], {}, {1: 2}],
    ids=repr,
)
def test_junk_in_any_place_is_refused_or_leaves_a_sound_store(served, http, junk):
    messages = list(msgpack.Unpacker(io.BytesIO(request_for(ranking())), strict_map_key=False))
    statuses = set()
    for number, (*path, last) in enumerate(list(places(messages))[1:]):
        changed = holder = copy.deepcopy(messages)
        changed[0]["experiment"] = f"trial-{number}"
        for key in path:
            holder = holder[key]
        holder[last] = junk
        statuses.add(
            http.post("/api/operations/add", content=b"".join(map(msgpack.packb, changed))).status_code
        )
    assert statuses - {200, 400} == {422}
    project = served.open()
    assert project.db_check()["ok"].all()
    for name in project.experiments()["experiment"]:
        assert set(project.experiment(name).ranks()["direction"].dropna()) <= {-1, 1}


def test_runs_are_sent_and_read_one_at_a_time(tmp_path):
    features = [f"feature-{number}" for number in range(2000)]
    tracemalloc.start()
    with (tmp_path / "body").open("w+b") as body:
        wire.write_request(
            store_runs, store_runs.bind("trial", (ranking(str(n), features) for n in range(600))), body
        )
        size = body.tell()
        assert sum(1 for _ in wire.read_request(store_runs, body)["rankings"]) == 600
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 2
