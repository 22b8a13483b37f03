import numpy as np
import pytest

from steadyrank.analysis.gene_sets import Settings, enriched, signed_statistic
from steadyrank.inputs.rankings.ordering import rank_by

GENES = [f"Gene,{number}" for number in range(300)]
T = np.sort(np.random.default_rng(0).normal(size=300))[::-1]
SETS = {
    "up": GENES[:40:2],
    "down": GENES[-20:],
    "middle": GENES[140:160],
    "spread": GENES[::15],
    "few": GENES[:2],
    "foreign": [f"other{number}" for number in range(20)],
}


def signed(t=T):
    return rank_by("run", GENES, [-np.abs(t)], "t", scores=t, effects=t)


def scores(ranking):
    return dict(zip(ranking.features, ranking.scores, strict=False))


def enrichment_scores(members, weight):
    """The running sum's largest excursion (Subramanian et al. 2005), for each row of a mask over T."""
    hits = members * np.abs(T) ** weight
    walks = np.cumsum(hits / hits.sum(1, keepdims=True) - ~members / (~members).sum(1, keepdims=True), axis=1)
    return np.where(walks.max(1) > -walks.min(1), walks.max(1), walks.min(1))


@pytest.mark.parametrize("weight", [0, 1])
def test_scores_follow_the_definition_within_permutation_error(weight):
    found = scores(enriched(signed(), SETS, Settings(weight=weight, permutations=10_000)))
    random_sets = np.random.default_rng(0).permuted(np.tile(np.arange(300) < 20, (10_000, 1)), axis=1)
    null = enrichment_scores(random_sets, weight)
    for name in ("up", "down"):
        (score,) = enrichment_scores(np.isin(GENES, SETS[name])[None], weight)
        assert found[name] == pytest.approx(score / np.abs(null[null * score > 0]).mean(), rel=0.02)


def test_a_signed_run_ranks_sets_by_size_and_leaves_unfit_ones_unranked():
    ranking = enriched(signed(), SETS, Settings())
    assert ranking.features[:2] == ["down", "up"]
    assert ranking.directions[:2].tolist() == [-1, 1]
    assert ranking.features[ranking.depth :] == ["few", "foreign"]


def test_with_an_order_alone_a_set_of_the_least_important_goes_last():
    ranking = enriched(rank_by("run", GENES, [-T], "list order"), SETS, Settings())
    assert (ranking.features[0], ranking.features[ranking.depth - 1]) == ("up", "down")
    assert scores(ranking) == pytest.approx(scores(enriched(signed(), SETS, Settings(weight=0))))


def test_the_order_of_the_sets_plays_no_part_and_equal_sets_tie():
    sets = SETS | {"again": SETS["down"]}
    one, other = (enriched(signed(), dict(order(sets.items())), Settings()) for order in (list, reversed))
    assert (one.features, scores(one)) == (other.features, scores(other))
    assert one.tied[:3].tolist() == [True, True, False]


def test_tied_and_infinite_statistics_pass_quietly(capfd):
    ranking = enriched(signed(np.r_[np.inf, T[1:].round()]), SETS, Settings())
    assert set(ranking.features[:2]) == {"down", "up"}
    assert capfd.readouterr().err == ""


def test_a_p_value_is_no_signed_statistic():
    p = np.linspace(0.001, 1, 300)
    assert signed_statistic(rank_by("run", GENES, [p], "p", scores=p, effects=T)) is None
    assert (
        signed_statistic(rank_by("run", GENES, [p], "p", scores=p, effects=T, statistics=T)).tolist()
        == T.tolist()
    )


def test_p_values_of_features_that_are_all_up_keep_their_order():
    p = np.linspace(0.001, 1, 300)
    ranking = enriched(rank_by("run", GENES, [p], "p", scores=p, effects=np.ones(300)), SETS, Settings())
    assert (ranking.features[0], ranking.features[ranking.depth - 1]) == ("up", "down")


def test_an_empty_run_ranks_no_set():
    assert enriched(rank_by("run", GENES, [np.full(300, np.nan)], "none"), SETS, Settings()).depth == 0
