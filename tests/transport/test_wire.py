"""The service trusts nothing in what a client sends."""

import copy
import io
import tracemalloc
from collections.abc import Iterable
from typing import get_args, get_origin

import msgspec
import numpy as np
import pandas as pd
import pytest

from steadyrank import InputError
from steadyrank.api.all_operations import every_operation
from steadyrank.manage.adding import store_runs
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.model.ranking import Annotation, Ranking
from steadyrank.model.sheet import Sheet
from steadyrank.notes import Caution
from steadyrank.transport import wire


@pytest.fixture
def http(served):
    with served.http() as client:
        yield client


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


@pytest.mark.parametrize(
    "outcome",
    [
        Classes("fusion", ["NEG", "BCR/ABL"], ["NEG", "BCR/ABL"]),
        Number("age", np.array([19.0, 53.5])),
        Survival("days", np.array([3.0, 9.0]), np.array([True, False])),
    ],
)
@pytest.mark.slow
def test_a_data_set_arrives_as_it_left(outcome):
    values, sheet = np.asfortranarray([[1.0, np.nan], [3.0, 4.0]]), Sheet.of({"dose": [1.5, None]})
    sent = LabelledMatrix(["a", "b"], ["s", "t"], values, outcome, sheet, labels={"a": "ABL1"})
    assert sent.measured is values  # What it has cached does not travel.
    assert repr(wire._decoded(wire._encoded(sent), LabelledMatrix)) == repr(sent)


def test_a_value_that_refuses_itself_does_so_in_its_own_words():
    sent = LabelledMatrix(["a"], ["s"], np.ones((1, 1)), Survival("days", np.ones(1), np.ones(1, bool)))
    sent.outcome.time[0] = -1
    with pytest.raises(InputError, match=r'^The time "days" cannot be negative'):
        wire._decoded(wire._encoded(sent), LabelledMatrix)


def test_msgspec_takes_the_types_of_every_operation_that_is_served():
    served = [each for each in every_operation().values() if each.is_served and not each.on_client]
    hints = [hint for each in served for hint in (each.result, *wire._values(each).values())]
    assert all(wire._decoder(get_args(hint)[0] if get_origin(hint) is Iterable else hint) for hint in hints)


def test_notes_keep_their_level():
    answer = wire.pack_answer(pd.DataFrame({"k": [1]}), ["read", Caution("odd")])
    _, said = wire.unpack_answer(store_runs, answer)
    assert [(each, type(each)) for each in said] == [("read", str), ("odd", Caution)]


def test_a_request_cut_short_anywhere_stores_nothing(http):
    whole = request_for(ranking("a"), ranking("b"))
    after_one = len(request_for(ranking("a"))) - 8
    for end in (0, 5, after_one - 1, after_one, after_one + 1, len(whole) - 1):
        assert "cut short" in http.post("/api/operations/store_runs", content=whole[:end]).json()["message"]
    assert http.get("/api/experiments").json() == []


@pytest.mark.parametrize(
    "junk",
    [None, True, -1, 2**63, float("nan"), "", "\0", "|O8", b"\xff\x07", [], [[1]], {}, {1: 2}],
    ids=repr,
)
@pytest.mark.slow
def test_junk_in_any_place_is_refused_or_leaves_a_sound_store(served, http, junk):
    messages = list(map(msgspec.msgpack.decode, wire._frames(io.BytesIO(request_for(ranking())))))
    statuses = set()
    for number, (*path, last) in enumerate(list(places(messages))[1:]):
        changed = holder = copy.deepcopy(messages)
        changed[0]["experiment"] = f"trial-{number}"
        for key in path:
            holder = holder[key]
        holder[last] = junk
        body = io.BytesIO()
        for frame in (*map(msgspec.msgpack.encode, changed), b""):
            wire._write_frame(body, frame)
        statuses.add(http.post("/api/operations/store_runs", content=body.getvalue()).status_code)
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
