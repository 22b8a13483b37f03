"""One multinomial fit, whose coefficients for each class look like those of several runs.

glmnet centres the classes' intercepts, so they add up to 0. Those of separate fits do not.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from steadyrank.errors import InputError, quoted
from steadyrank.inputs.rankings.concordance import Numbers
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables.known_columns import is_run_name
from steadyrank.inputs.tables.name_columns import INTERCEPTS
from steadyrank.spelling import option


def are_classes(names: Sequence[str], intercepts: Numbers) -> bool:
    if len(names) < 2 or is_run_name(names[0]) or not np.isfinite(intercepts).all():
        return False
    return bool(abs(intercepts.sum()) <= 1e-6 * np.abs(intercepts).sum())


def one_fit(what: str, classes: Sequence[str], fix: str) -> InputError:
    return InputError(
        f"{what}: the intercepts of {quoted(classes)} add up to 0, so these seem to be the classes of one "
        f"multinomial fit, and not several runs.\n{fix}"
    )


def stacked_classes(what: str, value: object, reading: Reading) -> pd.DataFrame | None:
    """If the value is coef() of a multinomial fit, a long table of it with the column class."""
    if not isinstance(value, Mapping) or not all(map(_has_intercept, value.values())):
        return None
    parts = {str(name): pd.DataFrame(each) for name, each in value.items()}
    if not are_classes(list(parts), np.array([each.iloc[0, -1] for each in parts.values()], np.float64)):
        return None
    if not (reading.where or reading.split or reading.duplicates == "best"):
        raise one_fit(
            what,
            list(parts),
            f"Rank each feature by its largest coefficient in any class ({option('duplicates', 'best')}), "
            f"keep one class ({option('where', 'class=' + next(iter(parts)))}), "
            f"or make a run of each ({option('split', 'class')}).",
        )
    named = {name: each.rename(index={"": INTERCEPTS[0]}) for name, each in parts.items()}
    return pd.concat(named, names=["class", "feature"])


def _has_intercept(part: object) -> bool:
    """glmnet may leave the intercept of a class without a name."""
    if not isinstance(part, pd.DataFrame | pd.Series) or part.empty or part.index[0] not in ("", *INTERCEPTS):
        return False
    return all(dtype.kind == "f" for dtype in pd.DataFrame(part).dtypes)
