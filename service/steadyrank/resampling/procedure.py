"""A ranker with its settings, and the classifier that measures its test errors."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, get_args

from steadyrank.errors import UsageError, quoted, unknown
from steadyrank.resampling import classifiers
from steadyrank.resampling.classifiers import Classify
from steadyrank.resampling.rankers import custom, svm
from steadyrank.resampling.rankers.built_in import RANKERS, SVM_COST
from steadyrank.resampling.rankers.identity import described
from steadyrank.resampling.training import Rank


@dataclass(frozen=True, eq=False)
class Method:
    rank: Rank
    classify: Classify
    settings: dict[str, Any]
    """What the recipe records: all that decides the results."""

    @classmethod
    def of(
        cls,
        ranker: Any,
        *,
        C: float | None = None,
        classifier: Any = None,
        best: custom.Best | None = None,
        standardise: bool = True,
    ) -> Self:
        """From a built-in ranker's name, a function or an estimator."""
        if C is not None and not 0 < C < math.inf:
            raise UsageError(f"--C must be above 0; got {C}.")
        if best not in (None, *get_args(custom.Best)):
            raise UsageError(f"best is one of {quoted(get_args(custom.Best))}; got {quoted([best])}.")
        is_function = callable(ranker) and not hasattr(ranker, "fit")
        if (best and not is_function) or (isinstance(ranker, str) and not standardise):
            raise UsageError("best is for a function, and standardise for a function or an estimator.")
        settings: dict[str, Any] = {"ranker": ranker if isinstance(ranker, str) else described(ranker)}
        kind, cost = "svm", SVM_COST if C is None else float(C)
        rank: Rank
        if isinstance(ranker, str):
            if ranker not in RANKERS:
                raise unknown("ranker", ranker, RANKERS)
            own = dict(RANKERS[ranker].settings)
            if C is not None and "C" in own:
                own["C"] = float(C)
            rank, kind = partial(RANKERS[ranker].rank, **own), RANKERS[ranker].classifier
            settings |= own
            # The lasso's C sets the length of its lists, and is on another scale than an SVM's.
            cost = SVM_COST if ranker == "lasso" else cost
        elif is_function:
            rank = partial(custom.by_function, function=ranker, best=best, standardise=standardise)
            settings |= {"best": best, "standardise": standardise}
        elif hasattr(ranker, "fit") and not isinstance(ranker, type):
            rank = partial(custom.by_estimator, estimator=ranker, standardise=standardise)
            settings["standardise"] = standardise
        else:
            raise UsageError(
                f"A ranker is one of {quoted(RANKERS, len(RANKERS))}, a function, "
                f"or an instance of a scikit-learn estimator; got {ranker!r}."
            )
        if classifier is None:
            settings |= {"classifier": kind, "classifier_C": cost, "svm_tol": svm.TOLERANCE}
            return cls(rank, partial(classifiers.by_svm, C=cost, ramped=kind == "trsvm"), settings)
        if not hasattr(classifier, "fit") or isinstance(classifier, type):
            raise UsageError(
                f"classifier must be an instance of a scikit-learn classifier; got {classifier!r}."
            )
        settings["classifier"] = described(classifier)
        return cls(rank, partial(classifiers.by_estimator, estimator=classifier), settings)
