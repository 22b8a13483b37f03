"""Files and values as rankings: which layout a table has, and what its runs are called."""

import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadyrank import notes
from steadyrank.errors import InputError, UsageError, quoted
from steadyrank.inputs.formats import gsea
from steadyrank.inputs.formats.containers import load, table_of
from steadyrank.inputs.formats.frames import as_table, is_collection
from steadyrank.inputs.rankings.multinomial import stacked_classes
from steadyrank.inputs.rankings.parsed_run import ParsedRun
from steadyrank.inputs.rankings.run_labels import LabelledVocabulary
from steadyrank.inputs.rankings.score_column import with_one_importance
from steadyrank.inputs.rankings.tall import tall_runs
from steadyrank.inputs.rankings.wide import holds_lists, list_runs, matrix_runs
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.sources import SOURCE_TYPES, Source, Upload, files_of, fingerprint, label, run_name
from steadyrank.inputs.tables.known_columns import BEST, has_role, key
from steadyrank.inputs.tables.name_columns import check_run_count, cleaned, names_in
from steadyrank.inputs.tables.table import Table
from steadyrank.model.ranking import Ranking
from steadyrank.spelling import Blank, option


def runs_from_files(sources: Sequence[Source], reading: Reading) -> Iterator[Ranking]:
    """The runs in files, folders and uploads, read a file at a time."""
    files = files_of([sources] if isinstance(sources, SOURCE_TYPES) else sources)
    if reading.run and len(files) > 1:
        raise UsageError(
            f"{option('run')} names one run, but there are {len(files):,} files.\n"
            f"Leave it out, and the runs are named after their files (see {option('name_from')})."
        )
    check_run_count(len(files), "The files")
    for count, run in enumerate(_file_runs(files, reading, LabelledVocabulary()), start=1):
        check_run_count(count, f"The files up to {run.source}")
        yield run


def runs_from_value(value: object, reading: Reading) -> Iterator[Ranking]:
    """The runs in a list of names, a Series, a DataFrame, or a mapping of run names to those or to files."""
    if isinstance(value, SOURCE_TYPES):
        return runs_from_files([value], reading)
    what = f"Run {quoted([reading.run])}" if reading.run else f"The {type(value).__name__}"
    return _runs(value, _Origin(what), reading, LabelledVocabulary())


class _Origin(NamedTuple):
    what: str
    """For messages."""
    source: str = ""
    """The file, for the run's record."""
    fingerprint: str = ""
    name: str | None = None
    """For a run with no name of its own."""
    prefix: str = ""
    """For runs with names of their own."""


def _file_runs(files: list[Source], reading: Reading, vocabulary: LabelledVocabulary) -> Iterator[Ranking]:
    in_memory = all(isinstance(file, Upload) for file in files)
    for file in notes.progress(files, "Reading runs" if in_memory else "Reading files", len(files)):
        value = load(file, reading, "one" if reading.layout == "list" else "auto", settable=True)
        name = run_name(file, reading.name_from)
        prefix = f"{name}/" if name and reading.name_from != "stem" else ""
        origin = _Origin(label(file), label(file), fingerprint(file), name, prefix)
        yield from _runs(value, origin, reading, vocabulary)


def _runs(value: Any, origin: _Origin, reading: Reading, vocabulary: LabelledVocabulary) -> Iterator[Ranking]:
    if isinstance(value, Iterator):
        value = list(value)
    if (stacked := stacked_classes(origin.what, value, reading)) is not None:
        value = stacked
    if (members := _members(value, origin.name)) is not None:
        if reading.run and len(members) > 1:
            raise _several(origin.what)
        check_run_count(len(members), origin.what)
        for run, member in notes.progress(members, "Reading runs", len(members)):
            one = replace(reading, run=reading.run or origin.prefix + run)
            if isinstance(member, SOURCE_TYPES) and not origin.source:
                yield from _file_runs([member], one, vocabulary)
            else:
                what = f"{origin.source}, {quoted([run])}" if origin.source else f"Run {quoted([run])}"
                yield from _runs(member, _Origin(what, origin.source, origin.fingerprint), one, vocabulary)
        return
    parsed_runs = _parsed_runs(_table(origin.what, value), reading, vocabulary)
    if reading.run:
        parsed_runs = iter(first := list(itertools.islice(parsed_runs, 2)))
        if len(first) > 1:
            raise _several(origin.what)
    for parsed in parsed_runs:
        name = reading.run or (origin.name if parsed.name is None else origin.prefix + parsed.name)
        if name is None:
            raise UsageError(
                f"{origin.what} holds one run, with no name.\nGive {option('run', Blank('NAME'))}."
            )
        yield parsed.ranking(name, origin.source, origin.fingerprint, reading)


def _members(value: object, name: str | None) -> list[tuple[str, object]] | None:
    """The named parts of a value that holds a run in each."""
    if isinstance(value, Mapping):
        if value and not any(
            is_collection(each) or isinstance(each, SOURCE_TYPES) for each in value.values()
        ):
            return None
        members = [(cleaned(str(run)), each) for run, each in value.items()]
        if not all(run for run, _ in members):
            raise InputError("A run's name is empty.\nGive each run a name.")
        return members
    if isinstance(value, list | tuple) and any(map(is_collection, value)):
        if name is None or not all(map(is_collection, value)):
            raise InputError(
                "A ranking is a flat list of names, but this list holds other collections.\n"
                "Give several runs as a mapping from each run's name, and scores as a Series."
            )
        return [(f"{name}-{number}", each) for number, each in enumerate(value, start=1)]
    return None


def _several(what: str) -> UsageError:
    return UsageError(
        f"{what} holds several runs, but was given the name of one.\n"
        f"Leave out {option('run')}, or choose one run with {option('by')} or {option('where')}."
    )


def _table(what: str, value: object) -> Table:
    if isinstance(value, Set) and not isinstance(value, type({}.keys())):
        raise InputError(f"{what} is a set, which has no order.\nGive a list, best first.")
    if isinstance(value, gsea.GeneSets | gsea.Classes):
        return table_of(what, value)
    table = as_table(what, value)
    if (
        isinstance(value, pd.Series)
        and len(table.header) - 1 in table.textual
        and not has_role(table.header[-1], *BEST)
    ):
        return replace(table, header=["feature"], columns=table.columns[-1:])
    if not table.header:
        raise InputError(f"{what} has no columns.\nFor a run that chose no feature, give an empty list.")
    return table


def _parsed_runs(table: Table, reading: Reading, vocabulary: LabelledVocabulary) -> Iterator[ParsedRun]:
    if reading.where:
        for condition in _conditions(table, reading.where):
            table = _filtered(table, condition)
    if reading.layout == "auto" and not reading.by:
        table = with_one_importance(table)
    free = reading.layout == "auto" and not (reading.by or reading.split)
    if reading.layout == "lists" or (free and not reading.id and not reading.best and holds_lists(table)):
        return list_runs(table, reading)
    matrix = matrix_runs(table, reading) if free or reading.layout.startswith("runs-in-") else None
    return matrix or tall_runs(table, reading, vocabulary)


def _conditions(table: Table, where: str) -> list[str]:
    """A comma starts another condition only before a column's name and =, as a value may hold commas."""
    first, *parts = where.split(",")
    names = {*map(key, table.header), *map(str, range(1, len(table.header) + 1))}
    conditions = [first]
    for part in parts:
        if "=" in part and key(part.partition("=")[0]) in names:
            conditions.append(part)
        else:
            conditions[-1] += f",{part}"
    return conditions


def _filtered(table: Table, where: str) -> Table:
    name, _, wanted = where.partition("=")
    column = table.whole().find(name)
    values = names_in(table, column, "contrast", gaps=True)
    rows = np.flatnonzero((values.distinct == cleaned(wanted))[values.codes])
    if not len(rows):
        raise table.error(
            f"no row has {quoted([wanted])} in {table.listed([column])}",
            f"Its values are {quoted(values.distinct, 12) or 'none'}.",
        )
    return table.take(rows)
