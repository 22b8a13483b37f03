"""The built-in rankers. A new one is a function from a `Training` to a `Ranked`, and a line in `RANKERS`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from steadyrank import spelling
from steadyrank.analysis.all_samples import statistics as tests
from steadyrank.analysis.ranked import Ranked
from steadyrank.analysis.rankers import bioconductor, models, statistics
from steadyrank.errors import InputError, quoted, unknown
from steadyrank.model.outcome import KINDS, Kind, Outcome

SVM_COST = 100.0


@dataclass(frozen=True)
class BuiltIn:
    rank: Callable[..., Ranked]
    title: str
    """How a methods paragraph names it, after "ranked by"."""
    settings: Mapping[str, float] = field(default_factory=dict)
    """The keyword arguments of `rank`, all of which the recipe records. The user may set `C`.

    A change to a ranker that changes its lists needs a new keyword, which stops older runs being extended.
    """
    svm: str = "svm"
    """The kind of SVM that measures its test errors, where the user asks for one."""
    outcomes: tuple[Kind, ...] = ("classes",)
    adjusts: bool = False
    """Whether its model holds the covariates."""
    needs_counts: bool = False
    test: type[tests.Statistic] | None = None
    """Where its scores are test statistics, the same statistic as it is tested on all samples."""
    quick: bool = False
    """Whether threads serve it as well as processes: it works outside the interpreter's lock."""
    r_packages: tuple[str, ...] = ()

    @property
    def statistic(self) -> bool:
        return self.test is not None

    def software(self) -> dict[str, str]:
        """The versions of R and of its packages, if it uses them. It refuses where they are missing."""
        return bioconductor.versions(self.r_packages) if self.r_packages else {}


def _from_bioconductor(
    test: type[tests.FromBioconductor], title: str, *packages: str, **settings: float
) -> BuiltIn:
    return BuiltIn(
        partial(statistics.by_bioconductor, method=test.method, rule=f"the p-value of {title}, lowest first"),
        title,
        settings,
        outcomes=("classes", "number"),
        adjusts=True,
        needs_counts=True,
        test=test,
        quick=True,
        r_packages=packages,
    )


RANKERS = {
    "limma": BuiltIn(
        statistics.by_limma,
        "limma's moderated statistic",
        outcomes=("classes", "number"),
        adjusts=True,
        test=tests.Limma,
        quick=True,
    ),
    "cox": BuiltIn(
        statistics.by_cox,
        "the score test of a Cox model",
        outcomes=("survival",),
        adjusts=True,
        test=tests.CoxScore,
        quick=True,
    ),
    "voom": _from_bioconductor(tests.Voom, "limma-voom", "limma", "edgeR"),
    "edger": _from_bioconductor(tests.EdgeR, "edgeR's quasi-likelihood F test", "edgeR", "limma"),
    "deseq2": _from_bioconductor(tests.DESeq2, "DESeq2", "DESeq2", formula=True),
    "t": BuiltIn(
        statistics.by_t, "Welch's t, or the one-way F for more than two classes", test=tests.Welch, quick=True
    ),
    "extreme": BuiltIn(statistics.by_extreme, "the extreme score"),
    "svm-1rfe": BuiltIn(models.by_svm, "their weights in a linear SVM", {"C": SVM_COST}),
    "svm-rfe": BuiltIn(models.by_rfe, "recursive feature elimination with a linear SVM", {"C": SVM_COST}),
    "svm-erfe": BuiltIn(
        models.by_erfe, "entropy-based recursive feature elimination with a linear SVM", {"C": SVM_COST}
    ),
    "trsvm-1rfe": BuiltIn(
        models.by_ramps, "their weights in a terminated-ramp SVM", {"C": SVM_COST}, svm="trsvm"
    ),
    "lasso": BuiltIn(
        models.by_lasso,
        "the size of their lasso coefficients",
        {"C": 1.0, "tol": 1e-6},
        outcomes=("classes", "number", "survival"),
        quick=True,
    ),
    "forest": BuiltIn(
        models.by_forest,
        "their importance in a random forest",
        {"trees": 500},
        outcomes=("classes", "number"),
    ),
}


def built_in(name: str) -> BuiltIn:
    if name not in RANKERS:
        raise unknown("ranker", name, RANKERS)
    return RANKERS[name]


def default_ranker(outcome: Outcome) -> str:
    return next(name for name, ranker in RANKERS.items() if outcome.kind in ranker.outcomes)


def check(
    name: str,
    outcome: Outcome,
    counts: bool,
    numeric_covariates: Sequence[str] = (),
    interaction: bool = False,
) -> None:
    """Refuse a ranker that does not suit the data set, and name those that do."""
    ranker = built_in(name)
    suitable = [
        other
        for other, each in RANKERS.items()
        if outcome.kind in each.outcomes
        and (counts or not each.needs_counts)
        and (each.adjusts or not (numeric_covariates or interaction))
    ]
    if name in suitable:
        return
    if outcome.kind not in ranker.outcomes:
        taken = _either(KINDS[kind] for kind in ranker.outcomes)
        reason = f"takes {taken}, and the outcome {quoted([outcome.name])} is {KINDS[outcome.kind]}."
    elif ranker.needs_counts and not counts:
        reason = (
            "needs read counts, and this data set holds other values. "
            f"If they are counts, add it with {spelling.option('values', 'counts')}."
        )
    elif interaction:
        reason = "has no model that could hold an interaction."
    else:
        reason = f"cannot adjust for a numeric covariate, such as {quoted(numeric_covariates[:1])}."
    first, *others = suitable
    advice = _either([spelling.option("ranker", first), *(quoted([other]) for other in others)])
    raise InputError(f"The ranker {quoted([name])} {reason}\nUse {advice}.")


def _either(words: Iterable[str]) -> str:
    *most, last = words
    return f"{', '.join(most)} or {last}" if most else last
