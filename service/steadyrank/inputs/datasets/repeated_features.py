"""Features that a matrix names more than once, as a table of gene symbols does."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.inputs.datasets.choices import Duplicates
from steadyrank.spelling import option

Numbers = NDArray[np.float64]


def ways_out(other_names: str | None = None) -> str:
    other = (
        f"Name the features by another column ({option('id', other_names)}), or add" if other_names else "Add"
    )
    return (
        f"{other} their counts ({option('duplicates', 'sum')}), average their values "
        f"({option('duplicates', 'mean')}), or keep each under a number ({option('duplicates', 'keep')})."
    )


def once_each(
    features: Sequence[str],
    values: Numbers,
    labels: Mapping[str, str],
    rule: Duplicates | None,
    zero_is_missing: bool,
) -> tuple[list[str], Numbers, dict[str, str]]:
    """The features, values and labels after the rule. A missing value plays no part in a sum or a mean."""
    times = Counter(features if rule else ())
    if not (repeated := [name for name, count in times.items() if count > 1]):
        return list(features), values, dict(labels)
    done = {"sum": "Added up", "mean": "Averaged", "keep": "Numbered"}[str(rule)]
    notes.note(f"{done}, as their names repeat: {counted(len(repeated), 'feature')}, {quoted(repeated)}.")
    if rule == "keep":
        seen, names, mark = Counter[str](), [], "."
        while any(f"{name}{mark}{number + 1}" in times for name in repeated for number in range(times[name])):
            mark += "."
        for name in features:
            seen[name] += 1
            names.append(f"{name}{mark}{seen[name]}" if times[name] > 1 else name)
        pairs = zip(names, features, strict=True)
        return names, values, {new: labels.get(old, old) for new, old in pairs if new != old or old in labels}
    grouped = pd.DataFrame(np.where(values == 0, np.nan, values) if zero_is_missing else values).groupby(
        pd.factorize(np.array(features, object))[0]
    )
    return (
        list(times),
        (grouped.sum(min_count=1) if rule == "sum" else grouped.mean()).to_numpy(),
        dict(labels),
    )
