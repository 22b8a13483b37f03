"""A ranker with its settings, and the model that measures its test errors."""

from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, Self, get_args

from steadyrank.errors import UsageError, quoted
from steadyrank.model.outcome import Outcome
from steadyrank.model.recipe import EXTERNAL, Procedure
from steadyrank.resampling.classifiers import Predict, predictor
from steadyrank.resampling.rankers import custom, provenance
from steadyrank.resampling.rankers.built_in import RANKERS, SVM_COST, built_in
from steadyrank.resampling.training import Rank
from steadyrank.spelling import option


def described(
    ranker: Any,
    outcome: Outcome,
    *,
    C: float | None = None,
    classifier: Any = None,
    best: custom.Best | None = None,
    standardise: bool = True,
) -> Procedure:
    """What a recipe records of a built-in ranker's name, "external", a function or an estimator."""
    if best not in (None, *get_args(custom.Best)):
        raise UsageError(f"{option('best')} is one of {quoted(get_args(custom.Best))}; got {quoted([best])}.")
    if (best and not _is_function(ranker)) or (isinstance(ranker, str) and not standardise):
        raise UsageError(
            f"{option('best')} is for a function, and {option('standardise')} for a function or an estimator."
        )
    if classifier is not None and not _is_estimator(classifier):
        raise UsageError(
            f"{option('classifier')} must be an instance of a scikit-learn estimator; got {classifier!r}."
        )
    software = {package: version(package) for package in ("steadyrank", "scikit-learn", "numpy")}
    if isinstance(ranker, str) and ranker == EXTERNAL:
        if C is not None or classifier is not None:
            raise UsageError(f"An external ranker takes no {option('C' if C else 'classifier')}.")
        return Procedure(EXTERNAL, EXTERNAL, software={"steadyrank": software["steadyrank"]})
    cost, ramped, own_code = SVM_COST if C is None else float(C), False, [classifier]
    settings: dict[str, Any]
    if isinstance(ranker, str):
        known = built_in(ranker)
        settings = {**known.settings, **({"C": float(C)} if C and "C" in known.settings else {})}
        software |= known.software()
        # The lasso's C sets the length of its lists, and is on another scale than an SVM's.
        cost, ramped = SVM_COST if ranker == "lasso" else cost, known.classifier == "trsvm"
    elif _is_function(ranker) or _is_estimator(ranker):
        settings, own_code = {"standardise": bool(standardise)}, [ranker, classifier]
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
    model = dict(predictor(outcome, C=cost, ramped=ramped, estimator=classifier)[1])
    return Procedure(
        ranker=ranker if isinstance(ranker, str) else provenance.name_of(ranker),
        origin="built-in" if isinstance(ranker, str) else "python",
        statistic=isinstance(ranker, str) and known.statistic,
        classifier=model.pop("classifier") if classifier is None else provenance.name_of(classifier),
        source="\n\n".join(map(provenance.source_of, own_code)) or None,
        software=software,
        settings=settings | model,
    )


@dataclass(frozen=True, eq=False)
class Method:
    rank: Rank
    predict: Predict
    statistic: bool = False
    """Whether the scores are a test statistic, of every feature that varies."""
    threads: bool = False
    """Whether threads can run it side by side."""
    own_code: bool = False
    own_model: bool = False
    """Whether the ranker is the user's; whether the model behind the test errors is."""

    @classmethod
    def of(
        cls,
        procedure: Procedure,
        outcome: Outcome,
        ranker: Any,
        classifier: Any = None,
        *,
        orient: bool = True,
    ) -> Self:
        """As a recipe has it. The user's own `ranker` and `classifier` are not in the recipe."""
        settings = procedure.settings
        cost, ramped = settings.get("classifier_C", SVM_COST), procedure.classifier == "trsvm"
        predict = predictor(outcome, C=cost, ramped=ramped, estimator=classifier)[0]
        own_model = classifier is not None
        if procedure.origin == "built-in":
            known = built_in(procedure.ranker, recorded=settings)
            own = {name: settings.get(name, default) for name, default in known.settings.items()}
            threads = known.quick and not own_model
            return cls(partial(known.rank, **own), predict, known.statistic, threads, own_model=own_model)
        rank: Rank
        standardise = settings["standardise"]
        if _is_function(ranker):
            rank = partial(
                custom.by_function, function=ranker, best=settings.get("best"), standardise=standardise
            )
            rank = partial(custom.oriented, rank=rank) if orient else rank
        elif _is_estimator(ranker):
            rank = partial(custom.by_estimator, estimator=ranker, standardise=standardise)
        else:
            raise UsageError(f"{option('ranker')} must be a function or an estimator; got {ranker!r}.")
        return cls(rank, predict, own_code=True, own_model=own_model)


def _is_function(ranker: Any) -> bool:
    return callable(ranker) and not hasattr(ranker, "fit")


def _is_estimator(ranker: Any) -> bool:
    return hasattr(ranker, "fit") and not isinstance(ranker, type)
