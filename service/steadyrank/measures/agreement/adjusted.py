"""Agreement that lets a feature stand in for a similar one: seven measures, as stabm defines them."""

import itertools
import math
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.measures.agreement.pair_scores import CORRECTED, SCORES, pair_scores
from steadyrank.measures.agreement.place_sums import Floats, Jackknife, per_feature, per_run
from steadyrank.measures.agreement.similarity import Similarity
from steadyrank.measures.compiled import blocks
from steadyrank.measures.lists import Lists

LONGEST_LIST = 2_000
_CELLS_AT_ONCE = 1 << 23
_MOST_ENUMERATED = 1_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 200, 10_000
_DRAWING_STEPS = 2e8
"""Between those numbers, drawing stops after this much work, which takes a few seconds."""


def adjusted_measures(lists: Lists, similarity: Similarity, names: Collection[str]) -> dict[str, Jackknife]:
    """The lists number the features as `similarity` does, and those features are the universe."""
    found = _pair_means(lists, similarity, names) if set(names).intersection(SCORES) else {}
    if "sechidis" in names:
        found["sechidis"] = _sechidis(lists, similarity)
    return {name: found[name] for name in names}


def _pair_means(lists: Lists, similarity: Similarity, names: Collection[str]) -> dict[str, Jackknife]:
    sizes, size_of = np.unique(lists.depths, return_inverse=True)
    chance = np.zeros((len(sizes), len(sizes), len(SCORES)))
    if set(names).intersection(CORRECTED):
        chance[..., 1:] = expected_scores(similarity, sizes)[..., 1:]
    a, b = sizes[:, None], sizes
    greatest = np.stack([np.ones_like(a + b), (a + b) / 2, *[np.sqrt(a * b)] * 4], axis=2)
    room = np.where(greatest - chance > 1e-9, greatest - chance, np.nan)

    sums, partners = np.zeros((2, len(lists), len(SCORES)))
    for run in notes.progress(range(len(lists) - 1), "Matching similar features", len(lists) - 1):
        later = slice(run + 1, None)
        scores = _scores_against(lists[run], lists.select(later), similarity)
        values = (scores - chance[size_of[run], size_of[later]]) / room[size_of[run], size_of[later]]
        for total, each in ((sums, np.nan_to_num(values)), (partners, ~np.isnan(values))):
            total[later] += each
            total[run] += each.sum(axis=0)
    return {name: Jackknife.of_pairs(sums[:, at], partners[:, at]) for at, name in enumerate(SCORES)}


def _scores_against(own: NDArray[np.int32], others: Lists, similarity: Similarity) -> Floats:
    whole = np.array([[len(own), others.depths.max()]])
    parts = []
    for some, across in _batches(others, _CELLS_AT_ONCE // max(len(own), 1)):
        parts.append(pair_scores(own, some, similarity.between(own, across), across, whole)[:, 0])
    return np.concatenate(parts)


def _batches(lists: Lists, most: int) -> Iterator[tuple[Lists, NDArray[np.intp]]]:
    """The lists in groups that name at most so many features, each with those features."""
    named = np.flatnonzero(per_feature(lists))
    if len(named) <= most:
        yield lists, named
        return
    for runs in blocks(len(lists), max(most // int(lists.depths.max()), 1)):
        yield lists.select(runs), np.flatnonzero(per_feature(lists.select(runs)))


def expected_scores(similarity: Similarity, sizes: NDArray[np.int64]) -> Floats:
    """The mean `SCORES` of two random lists, for each two of the ascending sizes."""
    p = similarity.features
    cuts = np.column_stack(np.triu_indices(len(sizes)))
    if sum(math.comb(p, size) for size in sizes.tolist()) ** 2 <= _MOST_ENUMERATED:
        means = np.array([_enumerated(similarity, *each) for each in sizes[cuts].tolist()])
    else:
        means = _drawn(similarity, sizes[cuts])
    expected = np.empty((len(sizes), len(sizes), len(SCORES)))
    expected[cuts[:, 0], cuts[:, 1]] = expected[cuts[:, 1], cuts[:, 0]] = means
    return expected


def _enumerated(similarity: Similarity, a: int, b: int) -> Floats:
    p = similarity.features
    ones, others = (Lists.of(list(itertools.combinations(range(p), size)), p) for size in (a, b))
    return np.mean([_scores_against(ones[at], others, similarity) for at in range(len(ones))], axis=(0, 1))


def _drawn(similarity: Similarity, cuts: NDArray[np.int64]) -> Floats:
    """The heads of two random lists are random lists too, so one draw serves every two sizes.

    The mean number of shared features is known, so only what similar ones add to it is left to chance.
    """
    p, longest = similarity.features, int(cuts.max())
    generator = np.random.default_rng(0)
    total, draws, work = np.zeros((len(cuts), len(SCORES))), 0, 0.0
    while draws < _FEWEST_DRAWS or (draws < _MOST_DRAWS and work < _DRAWING_STEPS):
        one, other = (generator.choice(p, longest, replace=False).astype(np.int32) for _ in range(2))
        block = similarity.between(one, other)
        total += pair_scores(one, Lists.of(other[None], p), block, other, cuts, with_shared=False)[0]
        draws, work = draws + 1, work + block.size + len(cuts) * (np.count_nonzero(block) + 20)
    return total / draws + (cuts.prod(axis=1) / p)[:, None]


def _sechidis(lists: Lists, similarity: Similarity) -> Jackknife:
    """Entry 0 of each array is for all runs, and entry b + 1 for all but run b.

    With z_b a run's 0/1 selections, tr(S·V) follows from each z_b·S·z_b and each z_b·S·Σz.
    """
    p, counts = similarity.features, per_feature(lists)
    named, pulled = np.flatnonzero(counts), counts.copy()
    for some in blocks(len(named), _CELLS_AT_ONCE // max(len(named), 1)):
        pulled[named[some]] += similarity.between(named[some], named) @ counts[named]
    with_all = per_run(lists, pulled)
    own = lists.depths + np.array(
        [similarity.between(lists[at], lists[at]).sum() for at in range(len(lists))]
    )

    def summed(by_run: NDArray[np.number]) -> Floats:
        return float(by_run.sum()) - np.append(0.0, by_run)

    runs = summed(np.ones(len(lists)))
    together = with_all.sum() - np.append(0, 2 * with_all - own)
    length, squared = summed(lists.depths) / runs, summed(lists.depths**2) / runs
    with np.errstate(invalid="ignore", divide="ignore"):
        apart = (squared - length) / (p * p - p) - (length / p) ** 2
        by_chance = length * (1 - length / p) + similarity.total * apart
        by_chance[np.abs(by_chance) < 1e-9] = np.nan
        values = 1 - (summed(own) - together / runs) / (runs - 1) / by_chance
    return Jackknife(values[0], values[1:], len(lists) * (len(lists) - 1) // 2)
