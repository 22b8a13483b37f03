"""Luke's power study: how often the extreme score finds a feature of a given shape."""

from typing import Literal

import numpy as np

from steadyrank.measures.compiled import blocks, on_all_cores
from steadyrank.measures.extreme.chance import LUKES_FEATURES

_VALUES_A_TASK = 1 << 19


def detected(samples: int, shape: Literal["a", "b"], effect: float, threshold: int, seed: int) -> int:
    """Of 10,000 simulated features, those that score above the threshold, with `samples` in each class.

    Shape a: cases are U(0, 100) and controls U(0, 100 − effect). Shape b: controls are U(0, 100) and cases
    are that plus effect/2. Either way, the effect is the length of the range that only one class reaches.
    One seed gives every effect the same draws, so that a power curve is smooth.
    """

    def some(features: slice) -> int:
        rng = np.random.default_rng([seed, samples, features.start])
        cases, controls = rng.uniform(0, 100, (2, features.stop - features.start, samples))
        if shape == "a":
            controls *= 1 - effect / 100
        else:
            cases += effect / 2
        # No values tie, so a count is the samples of one class that lie past all of the other.
        counts = [
            np.count_nonzero(past, axis=1)
            for one, other in [(cases, controls), (controls, cases)]
            for past in (one < other.min(axis=1, keepdims=True), one > other.max(axis=1, keepdims=True))
        ]
        return int(np.count_nonzero(np.max(counts, axis=0) > threshold))

    return sum(on_all_cores(some, blocks(LUKES_FEATURES, _VALUES_A_TASK // samples), "Simulating features"))
