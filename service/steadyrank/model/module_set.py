"""Sets of features: modules, or gene sets."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from steadyrank import limits
from steadyrank.errors import InputError, quoted
from steadyrank.model.names import check_distinct, check_names


@dataclass(frozen=True)
class ModuleSetVersion:
    """A stored module set. Its content never changes: a replacement has another id."""

    id: int
    name: str
    feature_count: int


@dataclass(frozen=True)
class ModuleSet:
    """Named sets of features. They may overlap."""

    sets: Mapping[str, tuple[str, ...]]
    costs: Mapping[str, float] = field(default_factory=dict)
    """What a change of rank inside a module costs, from 0 (the default) to 1 (as if it were no module)."""

    def __post_init__(self) -> None:
        check_names("module", self.sets)
        members = {feature for features in self.sets.values() for feature in features}
        if not members:
            raise InputError("A module set needs at least one module with a feature in it.")
        check_distinct("feature", list(members), limits.FEATURES)
        if foreign := sorted(self.costs.keys() - self.sets.keys()):
            raise InputError(f"There is a cost for {quoted(foreign)}, which is no module of the set.")
        if wrong := [name for name, cost in self.costs.items() if not 0 <= cost <= 1]:
            raise InputError(
                f"A cost is from 0 to 1, but that of {quoted(wrong[:1])} is {self.costs[wrong[0]]:g}."
            )
