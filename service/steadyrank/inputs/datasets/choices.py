"""What a user can say about a data set's files, where they do not speak for themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from steadyrank import limits
from steadyrank.errors import UsageError, quoted
from steadyrank.spelling import option


@dataclass(frozen=True)
class DatasetReading:
    class_column: str | None = None
    reference: str | None = None
    outcome: str | None = None
    time: str | None = None
    event: str | None = None
    """A column, or COLUMN=VALUE where that value marks an event."""
    values: Literal["counts", "measured"] | None = None
    factors: Sequence[str] = ()
    """Columns of the sheet whose numbers only name groups."""
    covariates: Sequence[str] = ()
    """Columns of the sheet that its experiments adjust for by default."""
    layer: str | None = None
    max_bytes: int = limits.FILE_BYTES

    def __post_init__(self) -> None:
        given = {"class": self.class_column, "outcome": self.outcome, "time": self.time or self.event}
        if len(named := [option(name) for name, column in given.items() if column is not None]) > 1:
            raise UsageError(
                f"A data set has one outcome, so {' and '.join(named)} do not go together.\n"
                "Add a data set for each outcome."
            )
        if (self.time is None) != (self.event is None):
            raise UsageError(f"Survival takes both {option('time')} and {option('event')}.")
        if self.reference is not None and (self.outcome or self.time):
            raise UsageError(f"{option('reference')} names one of the classes, and this outcome has none.")
        if self.values not in (None, "counts", "measured"):
            raise UsageError(f"{option('values')} takes counts or measured, not {quoted([self.values])}.")
