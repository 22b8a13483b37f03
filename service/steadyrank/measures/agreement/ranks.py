"""Agreement that heeds the order within lists of different lengths, in time linear in the runs."""

import numpy as np

from steadyrank.measures.agreement.place_sums import (
    Floats,
    Jackknife,
    by_length,
    over_shared,
    per_feature,
    per_run,
)
from steadyrank.measures.canberra.expected import expected_distance
from steadyrank.measures.canberra.separable import phi_up_to
from steadyrank.measures.lists import Lists

PERSISTENCE = 0.9
_FELT_DEPTH = 400  # All deeper places together weigh 0.9⁴⁰⁰, under 1e-18.


def rank_biased_overlap(lists: Lists) -> Jackknife:
    """The mean extrapolated rank-biased overlap (Webber, Moffat and Zobel 2010) of the non-empty lists.

    With A_d the shared share of two top-d lists, it is A_k·ρ^k + (1 − ρ)·Σ_{d≤k} A_d·ρ^(d−1). Past its end,
    the shorter list is taken to go on agreeing as it did so far. So a shared feature whose worse place is
    m adds reach[l] − missed[m], where l is the shorter length if that is at least m, and else the longer.
    """
    lists = lists.select(lists.depths > 0).top(_FELT_DEPTH)
    if len(lists) < 2:
        return Jackknife(np.nan, np.empty(0), 0)
    if _identical(lists):
        return _over_all_pairs(np.full(len(lists), len(lists) - 1.0))
    d = np.arange(1.0, lists.depths.max() + 1)
    so_far = np.append(0, np.cumsum((1 - PERSISTENCE) * PERSISTENCE ** (d - 1) / d))
    reach = so_far + np.append(0, PERSISTENCE**d / d)
    missed = np.append(0, so_far[:-1])

    sums = -over_shared(lists, np.ones((len(missed), 1)), missed[:, None])
    for length, members in by_length(lists, "Rank-biased overlap, by list length"):
        short, is_longer = lists.select(members), lists.depths > length
        selected = per_feature(short)
        sums[members] += reach[length] * (per_run(short, selected) - length)
        # Every place of a longer list weighs `own`, and those within the shorter one's length `more` too.
        longer = lists.select(is_longer)
        head, own = longer.top(length), reach[longer.depths]
        more = reach[length] - own
        sums[is_longer] += own * per_run(longer, selected) + more * per_run(head, selected)
        sums[members] += per_run(short, per_feature(longer, by_run=own) + per_feature(head, by_run=more))
    return _over_all_pairs(sums)


def partial_canberra(lists: Lists, p: int) -> dict[str, Jackknife]:
    """The mean Canberra distances of partial lists (Jurman et al. 2012), over that of random full lists.

    A feature in both lists adds c(x, y) = |x − y| / (x + y). One that a list of length l lacks is averaged
    over the places l + 1…p there. "canberra_core" leaves out the features that both lists lack.
    """
    if p == 1:
        return dict.fromkeys(("canberra_complete", "canberra_core"), Jackknife(np.nan, np.empty(0), 0))
    core, neither = _in_both(lists), np.zeros(len(lists))
    depths = lists.depths
    harmonic = np.append(0, np.cumsum(1 / np.arange(1.0, 2 * p + 1)))
    for length, members in by_length(lists, "Canberra distances, by list length"):
        if length == p:
            continue
        absent = _to_places_past(length, harmonic)
        selected = per_feature(lists.select(members))
        # The features that a run has and the members lack, added first to that run and then to the members.
        core += per_run(lists, members.sum() - selected, absent)
        by_feature = per_feature(lists, absent)
        core[members] += by_feature.sum() - per_run(lists.select(members), by_feature)

        shared = per_run(lists, selected) - length * members
        in_neither = (members.sum() - members) * (p - depths - length) + shared
        past = np.append(np.cumsum(absent[:0:-1])[::-1], 0)
        neither += in_neither * past[depths] / np.maximum(p - depths, 1)
    if _identical(lists):
        core[:] = 0
    random = expected_distance(p, [p])[0]
    return {
        "canberra_complete": _over_all_pairs((core + neither) / random),
        "canberra_core": _over_all_pairs(core / random),
    }


def _in_both(lists: Lists) -> Floats:
    """Each run's Σ c(x, y) over shared features. For x ≤ y, c(x, y) = 1 − 2x·φ(x)·φ(y)."""
    phi = phi_up_to(max(int(lists.depths.max()), 1))
    places = np.arange(len(phi))[:, None]
    return per_run(lists, per_feature(lists)) - lists.depths - over_shared(lists, 2 * places * phi, phi)


def _to_places_past(length: int, harmonic: Floats) -> Floats:
    """For x from 0 to p, the mean of c(x, y) over y = length + 1…p, from the harmonic numbers up to 2p."""
    p = len(harmonic) // 2
    x = np.arange(p + 1)
    turn = np.maximum(x, length)  # (y − x)/(x + y) = 1 − 2x/(x + y) changes its sign here.
    above = p - turn - 2 * x * (harmonic[x + p] - harmonic[x + turn])
    below = turn - length - 2 * x * (harmonic[x + turn] - harmonic[x + length])
    return (above - below) / (p - length)


def _identical(lists: Lists) -> bool:
    """Whether the result must be exact, where the sums would leave a residue of rounding."""
    return all(np.array_equal(lists[0], lists[run]) for run in range(1, len(lists)))


def _over_all_pairs(sums: Floats) -> Jackknife:
    return Jackknife.of_pairs(sums, np.full(len(sums), len(sums) - 1.0))
