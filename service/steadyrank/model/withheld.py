"""What an experiment keeps of its cohort when the data set is deleted, or stays behind at an export.

Nothing here tells of a single sample. A digest can only confirm a guess at the whole cohort.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from steadyrank.model.dataset import DatasetVersion, Samples
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import checked, fingerprint


@dataclass(frozen=True)
class CohortDigest:
    """Enough to recognise the same samples again. A digest is empty where it could not be made."""

    samples: int = 0
    names: str = ""
    values: str = ""
    dataset: str = ""
    """The digest of the values of the whole data set that the samples come from."""
    dataset_samples: int = 0

    @classmethod
    def of(cls, names: Collection[str], linked: Samples | None) -> Self:
        by_name = fingerprint(sorted(names)) if names else ""
        if linked is None or not names or not set(names).issubset(linked.names):
            return cls(len(names), by_name)
        values = fingerprint(sorted(linked.digests[at] for at in linked.positions(names)))
        return cls(len(names), by_name, values, fingerprint(sorted(linked.digests)), len(linked.names))

    def must_overlap(self, other: Self) -> bool:
        """Whether the samples are the same, or together are more than the data set that both come from."""
        if not (self.values and other.values):
            return bool(self.names) and self.names == other.names
        too_many = self.dataset == other.dataset and self.samples + other.samples > self.dataset_samples
        return self.values == other.values or too_many


@dataclass(frozen=True)
class Withheld:
    cohort: CohortDigest = CohortDigest()
    dropped: int = 0
    """The number of samples that the recipe left out by name."""
    out_of_date: bool = False
    """Whether the runs were already out of date, which cannot be worked out again without the data."""
    stale_errors: tuple[str, ...] = ()
    """The `measured_on` digests of the test errors that were out of date."""
    stale_signatures: tuple[str, ...] = ()
    """The `data` digests of the signatures that were out of date."""


def withheld_from(stored: Mapping[str, Any] | None) -> Withheld:
    return checked(Withheld, stored) if stored else Withheld()


def stale_among(
    annotations: Iterable[Annotation],
    linked: Samples | None,
    version: DatasetVersion | None,
    withheld: Withheld,
) -> list[bool]:
    """For each annotation, whether its errors were measured on other content than is linked.

    Where the data or the names are gone, it goes by what was known until then.
    """
    upgraded = version and f"data set {version.id}"  # All that format 0001 could tell.

    @cache
    def digest(names: frozenset[str]) -> str | None:
        return linked.digest(names) if linked and names.issubset(linked.names) else None

    def is_stale(each: Annotation) -> bool:
        if linked is None or each.outline:
            return each.measured_on in withheld.stale_errors
        return each.measured_on not in (None, upgraded) and digest(each.named) != each.measured_on

    return list(map(is_stale, annotations))
