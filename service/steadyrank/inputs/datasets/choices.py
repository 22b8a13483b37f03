"""What a user can say about a data set's files, where they do not speak for themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from steadyrank import limits
from steadyrank.errors import UsageError, quoted
from steadyrank.model.dataset import VALUES, Values
from steadyrank.spelling import option

Duplicates = Literal["sum", "mean", "keep"]


@dataclass(frozen=True)
class DatasetReading:
    class_column: str | None = None
    reference: str | None = None
    outcome: str | None = None
    time: str | None = None
    """A column, or several parted by commas, of which the first that is filled in counts."""
    event: str | None = None
    """A column, or COLUMN=VALUE where that value marks an event."""
    values: Values | None = None
    factors: Sequence[str] = ()
    """Columns of the sheet whose numbers only name groups."""
    covariates: Sequence[str] = ()
    """Columns of the sheet that its experiments adjust for by default."""
    combine: Sequence[str] = ()
    """Columns of the sheet. Samples that share them become one."""
    needs_outcome: bool = False
    """Whether to ask where the outcome is unclear, and not to do without one."""
    layer: str | None = None
    id: str | None = None
    """The matrix's column of names."""
    sheet: str | None = None
    """The workbook's sheet that holds the matrix."""
    duplicates: Duplicates | None = None
    columns: str | None = None
    """Text that the headings of the samples' columns hold."""
    max_bytes: int = limits.FILE_BYTES

    @property
    def outcome_columns(self) -> list[str]:
        """Those that the user has named."""
        times, event = (self.time or "").split(","), self.event and self.event.partition("=")[0]
        return list(filter(None, [self.class_column, self.outcome, self.time, *times, self.event, event]))

    def __post_init__(self) -> None:
        given = {"class": self.class_column, "outcome": self.outcome, "time": self.time or self.event}
        if len(named := [option(name) for name, column in given.items() if column is not None]) > 1:
            raise UsageError(
                f"A question has one outcome, so {' and '.join(named)} do not go together.\n"
                "Ask about each in an experiment of its own, on the same data set."
            )
        if (self.time is None) != (self.event is None):
            raise UsageError(f"Survival takes both {option('time')} and {option('event')}.")
        if self.reference is not None and (self.outcome or self.time):
            raise UsageError(f"{option('reference')} names one of the classes, and this outcome has none.")
        if self.values not in (None, *VALUES):
            raise UsageError(
                f"{option('values')} takes one of {quoted(VALUES)}, not {quoted([self.values])}."
            )
