"""Headings that hold more than a sample's name: a file's path, or a quantity such as LFQ intensity."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs.datasets.spellings import TCGA, loosely
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import option

_FILE = re.compile(r".+\.(bam|sam|cram|cel|idat|raw|mzml|counts?|sf)(\.gz)?", re.IGNORECASE)
_BETWEEN = " _.:-"
_NORMALISED = re.compile(r"(max)?lfq.?intensity", re.IGNORECASE)
"""Of the quantities that MaxQuant and FragPipe give, the one that is meant for comparing samples."""
_AMOUNT = re.compile("intensity|abundance", re.IGNORECASE)
_LONGEST = 300
Names = dict[int, str]


def holding(matrix: Table, text: str) -> Table:
    """The matrix with only those columns of numbers whose headings hold the text, which is taken off."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        parts = {
            at: re.split(re.escape(text), name, maxsplit=1, flags=flags)
            for at, name in enumerate(matrix.header)
        }
        found = {at: "".join(each).strip(_BETWEEN) for at, each in parts.items() if len(each) > 1}
        if found := {at: name for at, name in found.items() if name}:
            return _with_only(matrix, found)
    raise matrix.error(
        f"no heading holds {quoted([text])} beside a name", f"The columns are {matrix.listed()}."
    )


def with_sample_names(matrix: Table, names: Collection[str]) -> tuple[Table, str]:
    """The matrix, with headings such as aln/s1.bam cut down to the sheet's `names`; and what was cut off."""
    known = {loosely(name) for name in names} - {""}
    readings = [
        (what, {at: name for at, name in cut.items() if loosely(name) in known})
        for what, cut in (*_of_files(matrix), *_of_quantities(matrix, known).items())
    ]
    most = max((len(set(found.values())) for _, found in readings), default=0)
    whole = len(known.intersection(map(loosely, matrix.header[1:])))
    # Where each heading has an ending of its own, as barcodes do, no one reading covers the samples.
    reached = {loosely(name) for what, found in readings if what for name in found.values()}
    if most <= max(whole, 1) or most < 0.8 * len(reached):
        return matrix, ""
    best = [(what, found) for what, found in readings if len(set(found.values())) == most]
    best = [each for each in readings if _NORMALISED.fullmatch(each[0]) and 2 * len(each[1]) > most] or best
    (what, found), first = best[0], min(best[0][1])
    if any(other.keys() != found.keys() for _, other in best):
        kinds = list(dict.fromkeys(each for each, _ in best))
        raise matrix.error(
            f"each sample has a column of {quoted(kinds, 12)}",
            f"Choose one kind, as with {option('columns', next(filter(_AMOUNT.search, kinds), what))}.",
        )
    notes.note(
        f"{matrix.source}: the column {matrix.listed([first])} is read as the sample "
        f"{quoted([found[first]])}, and likewise {counted(len(found) - 1, 'other')}."
    )
    if not what:
        return _renamed(matrix, found), what
    # Samples that the sheet lacks stay, so that they are named as left out.
    before, _, after = matrix.header[first].partition(found[first])
    alike = {
        at: name for at, name in enumerate(matrix.header) if name.startswith(before) and name.endswith(after)
    }
    taken = {at for _, other in readings for at in other}
    strays = {at: name for at, name in alike.items() if at not in taken and at in matrix.numeric}
    return _with_only(matrix, strays | found), what


def _of_files(matrix: Table) -> Iterator[tuple[str, Names]]:
    """Each way to shorten paths that treats them all alike."""
    paths = {at: re.split(r"[/\\]", name) for at, name in enumerate(matrix.header) if _FILE.fullmatch(name)}
    ending = len(os.path.commonprefix([path[-1][::-1] for path in paths.values()]))  # noqa: RUF071
    for cut in range(ending + 1):
        yield "", {at: path[-1][: len(path[-1]) - cut] for at, path in paths.items()}
    yield "", {at: path[-2] for at, path in paths.items() if len(path) > 1}


def _of_quantities(matrix: Table, known: Collection[str]) -> dict[str, Names]:
    """By what stands before or after the longest name that a heading holds, those names."""
    found: dict[str, Names] = defaultdict(dict)
    for at, heading in enumerate(matrix.header):
        if len(heading) > _LONGEST or TCGA.match(heading) or loosely(heading) in known:
            continue
        cuts = [
            (heading[: gap.start()], heading[gap.end() :]) for gap in re.finditer(f"[{_BETWEEN}]+", heading)
        ]
        fits = [
            (name, rest)
            for pair in cuts
            for name, rest in (pair, pair[::-1])
            if rest and loosely(name) in known
        ]
        # Numbers pass for names only after a quantity that is known, since a sheet is full of numbers.
        fits = [
            (name, rest) for name, rest in fits if not cells.is_number(name) or _NORMALISED.fullmatch(rest)
        ]
        if fits and at not in matrix.textual:
            name, rest = max(fits, key=lambda each: len(each[0]))
            found[rest][at] = name
    return found


def _renamed(matrix: Table, names: Mapping[int, str]) -> Table:
    return replace(matrix, header=[names.get(at, name) for at, name in enumerate(matrix.header)])


def _with_only(matrix: Table, samples: Mapping[int, str]) -> Table:
    """Those samples, and the columns that may name or label the features."""
    ids = (at for at in range(min(samples)) if has_role(matrix.header[at], Role.FEATURE))
    return _renamed(matrix, samples).only(sorted({0, *samples, *ids, *matrix.textual}))
