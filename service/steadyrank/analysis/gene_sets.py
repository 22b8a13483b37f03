"""Gene sets, ranked in one run by GSEA's normalised enrichment score (NES)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import SetupError
from steadyrank.inputs.rankings.ordering import rank_by
from steadyrank.measures.compiled import blocks
from steadyrank.model.ranking import Annotation, Ranking

# gseapy keeps a running sum as long as the list for each set that it is given.
_CELLS_A_CALL = 4_000_000


@dataclass(frozen=True)
class Settings:
    weight: float = 1.0
    min_size: int = 5
    max_size: int = 500
    permutations: int = 1000
    seed: int = 0


def enriched(ranking: Ranking, sets: Mapping[str, Sequence[str]], settings: Settings) -> Ranking:
    """The sets as a ranked list. One with too few or too many members among the ranked features is unranked.

    With a signed statistic, both ends of the list are of interest, and sets go by the size of their NES.
    With an order alone, the far end holds what matters least, so a negative NES goes last.
    """
    signed = signed_statistic(ranking)
    metric = -np.arange(ranking.depth, dtype=float) if signed is None else signed
    order = np.argsort(-metric, kind="stable")
    place = {ranking.features[each]: at for at, each in enumerate(order.tolist())}
    names = sorted(sets)
    members = [sorted({place[each] for each in sets[name] if each in place}) for name in names]
    nes = _scores(metric[order], members, 0 if signed is None else settings.weight, settings)
    if signed is None:
        result = rank_by(ranking.name, names, [-nes], "NES of the order, highest first", scores=nes)
    else:
        result = rank_by(
            ranking.name, names, [-np.abs(nes)], "NES, largest size first", scores=nes, effects=nes
        )
    trained = Annotation(samples=ranking.annotation.samples, outline=ranking.annotation.outline)
    return replace(result, source="enrich", meta=ranking.meta, annotation=trained)


def signed_statistic(ranking: Ranking) -> NDArray[np.float64] | None:
    """Each ranked feature's t or the like, if the run has one. An infinite one becomes the largest finite."""
    values = ranking.statistics
    if values is None and ranking.scores is not None and ranking.directions is not None:
        scores = ranking.scores
        # P-values of features that are all up have their effects' signs too, but grow down the list.
        smallest_first = np.all(scores > 0) and np.any(scores[1:] > scores[:-1])
        values = (
            scores if np.array_equal(np.sign(scores), ranking.directions) and not smallest_first else None
        )
    if values is None or not np.isfinite(values).any():
        return None
    largest = np.abs(values[np.isfinite(values)]).max()
    return np.nan_to_num(values, posinf=largest, neginf=-largest)


def _scores(
    metric: NDArray[np.float64], members: list[list[int]], weight: float, settings: Settings
) -> NDArray[np.float64]:
    """Each set's NES, from a descending metric and the places that its members hold."""
    try:
        import gseapy
    except ImportError as error:
        raise SetupError(
            "Gene sets are scored by gseapy 1.3 or later, which is not installed.\nInstall it. On an Intel "
            "Mac, pip needs a Rust compiler for that."
        ) from error

    # Tied values have no order for gseapy. A slope far below any real difference keeps the run's own.
    metric = metric - np.arange(len(metric)) * 4 * np.spacing(np.abs(metric).max(initial=1))
    # Numbers stand in for all names, since gseapy changes the case of names and splits some.
    ranked = pd.Series(metric, index=[f"F{place}" for place in range(len(metric))])
    largest = min(settings.max_size, len(metric) - 1)
    fitting = [number for number, places in enumerate(members) if settings.min_size <= len(places) <= largest]
    fitting.sort(key=lambda number: (len(members[number]), members[number]))
    # Sets with the same members are scored once, so that they tie.
    distinct = list(dict.fromkeys(tuple(members[number]) for number in fitting))
    found: dict[tuple[int, ...], float] = {}
    for some in blocks(len(distinct), _CELLS_A_CALL // max(len(metric), 1)):
        results = gseapy.prerank(
            ranked,
            {
                str(number): ranked.index[list(places)].tolist()
                for number, places in enumerate(distinct[some])
            },
            weight=weight,
            min_size=1,
            max_size=largest,
            permutation_num=settings.permutations,
            seed=settings.seed,
            ascending=None,
            method="multilevel",  # fgsea's algorithm, which shares the permutations among the sets.
            eps=1.0,  # Small p-values, which are not used, would take most of the time.
            threads=1,
            no_plot=True,
        ).results
        found |= {distinct[some][int(number)]: result["nes"] for number, result in results.items()}
    return np.array([found.get(tuple(places), np.nan) for places in members])
