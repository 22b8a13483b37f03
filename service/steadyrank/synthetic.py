"""Data whose answer is known: the fX/Y sets of Jurman et al. (2008)."""

import numpy as np
import pandas as pd

from steadyrank.errors import UsageError


def make(
    informative: int, features: int = 100, *, samples: int = 100, seed: int = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """The data set f`informative`/`features`: a matrix with features in rows, and each sample's class.

    Half of the samples are of class "1" and half of class "-1". A value of one of the first `informative`
    features is normal around its sample's class, with σ from U(0.1, 1). Any other value is normal with a
    mean from U(−2, 2) and σ from U(0, 1), whatever the class. With `informative` 0, all is noise.

    >>> matrix, classes = make(10, 100)
    >>> matrix.shape, matrix.index[0], classes.value_counts().tolist()
    ((100, 100), 'f001', [50, 50])
    """
    if not 0 <= informative <= features or features < 1 or samples < 2:
        raise UsageError(
            "Synthetic data needs a feature, two samples, and no more informative features than features; "
            f"got f{informative}/{features} with {samples} samples."
        )
    random = np.random.default_rng(seed)
    signs = np.where(np.arange(samples) < samples / 2, 1, -1)
    signal, noise = (informative, samples), (features - informative, samples)
    values = np.vstack(
        [
            random.normal(signs, random.uniform(0.1, 1, signal)),
            random.normal(random.uniform(-2, 2, noise), random.uniform(0, 1, noise)),
        ]
    )
    names = _numbered("sample", samples)
    matrix = pd.DataFrame(values, index=_numbered("feature", features), columns=names)
    return matrix, pd.Series(signs.astype(str), index=names, name="class")


def _numbered(kind: str, count: int) -> pd.Index:
    return pd.Index([f"{kind[0]}{number:0{len(str(count))}d}" for number in range(1, count + 1)], name=kind)
