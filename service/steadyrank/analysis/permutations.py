"""Shuffling a cohort's outcome, in the ways that its groups and categorical covariates allow."""

from dataclasses import replace
from itertools import count, islice

import numpy as np

from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.distinct import new_ones
from steadyrank.analysis.splits import Split
from steadyrank.measures.splits import Units, shuffled
from steadyrank.model.outcome import Outcome


def shuffles_of(cohort: Cohort, seed: int, number: int) -> list[Cohort]:
    """The cohort under its first `number` distinct shuffles, or under all if there are fewer.

    None of them sets the same samples against each other as the real outcome does.
    """
    texts = cohort.outcome_texts
    units = Units.of(cohort.groups, texts)
    drawn = (
        shuffled(units, cohort.samples, texts, cohort.blocks, seed, "shuffle", draw) for draw in count(1)
    )
    outcomes = (_relabelled(cohort, each) for each in drawn)
    distinct = new_ones(outcomes, lambda each: [each.pattern()], [cohort.outcome.pattern()])
    return [replace(cohort, outcome=outcome) for outcome in islice(distinct, number)]


def probes_of(cohort: Cohort, seed: int, split: Split, number: int) -> list[Outcome]:
    """Outcomes that differ from the real one among the training samples of `split`, and only there."""
    rows, texts = np.unique(split.train), np.array(cohort.outcome_texts, dtype=object)
    found = []
    for each in shuffles_of(cohort.take(rows), seed, number):
        texts[rows] = each.outcome_texts
        found.append(_relabelled(cohort, texts.tolist()))
    return found


def _relabelled(cohort: Cohort, texts: list[str]) -> Outcome:
    one_with = {text: at for at, text in enumerate(cohort.outcome_texts)}
    return cohort.outcome.take([one_with[text] for text in texts])
