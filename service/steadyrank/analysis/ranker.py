"""A ranker with its settings, and the model that measures its test errors."""

from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, Self, get_args

from steadyrank.analysis.all_samples.statistics import Statistic
from steadyrank.analysis.classifiers import CLASSIFIERS, MODELS, RIDGES, Predict, predictor
from steadyrank.analysis.rankers import custom, provenance, svm
from steadyrank.analysis.rankers.built_in import RANKERS, SVM_COST, built_in
from steadyrank.analysis.training import Rank
from steadyrank.errors import UsageError, quoted
from steadyrank.model.outcome import Classes, Outcome
from steadyrank.model.recipe import EXTERNAL, RankerSpec
from steadyrank.spelling import command, option


def described(
    ranker: Any,
    outcome: Outcome,
    *,
    C: float | None = None,
    classifier: Any = None,
    best: custom.Best | None = None,
    standardise: bool | None = None,
) -> RankerSpec:
    """What a recipe records of a built-in ranker's name, "external", a function or an estimator."""
    standardise = None if standardise is None else bool(standardise)
    if best not in (None, *get_args(custom.Best)):
        raise UsageError(f"{option('best')} is one of {quoted(get_args(custom.Best))}; got {quoted([best])}.")
    if (best and not _is_function(ranker)) or (isinstance(ranker, str) and standardise is False):
        raise UsageError(
            f"{option('best')} is for a function, and {option('standardise')} for a function or an estimator."
        )
    named = classifier if isinstance(classifier, str) else None
    if classifier is not None and named not in CLASSIFIERS and not _is_estimator(classifier):
        raise UsageError(
            f"{option('classifier')} is logistic, svm, or in Python an instance of a scikit-learn estimator; "
            f"got {quoted([classifier])}."
        )
    estimator = None if named else classifier
    software = {package: version(package) for package in ("steadyrank", "scikit-learn", "numpy")}
    if isinstance(ranker, str) and ranker == EXTERNAL:
        if C is not None or classifier is not None:
            raise UsageError(
                f"An external ranker takes no {option('C' if C else 'classifier')}. Its test errors come "
                f"from {command('assess')}."
            )
        return RankerSpec(EXTERNAL, EXTERNAL, software={"steadyrank": software["steadyrank"]})
    cost, kind_of_svm, own_code = SVM_COST if C is None else float(C), "svm", [estimator]
    settings: dict[str, Any]
    if isinstance(ranker, str):
        known = built_in(ranker)
        settings = {**known.settings, **({"C": float(C)} if C and "C" in known.settings else {})}
        software |= known.software()
        # The lasso's C sets the length of its lists, and is on another scale than an SVM's.
        cost, kind_of_svm = SVM_COST if ranker == "lasso" else cost, known.svm
    elif _is_function(ranker) or _is_estimator(ranker):
        settings, own_code = {"standardise": standardise is not False}, [ranker, estimator]
        if _is_function(ranker):
            settings |= {"best": best, "takes_sheet": custom.takes_sheet(ranker)}
    else:
        raise UsageError(
            f"A ranker is one of {quoted(RANKERS, len(RANKERS))}, a function, "
            f"or an instance of a scikit-learn estimator; got {ranker!r}."
        )
    own_code = [each for each in own_code if each is not None]
    for each in own_code:
        software |= provenance.packages_of(each)
    if C is not None and "C" not in settings and estimator is None and isinstance(outcome, Classes):
        if named == "logistic":
            raise UsageError(f"{option('C')} is an SVM's or a lasso's, and neither is asked for.")
        named = "svm"  # Nothing else here has a cost.
    predictor(outcome, classifier)
    model = kind_of_svm if named == "svm" else RIDGES[outcome.kind]
    if estimator is None:
        is_svm = named == "svm"
        settings |= (
            {"classifier_C": cost, "svm_tol": svm.TOLERANCE} if is_svm else {"classifier_penalty": 1.0}
        )
    return RankerSpec(
        name=ranker if isinstance(ranker, str) else provenance.name_of(ranker),
        origin="built-in" if isinstance(ranker, str) else "python",
        statistic=isinstance(ranker, str) and known.statistic,
        classifier=model if estimator is None else provenance.name_of(estimator),
        source="\n\n".join(map(provenance.source_of, own_code)) or None,
        software=software,
        settings=settings,
    )


def is_still_offered(spec: RankerSpec) -> bool:
    """Whether a built-in ranker still works as it did when the recipe recorded its settings."""
    recorded = {name for name in spec.settings if not name.startswith(("classifier_", "svm_"))}
    return spec.origin != "built-in" or (
        spec.name in RANKERS and recorded == set(RANKERS[spec.name].settings)
    )


@dataclass(frozen=True, eq=False)
class Ranker:
    """A ranker that is ready to run, with the model that measures its test errors."""

    rank: Rank
    predict: Predict
    test: type[Statistic] | None = None
    """Where the scores are a test statistic of every feature that varies, its test on all samples."""
    threads: bool = False
    """Whether threads can run it side by side."""
    own_code: bool = False
    """Whether the ranker is the user's own."""
    own_model: bool = False
    """Whether the model behind the test errors is the user's own."""

    @property
    def statistic(self) -> bool:
        return self.test is not None

    @classmethod
    def of(cls, spec: RankerSpec, outcome: Outcome, ranker: Any = None, classifier: Any = None) -> Self:
        """Follow a recipe. The user's own `ranker` and `classifier` must be given, as it holds no code."""
        settings, own_model = spec.settings, _is_estimator(classifier)
        model = classifier if own_model else spec.classifier if spec.classifier in MODELS else None
        predict = predictor(outcome, model, settings.get("classifier_C", SVM_COST))
        if spec.origin == "built-in":
            known = built_in(spec.name)
            own = {name: settings.get(name, default) for name, default in known.settings.items()}
            threads = known.quick and not own_model
            return cls(partial(known.rank, **own), predict, known.test, threads, own_model=own_model)
        rank: Rank
        standardise = settings["standardise"]
        if _is_function(ranker):
            rank = partial(
                custom.by_function, function=ranker, best=settings.get("best"), standardise=standardise
            )
            rank = partial(custom.oriented, rank=rank)
        elif _is_estimator(ranker):
            rank = partial(custom.by_estimator, estimator=ranker, standardise=standardise)
        else:
            raise UsageError(f"{option('ranker')} must be a function or an estimator; got {ranker!r}.")
        return cls(rank, predict, own_code=True, own_model=own_model)


def _is_function(ranker: Any) -> bool:
    return callable(ranker) and not hasattr(ranker, "fit")


def _is_estimator(ranker: Any) -> bool:
    return hasattr(ranker, "fit") and not isinstance(ranker, type)
