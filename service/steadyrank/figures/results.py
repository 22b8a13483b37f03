"""The result tables of an experiment that plots, findings and pages draw on. Each is made on first use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from steadyrank import notes
from steadyrank.errors import LimitError, UsageError, quoted
from steadyrank.measures.canberra.pairs import pair_distances
from steadyrank.operations.catalogue import Operation
from steadyrank.queries.accuracy import accuracy
from steadyrank.queries.agreement import agreement
from steadyrank.queries.baseline import baseline
from steadyrank.queries.cache.module_groups import resolve_modules
from steadyrank.queries.consensus import consensus
from steadyrank.queries.convergence import convergence
from steadyrank.queries.lists import DEFAULT_K, read_lists
from steadyrank.queries.outliers import outliers
from steadyrank.queries.runs import runs
from steadyrank.queries.stability import are_signatures, stability
from steadyrank.queries.universe import no_information, normalised
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot

PRECISION = 0.01
MAPPED_RUNS = 200
MOST_EXPERIMENTS = 20

Row = dict[Any, Any]


@dataclass(frozen=True, eq=False)
class Results:
    snapshot: Snapshot
    k: int
    signatures: bool
    """Whether the lists are short and of different lengths, and no k was asked for."""
    modules: str | None

    @classmethod
    def of(
        cls, moment: Moment, names: Sequence[str], k: int | None = None, modules: str | None = None
    ) -> list["Results"]:
        """The results of several experiments. By default the rankings share a k, and the signatures too."""
        if len(set(names)) < len(names):
            raise UsageError(f"Name each experiment once, not {quoted(names)}.")
        if len(names) > MOST_EXPERIMENTS:
            raise LimitError(
                f"There are {len(names):,} experiments; at most {MOST_EXPERIMENTS} can be shown together."
            )
        snapshots = moment.snapshots(names)
        own = [
            cls(each, k or _default_k(each), k is None and are_signatures(each), modules)
            for each in snapshots
        ]
        return [
            replace(one, k=min(each.k for each in own if each.signatures == one.signatures)) for one in own
        ]

    @property
    def name(self) -> str:
        return self.snapshot.name

    @property
    def consensus_k(self) -> int:
        """Signatures vote with their whole lists."""
        return int(self.snapshot.depths.max()) if self.signatures else self.k

    @cached_property
    def runs(self) -> pd.DataFrame:
        return runs(self.snapshot)

    @cached_property
    def stability(self) -> pd.DataFrame:
        return stability(self.snapshot)

    @cached_property
    def corrected(self) -> pd.DataFrame | None:
        """`stability` with the modules."""
        return stability(self.snapshot, modules=self.modules) if self.modules else None

    @cached_property
    def consensus(self) -> pd.DataFrame:
        return consensus(self.snapshot, self.consensus_k)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return agreement(self.snapshot, "all" if self.signatures else self.k)

    @cached_property
    def convergence(self) -> pd.DataFrame:
        return convergence(self.snapshot, self.k, PRECISION)

    @cached_property
    def outliers(self) -> pd.DataFrame:
        return outliers(self.snapshot, self.k)

    @cached_property
    def baseline(self) -> pd.DataFrame:
        return self._if_any(baseline)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        return self._if_any(accuracy)

    @property
    def odd_runs(self) -> list[str]:
        return self.outliers["run"][self.outliers["outlier"].fillna(False)].tolist()

    def stability_at_k(self, modules: str | None = None) -> Row:
        return stability(self.snapshot, self.k, modules).to_dict("records")[0]

    def nearest(self, table: pd.DataFrame, column: str) -> Row | None:
        """The row nearest to k that has a value in the column."""
        rows = table.dropna(subset=column).to_dict("records")
        return min(rows, key=lambda row: abs(np.log(row["k"] / self.k)), default=None)

    def mapped_distances(self) -> tuple[pd.DataFrame, bool]:
        """`distances` among at most `MAPPED_RUNS` runs, and whether they are normalised.

        Of more runs it takes the outliers, and others spread evenly over the order of their names.
        """
        snapshot, names = self.snapshot, pd.Index(self.snapshot.run_names)
        chosen = np.flatnonzero(snapshot.depths >= self.k)
        if len(chosen) > MAPPED_RUNS:
            odd = np.flatnonzero(names.isin(self.odd_runs))[: MAPPED_RUNS // 4]
            rest = np.setdiff1d(chosen, odd)
            chosen = np.union1d(odd, rest[np.linspace(0, len(rest) - 1, MAPPED_RUNS - len(odd), dtype=int)])
        module_set_id = resolve_modules(snapshot, self.modules)
        lists = read_lists(snapshot, snapshot.run_ids[chosen], np.full(len(chosen), self.k), module_set_id)
        plain = pair_distances(lists, self.k)
        scaled = normalised(plain, no_information(snapshot, [self.k], module_set_id))
        known = not np.isnan(scaled).any()
        first, second = (names[chosen[each]] for each in np.triu_indices(len(chosen), 1))
        return pd.DataFrame({"run_a": first, "run_b": second, "distance": scaled if known else plain}), known

    def _if_any(self, operation: Operation[..., pd.DataFrame]) -> pd.DataFrame:
        """A table that nobody asked for by name, so its notes matter only if it has rows."""
        with notes.collected(progress=True) as said:
            table = operation(self.snapshot)
        for text in said if len(table) else ():
            notes.note(text)
        return table


def common_k(results: Sequence[Results]) -> int:
    """The k at which all of them can be compared."""
    return min(each.k for each in results)


def _default_k(snapshot: Snapshot) -> int:
    """At most half the universe: of 50 gene sets, every run has the same top 50."""
    longest = min(DEFAULT_K, max(1, snapshot.universe // 2)) if snapshot.universe else DEFAULT_K
    return int(snapshot.depths[snapshot.depths > 0].min(initial=longest))
