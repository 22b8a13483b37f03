"""The q-values and stability selection's bounds: their definitions, a peer, and error rates by simulation."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadyrank.measures.selection import bounds
from steadyrank.measures.selection.false_discoveries import discoveries
from steadyrank.model.pairing import disjoint_pairs
from tests.support import selection

REFERENCE = json.loads((Path(__file__).parents[1] / "data" / "selection.json").read_text())


def test_the_worked_example():
    right = REFERENCE["permutation_q"]
    means = np.array(right["rank_sums"]) / 4
    found = discoveries(means[0], means[1:])
    assert found.expected_false == pytest.approx(right["expected_false"])
    assert found.ungated == pytest.approx(right["q_before_gate"])
    assert found.p_global == right["p_global"]
    assert found.q_values == pytest.approx(right["q"])


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 9), st.integers(1, 40), st.integers(0, 9))
def test_q_values_are_their_definition_whatever_ties(seed, features, shuffles, spread, signal):
    scores = np.random.default_rng(seed).integers(0, spread, (shuffles + 1, features))
    scores[0, : features // 2] -= signal
    found = discoveries(scores[0] / 3, scores[1:] / 3)
    right = selection.q_values([[Fraction(int(each), 3) for each in row] for row in scores])
    assert found.q_values.tolist() == [float(each) for each in right]


def _bound(p, q, cutoff, pairs, assumption):
    if assumption == "none":
        return bounds.plain(p, q, cutoff)
    return {"unimodal": bounds.unimodal, "r-concave": bounds.r_concave}[assumption](p, q, cutoff, pairs)


@pytest.mark.parametrize("case", REFERENCE["stabs"]["pfer"])
def test_bounds_equal_those_of_stabs(case):
    found = _bound(case["p"], case["q"], case["cutoff"], case["B"], case["assumption"])
    assert found == pytest.approx(case["PFER"], rel=0.015 if case["assumption"] == "r-concave" else 1e-9)


@pytest.mark.parametrize("case", REFERENCE["stabs"]["largest_q"])
def test_the_longest_lists_within_a_bound_are_those_of_stabs(case):
    at, past = (
        _bound(case["p"], case["q"] + more, case["cutoff"], case["B"], case["assumption"]) for more in (0, 1)
    )
    assert at <= case["PFER"] * 1.015
    assert past > case["PFER"]


def test_pairs_are_found_in_any_order():
    sets = [frozenset(each) for each in ("ab", "ac", "cd", "bd")]
    assert [len(disjoint_pairs(sets[:count], frozenset.isdisjoint)) for count in (4, 3, 2)] == [
        2,
        1,
        0,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("true", [0, 20])
def test_error_rates_and_power_on_golub_genes(true):
    rng = np.random.default_rng(true)
    rows = []
    for _ in range(300):
        values, labels, shifted = selection.golub_cohort(rng, true)
        for by, scores in selection.labellings(rng, values, labels).items():
            chosen = discoveries(scores[0], scores[1:]).q_values <= 0.1
            found = chosen[shifted].sum()
            rows.append((by, (chosen.sum() - found) / max(chosen.sum(), 1), found / 20))
    rates = pd.DataFrame(rows, columns=["by", "fdr", "power"]).groupby("by").mean()
    if true:
        assert rates["fdr"]["rank"] <= 0.10
        assert rates["power"]["rank"] >= 0.45
        assert rates["fdr"]["statistic"] <= 0.125
        assert rates["power"]["statistic"] >= 0.66
    else:
        assert rates["fdr"].max() <= 0.14  # With no signal, that is the share that select anything.
