"""The result tables of an experiment that plots, findings and pages draw on. Each is made on first use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from steadyrank import limits, notes
from steadyrank.errors import ConflictError, LimitError, UsageError, quoted
from steadyrank.measures.canberra.pairs import pair_distances
from steadyrank.measures.depths import common_depth
from steadyrank.model.dataset import LabelledMatrix, Samples
from steadyrank.model.effects import Meaning
from steadyrank.model.outcome import THE_REST, Classes, Outcome
from steadyrank.model.question import Question
from steadyrank.model.recipe import Resampling
from steadyrank.model.signature import Validation
from steadyrank.operations.columns import conformed
from steadyrank.operations.labelling import labelled
from steadyrank.operations.renewing import out_of_date
from steadyrank.queries import signature as signed
from steadyrank.queries.accuracy import accuracy
from steadyrank.queries.agreement import agreement
from steadyrank.queries.baseline import baseline
from steadyrank.queries.cache.module_groups import resolve_modules
from steadyrank.queries.cohort import asked_matrix, asked_samples, shown_question
from steadyrank.queries.consensus import consensus
from steadyrank.queries.convergence import convergence
from steadyrank.queries.directions import sides
from steadyrank.queries.effects import effects_of
from steadyrank.queries.evidence import DEFAULT_FDR, Evidence, Obstacle, evidence, obstacle
from steadyrank.queries.lists import DEFAULT_K, read_lists
from steadyrank.queries.outliers import outliers
from steadyrank.queries.replicate import Replication, replicate, replication
from steadyrank.queries.runs import runs
from steadyrank.queries.select import select
from steadyrank.queries.stability import are_signatures, stability
from steadyrank.queries.universe import no_information, normalised
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot

PRECISION = 0.01
MAPPED_RUNS = 200

Row = dict[Any, Any]
_SUBJECTS: dict[object, str] = {
    select: "Selection",
    consensus: "Consensus",
    stability: "Stability",
    baseline: "Stability against shuffled outcomes",
    agreement: "Agreement",
    accuracy: "Test errors",
    convergence: "Convergence",
    outliers: "Odd runs",
    runs: "Runs",
}


@dataclass(frozen=True)
class Choices:
    """What the reader asked for. None stands for the default."""

    k: int | None = None
    modules: str | None = None
    fdr: float | None = None
    by: str | None = None


@dataclass(frozen=True, eq=False)
class Results:
    snapshot: Snapshot
    choices: Choices = Choices()
    company: tuple[str, ...] = ()
    """All the experiments that are shown together. Each keeps its colour, and its notes name it."""

    @classmethod
    def of(cls, moment: Moment, names: Sequence[str], choices: Choices | None = None) -> list["Results"]:
        if len(set(names)) < len(names):
            raise UsageError(f"Name each experiment once, not {quoted(names)}.")
        if len(names) > limits.SHOWN_TOGETHER:
            raise LimitError(
                f"There are {len(names):,} experiments; at most {limits.SHOWN_TOGETHER} can be shown "
                "together."
            )
        return [cls(each, choices or Choices(), tuple(names)) for each in moment.snapshots(names)]

    def at(self, k: int) -> "Results":
        return (
            self
            if (self.k, self.signatures) == (k, False)
            else replace(self, choices=replace(self.choices, k=k))
        )

    @property
    def name(self) -> str:
        return self.snapshot.name

    @cached_property
    def k(self) -> int:
        """By default at most half the universe: of 50 gene sets, every run has the same top 50."""
        longest = min(DEFAULT_K, max(1, (self.snapshot.universe or 2 * DEFAULT_K) // 2))
        return self.choices.k or common_depth(self.snapshot.depths, longest)

    @property
    def fdr(self) -> float:
        return self.choices.fdr or DEFAULT_FDR

    @property
    def modules(self) -> str | None:
        return self.choices.modules

    @cached_property
    def signatures(self) -> bool:
        """Whether the lists are short and of different lengths, and no k was asked for."""
        return self.choices.k is None and are_signatures(self.snapshot)

    @property
    def consensus_k(self) -> int:
        """Signatures vote with their whole lists."""
        return int(self.snapshot.depths.max()) if self.signatures else self.k

    @cached_property
    def out_of_date(self) -> str | None:
        """Why the runs no longer stand for their data, and what renews them."""
        return out_of_date(self.snapshot)

    @property
    def resampling(self) -> Resampling | None:
        return self.snapshot.recipe if isinstance(self.snapshot.recipe, Resampling) else None

    @cached_property
    def cohort(self) -> Samples | None:
        """The samples that the runs were drawn from. None if they are unknown, or have since changed."""
        return asked_samples(self.snapshot)

    @cached_property
    def question(self) -> Question:
        return shown_question(self.snapshot)

    @property
    def outcome(self) -> Outcome | None:
        return None if self.cohort is None else self.cohort.outcome.filled

    @property
    def asked(self) -> str:
        """The outcome, with the subset and the interaction. Without the data, as much as the recipe tells."""
        question = self.question
        if self.outcome is None:
            return question.describe()
        said = self.outcome.describe()
        if isinstance(self.outcome, Classes) and len(self.outcome.levels) > 2:  # No class is the reference.
            sizes = zip(self.outcome.levels, np.bincount(self.outcome.codes), strict=True)
            said = f"{self.outcome.name}: " + ", ".join(f"{name} ({size:,})" for name, size in sizes)
        rest = Question(
            where=question.where,
            interaction=question.interaction,
            interaction_levels=question.interaction_levels,
        )
        return "; ".join(filter(None, [said, rest.describe()]))

    @property
    def is_adjusted(self) -> bool:
        """Whether a picture or a score that knows only the outcome would answer another question."""
        return bool(self.question.columns)

    @property
    def matrix(self) -> LabelledMatrix | None:
        return asked_matrix(self.snapshot)

    def direction(self, sign: float) -> str | None:
        """An effect of this sign in the runs, in words such as "higher in BCR/ABL"."""
        if not abs(sign) > 0 or self.outcome is None or (both := sides(self.snapshot)) is None:
            return None
        return self._in_words(
            1 if both[int(sign > 0)] == f"{self.outcome.higher_in(1)}{self.question.at_level()}" else -1
        )

    def _in_words(self, sign: float) -> str | None:
        words = None if self.outcome is None else self.outcome.direction(sign)
        if words and self.question.interaction:
            return f"{words}{self.question.at_level()}, relative to {self.question.interaction_levels[0]}"
        return words

    def directions(self, rows: pd.DataFrame) -> list[str | None]:
        """For rows of `select` or `consensus`, their directions in words."""
        if "p_value" not in rows:
            return [self.direction(share - 0.5) for share in rows["share_up"]]
        words = [None if pd.isna(each) else f"higher in {each}" for each in rows["higher_in"]]
        if "contrast" in rows:
            lower = zip(rows["higher_in"].isin([THE_REST]), rows["contrast"], words, strict=True)
            return [f"lower in {name}" if is_lower else word for is_lower, name, word in lower]
        if self.outcome is None or self.meaning is None:
            return words
        signs = dict(zip(self.meaning.sides, (-1, 1), strict=True))
        return [None if pd.isna(each) else self._in_words(signs[each]) for each in rows["higher_in"]]

    @cached_property
    def meaning(self) -> Meaning | None:
        """What the selection's effects stand for, if it has any."""
        effects = effects_of(self.snapshot) if "p_value" in self.selection else None
        return effects.meaning if effects else None

    @cached_property
    def obstacle(self) -> Obstacle | None:
        """Why there is no selection. That is not the same as one of nothing."""
        return obstacle(self.snapshot, self.fdr, self.choices.by)

    @cached_property
    def evidence(self) -> Evidence:
        return evidence(self.snapshot, self.choices.by, self.fdr)

    @cached_property
    def selection(self) -> pd.DataFrame:
        return pd.DataFrame() if self.obstacle else self._ask(select, self.fdr, by=self.choices.by)

    @property
    def selected_by(self) -> str:
        """What the selection sets against the shuffles: its `by`, or "sets" for the test of gene sets."""
        return "sets" if "nes" in self.selection else self.evidence.by

    @cached_property
    def q_values(self) -> pd.DataFrame:
        """`select` of every feature."""
        return pd.DataFrame() if self.obstacle else self._ask(select, self.fdr, all=True, by=self.choices.by)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self._ask(runs)

    @cached_property
    def stability(self) -> pd.DataFrame:
        return self._ask(stability)

    @cached_property
    def corrected(self) -> pd.DataFrame:
        """`stability` with the modules."""
        return self._ask(stability, modules=self.modules) if self.modules else pd.DataFrame()

    @cached_property
    def consensus(self) -> pd.DataFrame:
        return self._ask(consensus, self.consensus_k)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return self._ask(agreement, "all" if self.signatures else self.k)

    @cached_property
    def convergence(self) -> pd.DataFrame:
        return self._ask(convergence, self.k, PRECISION)

    @cached_property
    def outliers(self) -> pd.DataFrame:
        return self._ask(outliers, self.k)

    @cached_property
    def baseline(self) -> pd.DataFrame:
        return self._if_any(baseline)[0]

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        return self._accuracy[0]

    @property
    def errors_withheld(self) -> str | None:
        """Why the test errors that are stored are not shown."""
        return self._accuracy[1]

    @cached_property
    def validation(self) -> Validation | None:
        """That of its signature, if it has one that still holds."""
        return None if signed.obstacle(self.snapshot) else signed.current(self.snapshot)

    @property
    def signature_withheld(self) -> str | None:
        """Why the signature that is stored is not shown."""
        why = signed.obstacle(self.snapshot)
        return str(why) if isinstance(why, ConflictError) else None

    @cached_property
    def signature(self) -> pd.DataFrame:
        return self._if_validated(signed.signature_terms)

    @cached_property
    def performance(self) -> pd.DataFrame:
        return self._if_validated(signed.performance)

    @property
    def odd_runs(self) -> list[str]:
        return self.outliers["run"][self.outliers["outlier"].fillna(False)].tolist()

    def stability_at_k(self, modules: str | None = None) -> Row:
        return self._ask(stability, self.k, modules).to_dict("records")[0]

    def replication_in(self, other: "Results", k: int | None) -> Replication:
        """Of the selection or, with k, of the consensus top k."""
        found = replication(self.snapshot, other.snapshot, k, self.fdr)
        table = labelled(conformed(found.table, replicate.columns), {"first": self.snapshot})
        return replace(found, table=table)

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

    @cached_property
    def _accuracy(self) -> tuple[pd.DataFrame, str | None]:
        return self._if_any(accuracy)

    def _ask(self, query: Callable[..., pd.DataFrame], *args: Any, **kwargs: Any) -> pd.DataFrame:
        with notes.collected(progress=True) as said:
            table = query(self.snapshot, *args, **kwargs)
        self._pass_on(said, query)
        return table

    def _if_validated(self, query: Callable[..., pd.DataFrame]) -> pd.DataFrame:
        with notes.collected():  # The finding says the same.
            return query(self.snapshot) if self.validation else pd.DataFrame()

    def _if_any(self, query: Callable[..., pd.DataFrame]) -> tuple[pd.DataFrame, str | None]:
        """A table that nobody asked for by name. If it is empty, only a warning that says why is kept."""
        with notes.collected(progress=True) as said:
            table = query(self.snapshot)
        if len(table):
            self._pass_on(said, query)
            return table, None
        return table, next((_unlabelled(each) for each in said if isinstance(each, notes.Caution)), None)

    def _pass_on(self, said: list[str], query: Callable[..., pd.DataFrame]) -> None:
        """A note names its table, and among several experiments its own."""
        for text in said:
            whose = f"{self.name}: " * (len(self.company) > 1 and quoted([self.name]) not in text)
            if isinstance(text, notes.Caution):
                notes.warn(whose + _unlabelled(text))
            else:
                notes.note(f"{whose}{_SUBJECTS[query]}: {text}")


def common_k(results: Sequence[Results]) -> int:
    """The k at which all of them can be compared."""
    return min(each.k for each in results)


def comparable(results: Sequence[Results]) -> list[Results]:
    """Those that have a stability to compare: two runs that rank something, and are not out of date."""
    return [each for each in results if np.count_nonzero(each.snapshot.depths) > 1 and not each.out_of_date]


def _unlabelled(warning: str) -> str:
    return warning.removeprefix("Warning: ")
