"""`study --each`: an experiment for each level of a column, such as a cell type, and one table of all."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.analysis.conditions import column_in, conditions_in, levels_in
from steadyrank.errors import InputError, LimitError, UsageError, counted, quoted
from steadyrank.jobs.job import Job
from steadyrank.model.dataset import Samples
from steadyrank.model.names import checked_title
from steadyrank.model.question import Question
from steadyrank.notes import Caution, collected, note
from steadyrank.spelling import option


class Part(NamedTuple):
    job: Job
    design: dict[str, Any]


def for_each_level(
    known: Samples,
    column: str,
    name: str,
    design: dict[str, Any],
    plan: Callable[[str, dict[str, Any]], Part],
    has_report: bool,
) -> dict[str, Part]:
    """The plans, by level. A level with too few samples for the question is left out, and named."""
    sheet = known.whole_sheet
    column, conditions = column_in(sheet, column), conditions_in(design["where"] or (), sheet)
    levels = levels_in(sheet.take(np.flatnonzero(Question(where=conditions).meets(sheet))), column)
    if not levels:
        raise InputError(
            "None of the samples has a value in "
            f"{quoted([column])}{' and meets the conditions' * bool(conditions)}."
        )
    fewer = f"Choose some, as with {option('where', f'{column}={levels[0]},{column}={levels[-1]}')}"
    if len(levels) > limits.LEVELS:
        raise LimitError(
            f"{quoted([column])} has {len(levels):,} levels; the limit is {limits.LEVELS}.\n{fewer}."
        )
    names = {level: checked_title("experiment", f"{name}-{level}".replace("/", "_")) for level in levels}
    if len(set(names.values())) < len(names):
        raise InputError(f'Two levels of {quoted([column])} differ only in "/" and "_".\nRename one.')
    others = ["".join(each) for each in conditions if each.column != column]
    parts, refusals = {}, {}
    for level in levels:
        try:
            parts[level] = plan(names[level], design | {"where": [*others, f"{column}={level}"]})
        except LimitError:
            raise
        except InputError as refusal:
            refusals[level] = refusal
    if not parts:
        raise next(iter(refusals.values()))
    if has_report and len(parts) > limits.SHOWN_TOGETHER:
        raise UsageError(
            f"A report shows at most {limits.SHOWN_TOGETHER} experiments, and there would be "
            f"{len(parts):,}.\n{fewer}, or leave out {option('output')}."
        )
    for level, why in refusals.items():
        note(Caution(f"Warning: {column} {quoted([level])} is left out. {' '.join(str(why).splitlines())}"))
    return parts


def one_table(column: str, parts: Mapping[str, Part], select: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    """Each level's selection in turn. What is said of it begins with its experiment's name."""
    tables, heard = [], set()
    for level, (job, _) in parts.items():
        with collected(progress=True) as said:
            table = select(job.experiment)
        for text in (each for each in said if each not in heard or each is said[0]):
            note(text if isinstance(text, Caution) else f"{job.experiment}: {text}")
        heard.update(said)
        own = f"{column} (level)" if column in (*table, "experiment") else column
        tables.append(table.assign(**{"experiment": job.experiment, own: level}))
    note(
        f"The false discovery rate holds within each of the {counted(len(parts), 'level')}, not over all of "
        "them."
    )
    joined = pd.concat([each for each in tables if len(each)] or tables[:1], ignore_index=True)
    return joined.astype({own: object})
