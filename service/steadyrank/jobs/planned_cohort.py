"""The cohort that the store planned some work for, in the matrix that a job has fetched since."""

from collections.abc import Collection, Sequence

from steadyrank.analysis.cohort import Cohort
from steadyrank.errors import ConflictError, quoted
from steadyrank.model.dataset import Samples
from steadyrank.model.question import Question


def planned_cohort(
    dataset: str,
    known: Samples,
    question: Question,
    samples: Sequence[str],
    columns: Collection[str],
    digest: str,
) -> Cohort:
    """`digest` is the plan's, of those samples with those columns of the sheet."""
    if not question.put_to(known).holds(samples, columns, digest):
        raise replaced_meanwhile(dataset)
    return Cohort.of(question, known, samples)


def replaced_meanwhile(dataset: str) -> ConflictError:
    return ConflictError(f"The data set {quoted([dataset])} has just changed.\nRepeat the command.")
