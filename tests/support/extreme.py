"""The extreme score, as its definition reads."""

import math
from fractions import Fraction


def literal_ends(values, classes):
    """(count, class) at the low end and at the high end."""
    ends = []
    for descending in (False, True):
        counted = []
        for level in sorted({value for value in values if not math.isnan(value)}, reverse=descending):
            block = [kind for value, kind in zip(values, classes, strict=True) if value == level]
            if len({*counted, *block}) > 1:
                break
            counted += block
        ends.append((len(counted), counted[0] if counted else -1))
    return ends


def literal_score(values, classes):
    return max(count for count, _ in literal_ends(values, classes))


def literal_p_class(values, classes):
    known = [kind for value, kind in zip(values, classes, strict=True) if not math.isnan(value)]
    chance = min(
        Fraction(math.perm(known.count(kind), count), math.perm(len(known), count))
        for count, kind in literal_ends(values, classes)
    )
    return min(1, 2 * max(len(set(known)), 1) * chance)
