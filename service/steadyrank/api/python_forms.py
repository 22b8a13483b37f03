"""Where a Python method differs from its command. generate.py takes all the rest from the declarations."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Method:
    owner: str
    name: str
    operation: str
    example: str = ""
    """By default it follows from the command's."""


@dataclass(frozen=True)
class Result:
    hint: str
    help: str
    code: str = "return answer"
    """What the method does with the operation's `answer`."""


WITHOUT_A_COMMAND = [
    Method(
        "experiment",
        "add_runs",
        "add_runs",
        'project.experiment("trial").add_runs({"a": ["CST3", "ZYX"], "b": ["ZYX", "CFD"]})',
    ),
    Method("experiment", "summary", "summary", 'project.experiment("golub").summary()'),
    Method("experiment", "plot", "plot", 'project.experiment("golub").plot("consensus", "consensus.pdf")'),
    Method("experiment", "report", "report", 'project.experiment("golub").report("golub.html")'),
    Method("experiment", "predict", "predict", 'project.experiment("golub-svm").predict("patient.csv")'),
    Method("dataset", "matrix", "stored_matrix", 'project.dataset("golub").matrix().values.mean(axis=1)'),
    Method("dataset", "summary", "dataset_summary", 'project.dataset("golub").summary()'),
]

READING = "What settles an input that has no safe reading by itself."

TABLE = Result("pd.DataFrame", "A table with these columns.")
DOCUMENT = Result("File", "A document that a notebook shows. Its `content` is the bytes of the file.")
RESULTS = {
    "configure": Result(TABLE.hint, TABLE.help, 'self.name = answer["experiment"][0]\nreturn answer'),
    "dataset_add": Result(
        "Dataset", "The stored data set.", 'return Dataset(self.client, answer["dataset"][0])'
    ),
    "db_backup": Result("Path", "The new file.", 'return Path(answer["store"][0])'),
    "db_copy": Result("str", "Where the copy is, without any password.", 'return str(answer["store"][0])'),
    "db_take_over": Result(
        "str | None",
        "The host that it belonged to, if any.",
        'return next(iter(answer["before"].dropna()), None)',
    ),
    "export": Result("File", "The store. Its `content` is the bytes of the file."),
    "stored_matrix": Result(
        "LabelledMatrix",
        "Its `values`, with a row for each of `features` and a column for each of `samples`, and what is "
        "known of those.",
    ),
}

BY_POSITION = {
    **dict.fromkeys(("annotate", "assess", "configure"), 0),
    **dict.fromkeys(("import", "shuffle"), 1),
    "signature": 2,
    "enrich": 2,
    **dict.fromkeys(("resample", "study"), 3),
    "modules_correlate": 4,
}
"""How many arguments may be given without their names, where that is not those before the first flag."""

_VALUES = "The values: a file, a DataFrame, an AnnData or a sparse matrix."
_SHEET = (
    "The sample sheet, or each sample's outcome: a file, a DataFrame, a Series or a mapping. An AnnData "
    "brings its own."
)
_HELP = {
    ("dataset_add dataset_append", "matrix"): _VALUES,
    ("study", "matrix"): f"{_VALUES} By default the stored data set of that name.",
    ("dataset_add dataset_append study", "samples"): _SHEET,
    ("add add_runs annotate", "samples"): "Each run's training samples: a file or table of run and sample, "
    "or a mapping.",
    ("add add_runs annotate", "errors"): "Each run's test errors: a file or table of run, k and error, or a "
    "mapping.",
    ("add add_runs", "meta"): "Keys and values to keep with each run.",
    ("configure", "universe"): "The features that the runs were ranked from: their number, their names, or "
    "a file.",
    ("resample", "ranker"): "A built-in ranker's name; a scikit-learn estimator; or a function ``f(X, y)`` "
    "of the training samples (a DataFrame with features in columns) and their outcome, which gives a score "
    "for each feature, or feature names, best first.",
    (
        "resample study",
        "classifier",
    ): 'The model behind the test errors: "logistic", as a new experiment has for '
    'classes; "svm"; or a scikit-learn estimator.',
    ("study", "ranker"): "A built-in ranker's name, or what else `Experiment.resample` takes. By default "
    "limma, or cox for survival.",
    ("resample shuffle enrich study", "scheduler"): "A Dask scheduler's address, or a `distributed.Client`.",
}
ARGUMENTS: dict[tuple[str, str], dict[str, Any]] = {
    **{
        (operation, name): {"help": text}
        for (some, name), text in _HELP.items()
        for operation in some.split()
    },
    ("add", "file"): {"name": "files", "help": "Files or folders of rankings."},
    ("dataset_add", "dataset"): {"name": "name"},
    ("db_backup", "target"): {"name": "file"},
    ("modules_add", "file"): {
        "name": "modules",
        "help": "A GMT file; a file or DataFrame of feature and module; a Series of each feature's module; "
        "or a mapping of each module to its features.",
    },
    ("plot", "format"): {
        "hint": 'Literal["png", "svg", "pdf"] | None',
        "default": None,
        "help": "The kind of file, where no name tells it. By default png.",
    },
    ("report", "format"): {
        "hint": 'Literal["html", "xlsx"] | None',
        "default": None,
        "help": "The kind of file, where no name tells it. By default html.",
    },
    ("resample", "dataset"): {"hint": "str | Dataset | None"},
}
"""By operation and parameter: another name, type, default or help than the declaration gives."""
