"""Algorithm C: each run's sum S_b of top-k Canberra distances to all others, in time linear in the runs.

The distance is a sum over features, so each feature is taken alone, with its places in all the runs sorted.
For x ≤ y, c(x, y) = 1 − 2x/(x + y). Where y lies in a narrow band around m,

    x/(x + y) = Σ_n  x·t^(n+1) · (m − y)^n,    with t = 1/(x + m)

and a few terms suffice. Each term is a product of a part in x and a part in y, so the distances between a
band's places and all better ones follow from the sums of those parts, and no pair is visited.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.measures.compiled import cores, kernel, on_all_cores
from steadyrank.measures.coverage import rank_ranges, unanimous
from steadyrank.measures.lists import TILE, Lists

# A band ends at 4/3 of its start, so each term is under 1/7 of the last, and twelve give c to 5e-12.
_BAND = 4 / 3
_TERMS = 12
_BLOCK = 16  # So few places are quicker pair by pair.
_FEW = 4
_PLACES_A_TASK = 1 << 24
_WORTH_SHARING = 1 << 18
_MOST_TASKS = 8  # Each reads all the lists to find its features' places.


def run_sums(lists: Lists, ks: ArrayLike) -> NDArray[np.float64]:
    """A row for each run and a column for each of the ascending ks. A run shorter than k gets 0.

    >>> run_sums(Lists.of([[0, 1], [1, 0], [1]], 2), [1, 2]).round(3)
    array([[1.333, 0.667],
           [0.667, 0.667],
           [0.667, 0.   ]])
    """
    steps = np.asarray(ks, dtype=np.int64)
    reach = lists.depths[:, None] >= steps
    runs = reach.sum(axis=0)
    sums = np.zeros(reach.shape)
    for count in np.unique(runs[runs > 1]):
        columns = np.flatnonzero(runs == count)
        rows = reach[:, columns[0]]
        for part in lists.select(rows).parts():
            sums[np.ix_(rows, columns)] += _of_whole_lists(part, steps[columns]).T
    return np.where(unanimous(lists.parts()[-1], steps), 0.0, np.maximum(sums, 0.0))


def _of_whole_lists(lists: Lists, ks: NDArray[np.int64]) -> NDArray[np.float64]:
    """For runs that all reach the last k. The features are shared out, with about as many places each."""
    first = np.append(0, np.cumsum(rank_ranges(lists.top(ks[-1])).runs, dtype=np.int64))
    tasks = min(max(cores(), first[-1] // _PLACES_A_TASK), _MOST_TASKS, 1 + first[-1] // _WORTH_SHARING)
    bounds = np.searchsorted(first, np.linspace(0, first[-1], tasks + 1))

    def some(task: int) -> NDArray[np.float64]:
        own = first[bounds[task] : bounds[task + 1] + 1] - first[bounds[task]]
        places = _sorted_places(lists.flat, lists.starts, int(ks[-1]), bounds[task], own)
        weights = np.ones(len(own)) if lists.weights is None else lists.weights[bounds[task] :]
        return _summed(places, own, ks, len(lists), weights)

    workspace = int(8 * first[-1] // tasks)
    return np.sum(on_all_cores(some, range(tasks), "Summing distances", workspace), axis=0)


@kernel
def _sorted_places(
    flat: NDArray[np.int32], starts: NDArray[np.int64], top: int, lowest: int, first: NDArray[np.int64]
) -> NDArray[np.uint32]:
    """Rows of place and run. Those of feature ``lowest + j`` start at ``first[j]``, best first."""
    runs, features = len(starts), np.uint32(len(first) - 1)
    places, free = np.empty((first[-1], 2), np.uint32), first.astype(np.uint64)
    found, counts = np.empty((TILE, runs + 1, 2), np.uint32), np.zeros(TILE, np.uint32)
    for start in range(0, top, TILE):
        width = min(TILE, top - start)
        for run in range(runs):
            order = flat[starts[run] + start : starts[run] + start + width]
            for at in range(width):
                # Another task's feature is written too, and then overwritten: a branch would cost more.
                feature = np.uint32(order[at] - lowest)
                found[at, counts[at], 0], found[at, counts[at], 1] = feature, run
                counts[at] += feature < features
        for at in range(width):
            for each in range(counts[at]):
                row = free[found[at, each, 0]]
                places[row, 0], places[row, 1] = start + at + 1, found[at, each, 1]
                free[found[at, each, 0]] = row + np.uint64(1)
            counts[at] = 0
    return places


@kernel
def _summed(
    places: NDArray[np.uint32],
    first: NDArray[np.int64],
    ks: NDArray[np.int64],
    runs: int,
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    """These features' part of S_b, with a row for each k."""
    sums, in_every_run = np.zeros((len(ks), runs)), np.zeros((len(ks), 1))
    x, inside, term = np.empty(runs), np.empty(runs), np.empty(runs)
    t, xt, offset, ones = np.empty(runs), np.empty(runs), np.empty(runs), np.ones(runs)
    moments = np.empty(_TERMS)

    def gather(low: int, high: int, factors: NDArray[np.float64], bases: NDArray[np.float64]) -> None:
        """Add factor·base^n of these places to each moment n."""
        base, power = bases[low:high], term[low:high]
        factor = factors[low:high]
        for n in range(0, _TERMS, 4):
            first = second = third = fourth = 0.0
            for i in range(len(base)):
                one, square = factor[i], base[i] * base[i]
                first += one
                second += one * base[i]
                third += one * square
                fourth += one * square * base[i]
                power[i] = one * square * square
            moments[n] += first
            moments[n + 1] += second
            moments[n + 2] += third
            moments[n + 3] += fourth
            factor = power

    def spread(
        low: int, high: int, factors: NDArray[np.float64], bases: NDArray[np.float64], others: int
    ) -> None:
        """Give these places their distances to the `others` that were gathered."""
        factor, base, total = factors[low:high], bases[low:high], inside[low:high]
        for i in range(len(base)):
            series = 0.0
            for n in range(_TERMS - 1, -1, -1):
                series = series * base[i] + moments[n]
            total[i] += others - 2 * factor[i] * series

    def pair_by_pair(low: int, start: int, high: int) -> None:
        """Between each place from `start` and the better ones from `low`."""
        for worse in range(start, high):
            better, total, own, y = x[low:worse], inside[low:worse], 0.0, x[worse]
            for i in range(len(better)):
                distance = (y - better[i]) / (y + better[i])
                total[i] += distance
                own += distance
            inside[worse] += own

    def take_in(start: int, stop: int) -> None:
        """Between the places of one band, and between those and all better ones."""
        middle = (x[start] + x[stop - 1]) / 2
        for i in range(stop):
            t[i] = 1 / (x[i] + middle)
            xt[i], offset[i] = x[i] * t[i], middle - x[i]
        moments[:] = 0.0
        gather(0, start, xt, t)
        for low in range(start, stop, _BLOCK):
            high = min(low + _BLOCK, stop)
            spread(low, high, ones, offset, low)
            pair_by_pair(low, low, high)
            if high < stop:
                gather(low, high, xt, t)
        moments[:] = 0.0
        for low in range(start + (stop - start - 1) // _BLOCK * _BLOCK, start - 1, -_BLOCK):
            high = min(low + _BLOCK, stop)
            if high < stop:
                spread(low, high, xt, t, stop - high)
            gather(low, high, ones, offset)
        spread(0, start, xt, t, stop - start)

    for feature in range(len(first) - 1):
        own = places[first[feature] : first[feature + 1]]
        weight = weights[feature]
        if not len(own) or weight == 0:
            continue
        for i in range(len(own)):
            x[i], inside[i] = own[i, 0], 0.0
        taken = 0
        for step in range(np.searchsorted(ks, own[0, 0]), len(ks)):
            while taken < len(own) and x[taken] <= ks[step]:
                start, end = taken, min(x[taken] * _BAND, ks[step])
                while taken < len(own) and x[taken] <= end:
                    taken += 1
                if taken - start <= _FEW:
                    pair_by_pair(0, start, taken)
                else:
                    take_in(start, taken)

            # The runs that lack the feature in their top k have it at L = k + 1.
            limit, to_limit, row = ks[step] + 1.0, 0.0, sums[step]
            for i in range(taken):
                distance = (limit - x[i]) / (limit + x[i])
                term[i] = inside[i] + (runs - taken) * distance
                to_limit += distance
            in_every_run[step, 0] += weight * to_limit
            for i in range(taken):
                row[own[i, 1]] += weight * (term[i] - to_limit)
    return sums + in_every_run
