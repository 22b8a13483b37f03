"""The options that say what an experiment asks of its data set."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from steadyrank.analysis.asking import Asked
from steadyrank.analysis.contrast import Contrast
from steadyrank.operations import options
from steadyrank.operations.parameters import Parameter


def _text(name: str, metavar: str, help: str) -> Parameter:
    return Parameter(name, replace(options.text(name, help), metavar=metavar), None, str | None)


_WHERE = options.several(
    options.text(
        "condition",
        "Only the samples that meet these conditions, such as lineage=B,age>=18. Any of the six "
        "comparisons works, and a column that is repeated with = gives alternatives.",
    )
)

OF_THE_OUTCOME = [
    _text(
        "class", "COLUMN", "The sheet's column of classes. By default the data set's own outcome is taken."
    ),
    _text("outcome", "COLUMN", "The sheet's column with a number as the outcome, such as age."),
    _text(
        "time", "COLUMN", "The sheet's column of survival times. Of A,B, the first that is filled in counts."
    ),
    _text(
        "event",
        "COLUMN",
        "Its column of events: 1 where one was seen, 0 where censored. For other codes, COLUMN=VALUE.",
    ),
    _text(
        "reference",
        "LEVEL",
        "The class that the others are set against. Beside a case, all others are left out.",
    ),
]
CONTRAST = [
    *OF_THE_OUTCOME,
    _text(
        "case", "LEVEL", "Set this class against the rest or, if a reference is given, against that alone."
    ),
    Parameter("where", replace(_WHERE, metavar="CONDITION,…"), None, str | Sequence[str] | None),
    _text(
        "interaction",
        "COLUMN=LEVEL",
        "Ask whether the outcome's effect differs between a column's two levels, as with time=post: the "
        "effect in that level, less that in the other.",
    ),
]


def asked_in(given: dict[str, Any]) -> Asked:
    """The question among an operation's arguments."""
    contrast = Contrast(**{each.name: given.get(each.name) for each in fields(Contrast)})
    return Asked(
        given.get("covariates"), given.get("factors"), given.get("group"), given.get("drop_samples"), contrast
    )
