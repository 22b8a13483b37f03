"""Sets of features: modules, or gene sets."""

from collections.abc import Mapping
from dataclasses import dataclass

from steadyrank import limits
from steadyrank.errors import InputError
from steadyrank.model.names import check_distinct, check_names


@dataclass(frozen=True)
class ModuleSet:
    """Named sets of features. They may overlap."""

    sets: Mapping[str, tuple[str, ...]]

    def __post_init__(self) -> None:
        check_names("module", self.sets)
        members = {feature for features in self.sets.values() for feature in features}
        if not members:
            raise InputError("A module set needs at least one module with a feature in it.")
        check_distinct("feature", list(members), limits.FEATURES)
