"""Telling training samples from test samples, in a table that lists both."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role, key
from steadyrank.inputs.tables.table import Table

_TRAIN = re.compile(r"(is|in)?(train(ing)?|analysis|inbag|in)(set|data)?")
_TEST = re.compile(r"(is|in)?(test(ing)?|val(id(ation)?)?|holdout|heldout|assessment|oob|out)(set|data)?")
_ROLE_COLUMNS = ("role", "set", "subset", "partition", "data", "use")
_YES = cells.TRUE | {"t", "yes", "y", "1"}
_NO = cells.FALSE | {"f", "no", "n", "0"}


def training_rows(table: Table) -> Table:
    """The table without its test rows, and without the column that marks them."""
    others = [at for at, name in enumerate(table.header) if not has_role(name, Role.SAMPLE, Role.RUN)]
    marks = {at: mark for at in others if (mark := _trains(table, at)) is not None}
    if not marks or not len(table):
        return table
    rows = np.flatnonzero(np.all(list(marks.values()), axis=0))
    if not len(rows):
        raise table.error(f"{table.listed(marks)} marks no sample for training", "Give the training samples.")
    if left_out := len(table) - len(rows):
        notes.note(f"{table.source}: left out {counted(left_out, 'row')} of test samples.")
    kept = [at for at in range(len(table.header)) if at not in marks]
    header, columns = [table.header[at] for at in kept], [table.columns[at] for at in kept]
    return replace(table, header=header, columns=columns).take(rows)


def _trains(table: Table, column: int) -> NDArray[np.bool_] | None:
    """Which rows the column marks for training, or None if it is about something else."""
    heading = key(table.header[column])
    codes, values = pd.factorize(table.text(column).to_numpy(zero_copy_only=False))
    words = [key(value) for value in values]
    if _TRAIN.fullmatch(heading) and (_YES | _NO).intersection(words):
        train, test = _YES, _NO
    elif _TEST.fullmatch(heading):
        train, test = _NO, _YES
    else:
        train, test = frozenset(filter(_TRAIN.fullmatch, words)), frozenset(filter(_TEST.fullmatch, words))
        by_heading = heading in _ROLE_COLUMNS and len(words) > 1
        if not (train or test.issuperset(words) or by_heading):
            return None
    if unknown := [code for code, word in enumerate(words) if word not in train and word not in test]:
        raise table.error(
            f"{quoted(values[unknown])} in {table.listed([column])} may mark training or test samples",
            'Write train or test in a column "role", or give only the training rows, without this column.',
            [int((codes == unknown[0]).argmax())],
        )
    return np.array([word in train for word in words])[codes]
