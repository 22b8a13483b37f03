"""What an experiment asks of a data set."""

from dataclasses import dataclass

NO_GROUP = "none"


@dataclass(frozen=True)
class Question:
    """Which samples are compared, what is adjusted for, and which samples belong together."""

    covariates: tuple[str, ...] = ()
    strata: tuple[str, ...] = ()
    """The covariates that are categories. The outcome is shuffled only among samples that share them."""
    group: str | None = None
    """The column, such as patient, whose samples stay on one side of every split."""
    independent: bool = False
    """Whether the user said that samples need no group, although a column such as patient repeats."""
    drop_samples: tuple[str, ...] = ()

    @property
    def numeric_covariates(self) -> list[str]:
        return [name for name in self.covariates if name not in self.strata]

    @property
    def columns(self) -> set[str]:
        """The columns of the sample sheet that it names."""
        return set(filter(None, [self.group, *self.covariates]))
