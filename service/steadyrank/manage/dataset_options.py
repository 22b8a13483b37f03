"""The options that say how to read a study's matrix and sample sheet."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from steadyrank.inputs.datasets.choices import Duplicates
from steadyrank.manage.reading_options import READING
from steadyrank.model.dataset import VALUES, Values
from steadyrank.operations import options
from steadyrank.operations.parameters import Option, Parameter


def _column(name: str, help: str) -> Parameter:
    return Parameter(name, replace(options.name("column", help), metavar="COLUMN"), None, str | None)


def _columns(help: str) -> Option:
    one = options.name("column", help)

    def parse(given: Any) -> list[str]:
        return [
            one.parse(each) for each in (given.split(",") if isinstance(given, str) else given) if each != ""
        ]

    return Option(help, parse, metavar="COLUMN,…")


_OUTCOME = [
    _column("class", "The sheet's column of classes."),
    _column("outcome", "The sheet's column with a number as the outcome, such as age."),
    _column("time", "The sheet's column of survival times. Of A,B, the first that is filled in counts."),
    _column(
        "event",
        "Its column of events: 1 where one was seen, 0 where censored. For other codes, COLUMN=VALUE.",
    ),
]
_DUPLICATES = options.choice(
    "What to do with a feature's name that repeats: add its rows, average them, or keep each under a number.",
    get_args(Duplicates),
)
_COLUMNS = options.name(
    "text", "Only the columns that hold this text, such as LFQ intensity, which is taken off their names."
)
OF_A_MATRIX = [
    Parameter(
        "layer",
        options.name("layer", "The layer of an AnnData to take in the place of X, or .raw."),
        None,
        str | None,
    ),
    _column("id", "The matrix's column of names: its name, or its number from 1."),
    Parameter(
        "sheet", options.name("sheet", "The workbook's sheet that holds the matrix."), None, str | None
    ),
    Parameter("duplicates", _DUPLICATES, None, Duplicates | None),
    Parameter("columns", replace(_COLUMNS, metavar="TEXT"), None, str | None),
    READING["max_bytes"],
]
_REFERENCE = options.name(
    "class",
    "The class that the others are set against. By default a factor's first level, or the first by name.",
)
_VALUES = options.choice(
    "Read counts; intensities, in which 0 is missing; relative values, such as TPM; or measured values, "
    "which are ready to compare. By default, what they look like.",
    VALUES,
)
_LABELS = options.file("A table of feature and label, such as probe and gene symbol.")
_FACTORS = _columns("The sheet's columns whose numbers only name groups, such as a batch.")
_COVARIATES = _columns("The sheet's columns that its experiments adjust for by default.")
_COMBINE = Parameter(
    "combine",
    _columns(
        "Make one sample of those that share these columns, such as donor,cell_type: counts are added, and "
        "other values averaged."
    ),
    (),
    str | Sequence[str],
)
_SIZES = Parameter(
    "library_sizes",
    options.file(
        "The counts' own normalisation, in the place of TMM: a table of sample and effective library size "
        "or size factor, or a matrix of those like the counts."
    ),
    None,
    Any,
)

DATASET_OPTIONS = [
    *_OUTCOME,
    Parameter("reference", replace(_REFERENCE, metavar="LEVEL"), None, str | None),
    Parameter("values", _VALUES, None, Values | None),
    Parameter("labels", _LABELS, None, Any),
    Parameter("factors", _FACTORS, (), str | Sequence[str]),
    Parameter("covariates", _COVARIATES, (), str | Sequence[str]),
    _SIZES,
    _COMBINE,
    *OF_A_MATRIX,
]
OF_NEW_SAMPLES = [*_OUTCOME, _COMBINE, *OF_A_MATRIX]
