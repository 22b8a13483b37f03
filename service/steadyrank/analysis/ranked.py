"""What a ranker gives back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.model.ranking import Ranking, Reordered


@dataclass(frozen=True, eq=False)
class Ranked:
    """One run's order of a matrix's rows. Names are put to it only for a run that is stored."""

    run: str
    features: NDArray[np.object_]
    """The names of all the matrix's rows."""
    rows: NDArray[np.int32]
    """The ranked rows, best first. The other rows are unranked."""
    tied: NDArray[np.bool_]
    """For each place, whether the draw among ties decided it."""
    ranked_by: str
    scores: NDArray[np.float64] | None = None
    """For each row of the matrix, the value that it was ranked by."""
    effects: NDArray[np.floating] | None = None
    """For each row of the matrix, a number with the sign of its effect."""
    read: Ranking | None = None
    """Where the ranker gave a table, the ranking that was read from it."""

    @classmethod
    def of(cls, ranking: Ranking, features: NDArray[np.object_]) -> Self:
        """Turn a ranking of some of the `features` into an order of rows."""
        named = pd.Index(list(ranking.features[: ranking.depth]), dtype=object)
        rows = pd.Index(features, dtype=object).get_indexer(named).astype(np.int32)
        return cls(ranking.name, features, rows, ranking.tied, ranking.ranked_by, read=ranking)

    def ranking(self) -> Ranking:
        rows = self.rows
        others = np.delete(np.arange(len(self.features)), rows)
        names = Reordered(self.features, np.concatenate([rows, others[np.argsort(self.features[others])]]))
        if self.read is not None:
            return replace(self.read, features=names)
        return Ranking(
            name=self.run,
            features=names,
            depth=len(rows),
            tied=self.tied,
            ranked_by=self.ranked_by,
            scores=None if self.scores is None else self.scores[rows],
            directions=None
            if self.effects is None
            else np.nan_to_num(np.sign(self.effects[rows])).astype(np.int8),
        )
