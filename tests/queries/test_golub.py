"""The packaged example against mlpy."""

import json

import pytest

from steadyrank import example
from tests.support import DATA

MLPY = json.loads((DATA / "golub-limma.json").read_text())


@pytest.mark.slow
def test_stability_and_consensus_are_mlpys(project):
    golub = example.load(project)
    ks = [row["k"] for row in MLPY["stability"]]
    for table in (golub.stability(k=ks), golub.stability(), golub.stability(k="all")):
        rows = table.set_index("k")
        for right in MLPY["stability"]:
            found = rows.loc[right["k"]]
            assert found["canberra_norm"] == pytest.approx(right["canberra_norm"], abs=1e-5)
            assert (found["union"], found["intersection"]) == (right["union"], right["intersection"])

    first = golub.consensus(k=50).head(10)[["feature", "extraction", "position"]]
    assert first.to_dict("records") == MLPY["consensus_k50_first_10"]
    assert project.db_check()["ok"].all()
