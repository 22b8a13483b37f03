"""From runs to a signature: choosing its size, validating it, and locking its model."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.signature import clinical as clinical_columns
from steadyrank.analysis.signature.clinical import Clinical
from steadyrank.analysis.signature.fitting import Fitter, Run
from steadyrank.analysis.signature.measuring import Judge
from steadyrank.analysis.splits import Split, splits_of
from steadyrank.analysis.study import Study
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.consensus import Extractions
from steadyrank.measures.lists import Lists
from steadyrank.measures.models.pooled import FEWEST_SEEN
from steadyrank.measures.prediction.tuning import SIZES
from steadyrank.model.locked import FORMAT, VERSION, Calibration, LockedModel
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.model.question import Question
from steadyrank.model.recipe import Splitting
from steadyrank.model.signature import HeldOut, Model, Request, Signature, Validation
from steadyrank.notes import note, progress
from steadyrank.spelling import option

ROUNDS, FOLDS = 10, 5
FEWEST = 10
"""The samples of each class, or the events, that `study` wants for a signature. A number needs twice that."""


def is_worth_making(cohort: Cohort) -> bool:
    outcome, units = cohort.outcome, len(cohort.units.names)
    if cohort.question.interaction:
        return False
    if isinstance(outcome, Classes):
        return min(cohort.class_sizes().values()) >= FEWEST
    return units >= 2 * FEWEST and not (isinstance(outcome, Survival) and outcome.event.sum() < FEWEST)


def cross_validation(cohort: Cohort, seed: int) -> list[Split]:
    if len(cohort.units.names) < 2 * FOLDS:
        unit = "group" if cohort.question.group else "sample"
        raise InputError(f"{counted(len(cohort.units.names), unit)} are too few to validate a signature.")
    return splits_of(cohort, Splitting("cv", folds=FOLDS, seed=seed), ROUNDS * FOLDS)


def longest(request: Request) -> int:
    """How much of each run's list is needed."""
    return request.k or SIZES[-1]


def cross_validated(study: Study, request: Request, workers: Workers) -> list[Run]:
    """Runs of the study's ranker, which serve nothing else."""
    splits, task = (
        cross_validation(study.cohort, study.splitting.seed),
        partial(_run, study, longest(request)),
    )
    with closing(workers.each(task, splits, threads=study.ranker.threads)) as made:
        return list(progress(made, "Runs for the signature", len(splits)))


def signature_of(
    measurements: Measurements,
    cohort: Cohort,
    runs: Sequence[Run],
    request: Request,
    seed: int,
    workers: Workers,
    data: str = "",
) -> Signature:
    """`data` is the digest of the cohort with its `columns_of`."""
    compared = compared_with(cohort.question, request)
    usable = _having(cohort, compared)
    among, runs = cohort.take(usable), _within(runs, usable, cohort)
    clinical = Clinical.of(among, compared)
    if request.clinical:
        clinical_columns.check(clinical, among.sheet)
    sizes = _sizes(runs, request)
    known = clinical.values(cohort.sheet, len(cohort.samples))
    fitter = Fitter(measurements, cohort.outcome, clinical, known, sizes)
    with closing(workers.each(fitter.held_out, runs, threads=True)) as made:
        each = list(progress(made, "Validating the signature", len(runs)))
    scores = {model: np.concatenate([one[model] for one in each], axis=2) for model in each[0]}
    tested = np.concatenate([run.split.test for run in runs])
    judge = _judge(among, runs, np.searchsorted(usable, tested), cohort, seed)
    judged = {model: judge.judged(model, its) for model, its in scores.items()}
    measures = [measure for one in judged.values() for measure in one.measures]
    measures += [judge.gain(judged["both"], judged["clinical"])] if compared else []

    model: Model = "both" if request.clinical else "features"
    own, held_out = judged[model], scores[model][judged[model].size]
    locked = None
    if request.k or own.measures[0].beats_chance:
        locked = _locked(fitter, usable, runs, sizes[own.size], request, judge, held_out)
    validation = Validation(
        request=request,
        kind=cohort.outcome.kind,
        k=len(locked.panel) if locked else sizes[own.size],
        sizes=tuple(sizes),
        compared_with=compared,
        measures=tuple(measures),
        samples=len(usable),
        runs=len(runs),
        trained=trained_share([run.split for run in runs], among),
        is_locked=locked is not None,
        data=data,
        columns=columns_of(cohort.question, request),
    )
    chances = () if own.probabilities is None else _plain(own.probabilities)
    return Signature(
        validation, locked, HeldOut(tuple(cohort.samples), tuple(tested.tolist()), _plain(held_out), chances)
    )


def compared_with(question: Question, request: Request) -> tuple[str, ...]:
    """The group is no covariate here: a held-out patient is new to the model."""
    return request.clinical or tuple(name for name in question.covariates if name != question.group)


def columns_of(question: Question, request: Request) -> tuple[str, ...]:
    """The columns of the sample sheet that a signature depends on."""
    return tuple(sorted({*compared_with(question, request), *question.columns}))


def trained_share(splits: Sequence[Split], cohort: Cohort) -> float:
    return round(1 - float(np.mean([len(split.test) for split in splits])) / len(cohort.samples), 2)


def _run(study: Study, depth: int, split: Split) -> Run:
    return Run(split, study.ranked((study.cohort.outcome, split)).rows[:depth].copy())


def _having(cohort: Cohort, columns: Sequence[str]) -> NDArray[np.intp]:
    """Filling in a gap would weaken the clinical model, and so flatter the features."""
    lacking = np.any([np.zeros(len(cohort.samples)), *map(cohort.sheet.missing, columns)], axis=0)
    usable = np.flatnonzero(~lacking)
    if lack := cohort.outcome.lack(usable):
        raise InputError(
            f"The samples that have {quoted(columns)} leave {lack}.\nGive fewer {option('clinical')}."
        )
    if lacking.any():
        gaps = [name for name in columns if cohort.sheet.missing(name).any()]
        note(
            f"Left out of the signature, as they lack {quoted(gaps)}: "
            f"{counted(int(lacking.sum()), 'sample')}."
        )
    return usable


def _within(runs: Sequence[Run], usable: NDArray[np.intp], cohort: Cohort) -> list[Run]:
    """The runs on those samples alone, as far as they can still be fitted and tested."""
    found = []
    for split, rows in runs:
        train, test = (side[np.isin(side, usable)] for side in (split.train, split.test))
        if len(test) and not cohort.outcome.lack(np.unique(train)):
            found.append(Run(replace(split, train=train, test=test), rows))
    if not found:
        raise InputError(f"Too few samples have the clinical columns.\nGive fewer {option('clinical')}.")
    return found


def _sizes(runs: Sequence[Run], request: Request) -> list[int]:
    """A run that is shorter than a size serves with all that it has, but half of the runs must reach it."""
    reached = sorted(len(run.rows) for run in runs)[len(runs) // 2]
    if (request.k or 1) > reached:
        fewer = f"\nGive {option('k', reached)} or less." * bool(reached)
        raise InputError(f"Most runs rank no more than {counted(reached, 'feature')}.{fewer}")
    return [request.k] if request.k else [size for size in SIZES if size <= reached]


def _judge(among: Cohort, runs: Sequence[Run], sample: NDArray[np.intp], cohort: Cohort, seed: int) -> Judge:
    run, guess = np.repeat(np.arange(len(runs)), [len(each.split.test) for each in runs]), None
    if isinstance(cohort.outcome, Number):
        guess = np.array([cohort.outcome.values[each.split.train].mean() for each in runs])[run]
    return Judge(among.outcome, among.groups, run, sample, guess, seed)


def _locked(
    fitter: Fitter,
    samples: NDArray[np.intp],
    runs: Sequence[Run],
    k: int,
    request: Request,
    judge: Judge,
    held_out: NDArray[np.float64],
) -> LockedModel:
    outcome, names = fitter.outcome, fitter.measurements.features
    rows, frequencies = _consensus(fitter.measurements, samples, runs, k)
    fitted, frequency = (
        fitter.on_all(samples, rows, bool(request.clinical)),
        dict(zip(names[rows], frequencies, strict=True)),
    )
    classes, calibration = tuple(outcome.levels) if isinstance(outcome, Classes) else (), None
    if classes:
        intercepts, slope = judge.calibrated(held_out)
        calibration = Calibration(tuple(intercepts.tolist()), slope, tuple(judge.shares.tolist()))
    each = len(fitted.terms) // len(fitted.intercept)
    terms = [
        replace(
            term,
            frequency=None if term.column else frequency[term.feature],
            of_class=classes[at // each] if len(classes) > 2 else None,
        )
        for at, term in enumerate(fitted.terms)
    ]
    return LockedModel(
        format=FORMAT,
        version=VERSION,
        outcome=outcome.name,
        kind=outcome.kind,
        classes=classes,
        values=fitter.measurements.kind,
        intercept=fitted.intercept,
        terms=tuple(terms),
        calibration=calibration,
        levels=(dict(fitter.clinical.levels) or None) if request.clinical else None,
        reference=fitted.reference,
    )


def _consensus(
    measurements: Measurements, samples: NDArray[np.intp], runs: Sequence[Run], k: int
) -> tuple[NDArray[np.intp], list[float]]:
    """The first k in the order of `consensus`, less any whose mean would give a sample's value away."""
    found = Extractions.of(Lists.of([run.rows.tolist() for run in runs], len(measurements.features)), k)
    values = np.asarray(measurements.by_sample)[:, found.features][samples]
    seen = ~np.isnan(values) & ((values != 0) | (measurements.kind == "measured"))
    by_name = np.argsort(np.argsort(measurements.features[found.features]))
    order = np.lexsort((by_name, found.position(), -found.counts))
    first = order[seen.sum(axis=0)[order] >= FEWEST_SEEN][:k]
    if not len(first):
        raise InputError(
            f"None of the first features is seen in {FEWEST_SEEN} samples, so no model can be locked."
        )
    return found.features[first], (found.counts[first] / len(runs)).tolist()


def _plain(numbers: NDArray[np.float64]) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, numbers.round(8).tolist()))
