"""Planning a study: the power of the extreme score."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal, cast

import pandas as pd

from steadyrank import limits, notes
from steadyrank.errors import LimitError
from steadyrank.measures.extreme.chance import LUKES_FEATURES, noise_threshold
from steadyrank.measures.extreme.power import detected
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, NUMBER, TEXT, Column

MOST_SIMULATED = 500_000
"""Samples a class, summed over the designs of one call."""

_MOST_VALUES = 100
_SAMPLES = options.integer("Samples in each of the two classes, such as 30,60,90.", 1, limits.SAMPLES // 2)
_EFFECT = options.number(
    "How much of a range of 100 only one class reaches: Luke's Za, or 2·Zb.", 0, 100, ends=True
)
_SHAPE = options.choice("a: the controls' range is cut short. b: the cases' range is shifted.", "ab")
_THRESHOLD = options.integer(
    "A feature is detected above this score. By default, the score that noise reaches.", 0, limits.SAMPLES
)


@operation(
    [
        Column("samples", COUNT, "The samples in each class."),
        Column("shape", TEXT, "Luke's shape of feature: a or b."),
        Column("effect", NUMBER, "How much of a range of 100 only one class reaches."),
        Column("threshold", COUNT, "The score that a feature must pass."),
        Column("detected", COUNT, "The features that pass it, of 10,000 simulated."),
        Column("power", NUMBER, "Their share."),
    ],
    command="power",
    example="power --samples 30,60,90 --effect 20,30",
    route="/api/power",
)
def power(
    samples: Annotated[int | Sequence[int], options.series(_SAMPLES, _MOST_VALUES)],
    effect: Annotated[float | Sequence[float], options.series(_EFFECT, _MOST_VALUES)],
    shape: Annotated[Literal["a", "b"], _SHAPE] = "a",
    threshold: Annotated[int | None, _THRESHOLD] = None,
    seed: Annotated[int, options.integer("The seed of the simulation.", 0, 2**32 - 1)] = 0,
) -> pd.DataFrame:
    """Simulate how often the extreme score finds a feature, for each sample size and effect."""
    designs = list(product(cast("list[int]", samples), cast("list[float]", effect)))
    if (work := sum(n for n, _ in designs)) > MOST_SIMULATED:
        raise LimitError(
            f"These {len(designs):,} designs have {work:,} samples a class in all; "
            f"the limit is {MOST_SIMULATED:,}.\nAsk for fewer at a time."
        )
    rows = []
    for n, z in notes.progress(designs, "Simulating designs", len(designs)):
        to_pass = noise_threshold([n, n]) if threshold is None else threshold
        found = detected(n, shape, z, to_pass, seed)
        rows.append({"samples": n, "shape": shape, "effect": z, "threshold": to_pass, "detected": found})
    table = pd.DataFrame(rows)
    return table.assign(power=table["detected"] / LUKES_FEATURES)
