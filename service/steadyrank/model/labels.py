"""Labels: the names that people know features by, such as a probe's gene symbol.

Several features may share a label, and stay features of their own.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from steadyrank import limits
from steadyrank.errors import LimitError
from steadyrank.model.names import check_names

# How annotation files part the genes of a probe, or of a protein group, that has several.
_BETWEEN_GENES = re.compile(r"\s*(?:///|;)\s*")


def check_labels(labels: Mapping[str, str]) -> None:
    if len(labels) > limits.FEATURES:
        raise LimitError(f"There are {len(labels):,} labels; the limit is {limits.FEATURES:,}.")
    check_names("feature", labels)
    check_names("label", set(labels.values()))


def names_in_label(label: str) -> list[str]:
    """The label, and each of its genes if it lists several.

    >>> names_in_label("DDR1 /// MIR4640")
    ['DDR1 /// MIR4640', 'DDR1', 'MIR4640']
    """
    return list(filter(None, dict.fromkeys([label, *_BETWEEN_GENES.split(label)])))


def genes_in_label(label: str) -> list[str]:
    """Each gene that it lists, which is often only itself."""
    return names_in_label(label)[1:] or [label]


def matched_sets(
    sets: Mapping[str, Iterable[str]], features: Collection[str], labels: Mapping[str, str]
) -> dict[str, list[str]]:
    """Each set, as those of `features` that its members stand for. A set that has none is left empty.

    A member that names a feature stands for it. Any other stands for every feature with that label.

    >>> matched_sets({"kinases": ["ABL1", "p3", "SRC"]}, ["p1", "p2", "p3"], {"p1": "ABL1", "p2": "ABL1"})
    {'kinases': ['p1', 'p2', 'p3']}
    """
    named = set(features)
    labelled: dict[str, list[str]] = defaultdict(list)
    for feature in sorted(named.intersection(labels)):
        for name in names_in_label(labels[feature]):
            labelled[name].append(feature)

    def meant(member: str) -> Iterable[str]:
        return (member,) if member in named else labelled.get(member, ())

    return {
        name: list(dict.fromkeys(feature for member in members for feature in meant(member)))
        for name, members in sets.items()
    }
