"""The splits and the shuffles that a design gives on a data set's samples."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, counted, quoted, unknown
from steadyrank.measures.random_keys import seed_of
from steadyrank.measures.splits import Units, bootstrap, folds, halves, shuffled, subsample
from steadyrank.model.outcome import Classes, Outcome
from steadyrank.model.recipe import Design, run_name
from steadyrank.model.sheet import Sheet
from steadyrank.spelling import option

T = TypeVar("T")

_ATTEMPTS = 100


@dataclass(frozen=True, eq=False)
class Split:
    """One run's samples, as positions in the cohort."""

    run: str
    train: NDArray[np.intp]
    """A bootstrap repeats some."""
    test: NDArray[np.intp]
    seed: int = 0
    """For a ranker that draws at random."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples that a design splits, sorted by name."""

    design: Design
    samples: list[str]
    outcome: Outcome
    sheet: Sheet

    @classmethod
    def of(
        cls,
        design: Design,
        samples: Sequence[str],
        outcome: Outcome,
        sheet: Sheet,
        among: Iterable[str] | None = None,
    ) -> Self:
        """From a data set's sample sheet: all of it, or the samples in `among`."""
        if design.group is not None and design.group not in sheet:
            raise unknown("sample sheet column", design.group, sheet)
        kept = set(samples if among is None else among)
        rows = sorted((at for at, name in enumerate(samples) if name in kept), key=samples.__getitem__)
        cohort = cls(design, [samples[at] for at in rows], outcome.take(rows), sheet.take(rows))
        cohort._check()
        return cohort

    @property
    def groups(self) -> Sequence[str]:
        return self.samples if self.design.group is None else self.sheet[self.design.group]

    @cached_property
    def blocks(self) -> list[tuple[str, ...]]:
        """Each sample's categorical covariates."""
        columns = [self.sheet[name] for name in self.design.strata]
        return [tuple(column[at] for column in columns) for at in range(len(self.samples))]

    def splits(self, runs: int) -> list[Split]:
        """The first `runs` splits, or all if there are fewer. Asking for more leaves these as they are."""
        draws: Iterator[NDArray[np.int64]] = map(self._draw, count(1))
        if self.design.scheme != "pairs":  # A pair is new as a whole, so that its halves stay neighbours.
            draws = (counts[None] for draw in draws for counts in draw)
        draws = _new_ones(draws, lambda draw: [counts.astype(np.uint8).tobytes() for counts in draw])
        every = (counts for draw in draws for counts in draw)
        return [self._split(run_name(number), counts) for number, counts in enumerate(islice(every, runs), 1)]

    def shuffles(self, number: int) -> list[Self]:
        """The cohort with its outcome permuted: the first `number` ways, or all if there are fewer."""
        outcomes: Iterator[Outcome] = (self._permuted("shuffle", draw) for draw in count(1))
        outcomes = _new_ones(outcomes, lambda each: [each.pattern()], [self.outcome.pattern()])
        return [replace(self, outcome=outcome) for outcome in islice(outcomes, number)]

    def probes(self, split: Split, number: int) -> list[Outcome]:
        """Outcomes that differ from the real one among the training samples of `split`, and only there."""
        rows = np.unique(split.train)
        inside = type(self)(
            self.design,
            [self.samples[at] for at in rows],
            self.outcome.take(rows),
            self.sheet.take(rows),
        )
        texts = np.array(self.outcome.texts(), dtype=object)
        found = []
        for each in inside.shuffles(number):
            texts[rows] = each.outcome.texts()
            found.append(self._relabelled(texts.tolist()))
        return found

    def varies_in_a_block(self, rows: NDArray[np.intp]) -> bool:
        """Whether any two of these samples share their categorical covariates and differ in outcome."""
        cells = {(self.blocks[at], self._texts[at]) for at in rows.tolist()}
        return len(cells) > len({block for block, _ in cells})

    @cached_property
    def _texts(self) -> list[str]:
        return self.outcome.texts()

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.groups, self.outcome.strata())

    @cached_property
    def _units_by_outcome(self) -> Units:
        return Units.of(self.groups, self._texts)

    def _permuted(self, *key: object) -> Outcome:
        key = (self.design.seed, *key)
        return self._relabelled(
            shuffled(self._units_by_outcome, self.samples, self._texts, self.blocks, *key)
        )

    def _relabelled(self, texts: list[str]) -> Outcome:
        one_with = {text: at for at, text in enumerate(self._texts)}
        return self.outcome.take([one_with[text] for text in texts])

    def _split(self, run: str, counts: NDArray[np.int64]) -> Split:
        train = np.repeat(np.arange(len(counts)), counts)
        return Split(run, train, np.flatnonzero(counts == 0), seed_of(self.design.seed, run))

    def _check(self) -> None:
        design = self.design
        if design.group is not None:
            gaps = self.sheet.missing(design.group)
            if blank := [sample for sample, gap in zip(self.samples, gaps, strict=True) if gap]:
                raise InputError(
                    f"The column {quoted([design.group])} is empty for {quoted(blank)}. "
                    f"Give every sample a group, or leave these out with {option('drop_samples')}."
                )
        unit = "sample" if design.group is None else "group"
        if isinstance(self.outcome, Classes):
            self._check_classes(self.outcome.levels, unit)
        elif lack := self.outcome.lack(np.arange(len(self.samples))):
            raise InputError(f"Any split of these {counted(len(self.samples), 'sample')} leaves {lack}.")
        if (design.folds or 0) > len(self._units.names):
            raise InputError(f"{counted(len(self._units.names), unit)} cannot fill {design.folds} folds.")

    def _check_classes(self, levels: Sequence[str], unit: str) -> None:
        if len(levels) < 2:
            raise InputError(
                f"Resampling needs two classes or more; the samples have {quoted(levels) or 'none'}."
            )
        for name in levels:
            size = sum(len(members) for held, members in self._units.strata.items() if name in held)
            if size < 3:
                raise InputError(
                    f"Class {quoted([name])} has {counted(size, unit)}. Resampling needs 3: two to train on "
                    f"and one to test. Leave the class's samples out with {option('drop_samples')}."
                )

    def _draw(self, number: int) -> NDArray[np.int64]:
        """How often each sample is trained on: one row, two for a pair, or one for each fold."""
        design, units = self.design, self._units
        for attempt in range(_ATTEMPTS):
            key = (design.seed, design.scheme, number, attempt)
            if design.folds is not None:
                by_unit = folds(units, design.folds, *key)
            elif design.fraction is not None:
                by_unit = subsample(units, design.fraction, *key)[None]
            else:
                by_unit = halves(units, *key) if design.scheme == "pairs" else bootstrap(units, *key)[None]
            counts = by_unit[:, units.of_sample]
            lack = next(filter(None, (self._lack(np.flatnonzero(row)) for row in counts)), None)
            if lack is None:
                return counts
        more = option("scheme", "subsample")
        if design.scheme in ("subsample", "cv"):
            more = f"raise {option('fraction' if design.folds is None else 'folds')}"
        raise InputError(f"This design leaves {lack}. Train on more: {more}.")

    def _lack(self, train: NDArray[np.intp]) -> str | None:
        if len(train) == len(self.samples):
            return "no sample to test on"
        if self.design.strata and not self.varies_in_a_block(train):
            return "training samples whose covariates determine their outcome"
        return self.outcome.lack(train)


def _new_ones(
    draws: Iterable[T], keys: Callable[[T], list[Hashable]], known: Iterable[Hashable] = ()
) -> Iterator[T]:
    """The draws that repeat nothing, until there are no more to be had.

    That is taken to be so after 25 repeats in a row for each one seen. One that is as likely as the others
    is then overlooked with a chance of exp(-25).
    """
    seen, repeats = set(known), 0
    for draw in draws:
        own = keys(draw)
        if seen.isdisjoint(own):
            seen.update(own)
            repeats = 0
            yield draw
        elif (repeats := repeats + 1) > 25 * (len(seen) + 1):
            return
