"""Agreement from the number of runs n_j that select each feature, as Bommert and Lang's stabm defines it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from steadyrank.measures.agreement.place_sums import Floats, Jackknife, per_feature, per_run
from steadyrank.measures.lists import Lists


@dataclass(frozen=True, eq=False)
class _Counts:
    """Sums over the features. Entry 0 is for all runs, and entry b + 1 for all but run b."""

    runs: Floats
    q: Floats
    """Σ n_j"""
    union: Floats
    """The features with n_j > 0"""
    together: Floats
    """Σ n_j(n_j − 1)"""
    entropy: Floats
    """Σ n_j·log₂ n_j"""


def _nogueira(n: _Counts, p: int) -> Floats:
    variance = (n.q * (n.runs - 1) - n.together) / (n.runs * (n.runs - 1))
    return 1 - variance / (n.q / n.runs * (1 - n.q / (n.runs * p)))


def _somol(n: _Counts, p: int) -> Floats:
    """Σ n_j(n_j − 1), between the least and the most that q selections allow."""
    even, rest = np.divmod(n.q, p)
    least = p * even * (even - 1) + 2 * even * rest
    full, rest = np.divmod(n.q, n.runs)
    most = full * n.runs * (n.runs - 1) + rest * (rest - 1)
    return (n.together - least) / (most - least)


FORMULAS: dict[str, Callable[[_Counts, int], Floats]] = {
    "nogueira": _nogueira,
    "davis": lambda n, p: n.q / (n.runs * n.union),
    "novovicova": lambda n, p: n.entropy / (n.q * np.log2(n.runs)),
    "somol": _somol,
}


def count_measures(lists: Lists, p: int, names: Collection[str]) -> dict[str, Jackknife]:
    """The named `FORMULAS`. Leaving a run out lowers n_j by one for its features alone."""
    selected = per_feature(lists)

    def summed(term: Callable[[Floats], Floats]) -> Floats:
        lost = per_run(lists, term(selected) - term(selected - 1))
        return term(selected).sum() - np.append(0, lost)

    runs = len(lists)
    counts = _Counts(
        runs=np.append(runs, np.full(runs, runs - 1.0)),
        q=summed(lambda n: n),
        union=summed(lambda n: np.minimum(n, 1)),
        together=summed(lambda n: n * (n - 1)),
        entropy=summed(lambda n: n * np.log2(np.maximum(n, 1))),
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        values = {name: FORMULAS[name](counts, p) for name in names}
    return {name: Jackknife(each[0], each[1:], runs * (runs - 1) // 2) for name, each in values.items()}
