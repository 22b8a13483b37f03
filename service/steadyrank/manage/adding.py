"""Storing runs, and saying how they were read and what looks odd about them."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any, cast

import pandas as pd

from steadyrank.errors import InputError, UsageError, counted, quoted
from steadyrank.inputs import Reading, Source, runs_from_files, runs_from_value
from steadyrank.manage.reading_options import META, READING
from steadyrank.manage.run_details import Errors, Samples, annotated, read_parts
from steadyrank.manage.shuffled_runs import Permutation, add_shuffled
from steadyrank.model.ranking import Ranking
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import Arguments, operation
from steadyrank.operations.clients import Client, all_or_nothing
from steadyrank.operations.columns import COUNT, TEXT, Column
from steadyrank.operations.options import ExperimentName, Replace
from steadyrank.queries.runs import RUN, RUN_COLUMNS
from steadyrank.queries.universe import how_to_declare
from steadyrank.spelling import command, option
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, recipes, runs, universe
from steadyrank.store.experiment.batch import batch_of
from steadyrank.store.experiment.runs import Outcome

_RUNS_LISTED = 3
_FEWEST_TO_JUDGE_NAMES = 10
_FAMILIAR_SHARE = 0.2
_COLUMNS = [
    RUN,
    Column("status", TEXT, "added, replaced, annotated, repaired, or skipped as stored already."),
    Column("ranked_by", TEXT, "The rule that it was ranked by."),
    Column("depth", COUNT, "Its ranked features."),
    Column("unranked", COUNT, "The features that it names without a rank."),
    Column("tied", COUNT, "The places that a draw among ties decided."),
]
Only = Annotated[
    bool,
    dataclasses.replace(
        options.flag("Exclude the experiment's other runs, so that these alone count."), role="write"
    ),
]


def _tally(added: pd.DataFrame, arguments: Arguments) -> str:
    done = (f"{counted(count, 'run')} {status}" for status, count in added["status"].value_counts().items())
    return f"{arguments['experiment']}: {', '.join(done).replace('skipped', 'skipped as stored already')}"


@operation(
    _COLUMNS,
    more=[META, *READING.values()],
    role="add",
    route="/api/experiments/{experiment}/add",
    command="add",
    example="add golub results/*.csv",
    prints=_tally,
)
def add(
    client: Client,
    experiment: ExperimentName,
    file: Annotated[
        Source | Iterable[Source],
        options.positional(options.files("Files or folders of rankings; - is standard input.")),
    ],
    replace: Replace = False,
    samples: Samples = None,
    errors: Errors = None,
    only: Only = False,
    permutation: Permutation = None,
    **more: Any,
) -> pd.DataFrame:
    """Store runs, all or none, and create the experiment if it is new. Repeating it is harmless."""
    return _read_and_stored(
        client,
        experiment,
        partial(runs_from_files, cast("list[Source]", file)),
        replace,
        samples,
        errors,
        only,
        permutation,
        **more,
    )


@operation(_COLUMNS, more=[META, *READING.values()], role="add")
def add_runs(
    client: Client,
    experiment: ExperimentName,
    runs: Annotated[
        Mapping[str, Any] | pd.DataFrame,
        options.value("Each run's ranking by its name, or a long or wide table of several runs."),
    ],
    replace: Replace = False,
    samples: Samples = None,
    errors: Errors = None,
    only: Only = False,
    permutation: Permutation = None,
    **more: Any,
) -> pd.DataFrame:
    """Store runs that are in memory, all or none. Repeating it is harmless."""
    return _read_and_stored(
        client,
        experiment,
        partial(runs_from_value, runs),
        replace,
        samples,
        errors,
        only,
        permutation,
        **more,
    )


def _read_and_stored(
    client: Client,
    experiment: str,
    read: Callable[[Reading], Iterable[Ranking]],
    replace: bool,
    samples: Any,
    errors: Any,
    only: bool,
    permutation: int | None,
    meta: Mapping[str, object] | None,
    **reading: Any,
) -> pd.DataFrame:
    rankings = read(Reading(**reading))
    with all_or_nothing():
        whole = annotated(rankings, read_parts(samples, errors), meta or {})
        return client.call(store_runs, experiment, whole, replace, only, permutation)


@operation(_COLUMNS, role="add", served=True)
def store_runs(
    store: Store,
    experiment: ExperimentName,
    rankings: Annotated[Iterable[Ranking], options.value("The runs.")],
    replace: Replace = False,
    only: Only = False,
    permutation: Permutation = None,
) -> pd.DataFrame:
    """Store runs, all or none, and create the experiment if it is new. Repeating it is harmless."""
    if permutation is not None:
        if only:
            raise UsageError(f"{option('only')} is for the real runs, and not for {option('permutation')}.")
        return add_shuffled(store, experiment, rankings, permutation, replace=replace)
    with batch_of(map(_with_free_keys, rankings)) as batch:
        if not len(batch):
            raise InputError("There are no runs to add.")
        with store.write(create=True) as connection:
            row = experiments.lock(connection, experiment, create=True)
            trained = recipes.check_added(row, batch)
            was_unknown = row.dictionary_size > 0 and universe.inferred(connection, row.id) is None
            others = runs.keep_only(connection, row, batch.sources) if only else {}
            outcomes = runs.add(connection, row, batch, store, replace=replace, trained=trained)
            if others:
                universe.check(connection, row.id)
            is_unknown = row.universe is None and universe.inferred(connection, row.id) is None
            rules = runs.rules(connection, row.id)
    for line in _readings(outcomes):
        note(line)
    for line in _oddities(outcomes, rules):
        warn(line)
    if "excluded" in others:
        note(f"Excluded, as not among these runs: {quoted(others['excluded'])}.")
    if "restored" in others:
        note(f"Restored, as among these runs again: {quoted(others['restored'])}.")
    if excluded := [each.run for each in outcomes if each.excluded]:
        note(f"Still excluded: {quoted(excluded)}. {command('restore')} brings a run back.")
    if is_unknown and not was_unknown:
        note(
            f"The universe of {quoted([experiment])} is {'now ' if row.dictionary_size else ''}unknown: "
            f"its runs do not all name the same {universe.FEWEST_INFERRED} or more features. "
            f"Declare how many features they were ranked from: {how_to_declare(experiment)}"
        )
    return pd.DataFrame(
        [{column.name: getattr(each, column.name) for column in _COLUMNS} for each in outcomes]
    )


def _with_free_keys(run: Ranking) -> Ranking:
    if taken := [column.name for column in RUN_COLUMNS if column.name in run.meta]:
        raise InputError(f"The metadata key {quoted(taken)} is a column of `runs` already.\nChoose another.")
    return run


def _readings(outcomes: list[Outcome]) -> Iterator[str]:
    groups = defaultdict(list)
    for each in outcomes:
        groups[each.run if len(outcomes) <= _RUNS_LISTED else each.ranked_by].append(each)
    for group in groups.values():
        spans = {
            part: _span([getattr(each, part) for each in group]) for part in ("depth", "unranked", "tied")
        }
        yield (
            f"{group[0].run if len(group) == 1 else counted(len(group), 'run')}: "
            f"ranked by {group[0].ranked_by}; "
            f"{spans['depth']} ranked, {spans['unranked']} unranked, {spans['tied']} tied"
        )


def _span(counts: list[int]) -> str:
    return f"{min(counts):,}" + (f" to {max(counts):,}" if max(counts) > min(counts) else "")


def _oddities(outcomes: list[Outcome], rules: Mapping[str, int]) -> Iterator[str]:
    new = [each for each in outcomes if each.status in ("added", "replaced")]
    if copies := [each for each in new if each.copy_of]:
        more = f", and {counted(len(copies) - 1, 'more run is a copy', 'more runs are copies')}" * (
            len(copies) > 1
        )
        yield (
            f"{quoted([copies[0].run])} is a copy of {quoted([copies[0].copy_of])}{more}. "
            "One result added twice makes the lists look steadier than they are."
        )
    # Between rules with as many runs each, the usual one is that of the earlier runs.
    usual = max(
        rules, key=lambda rule: (rules[rule], all(each.ranked_by != rule for each in new)), default=""
    )
    if odd := [each for each in new if each.depth and each.ranked_by != usual and usual]:
        yield (
            f"{quoted(each.run for each in odd)}: ranked by another rule ({odd[0].ranked_by}) "
            f"than the rest ({usual})."
        )
    judged = [each for each in new if each.comparable >= _FEWEST_TO_JUDGE_NAMES]
    if strangers := [each.run for each in judged if each.familiar < _FAMILIAR_SHARE * each.comparable]:
        yield (
            f"{quoted(strangers)}: few feature names are shared with the other runs. "
            "Are they of one kind, such as symbols or probe ids?"
        )
    if drawn := [each.run for each in new if each.tied > each.depth / 2]:
        yield f"{quoted(drawn)}: most scores are tied, so much of the order is a draw."
