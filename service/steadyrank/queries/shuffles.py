"""An experiment's shuffles, and which of them count."""

from contextlib import nullcontext
from typing import Annotated, Any

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import counted
from steadyrank.model.recipe import Resampling
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.runs import RUN
from steadyrank.spelling import Blank, command, spoken_to
from steadyrank.store.experiment import shuffle_rows as stored
from steadyrank.store.experiment.shuffle_rows import Stored
from steadyrank.store.snapshot import Snapshot

COUNTS, BASELINE_ONLY = "counts", "baseline only"
PERMUTATION = Column("permutation", COUNT, "The number of a shuffle of the outcome.")
SHUFFLE_RUNS = Column("runs", COUNT, "The runs on it that count.")

ShuffleNumber = Annotated[int, options.integer("The shuffle's number.", 1, limits.SHUFFLES)]

_WHY_NOT = {
    "incomplete": "with fewer runs than the median shuffle",
    "copy": "with the very same runs as an earlier shuffle",
}


@operation(
    [
        PERMUTATION,
        SHUFFLE_RUNS,
        Column(
            "status",
            TEXT,
            "counts; excluded; incomplete, with fewer runs than the median shuffle; copy, of an earlier one; "
            "baseline only, as an earlier release stored it; or damaged.",
        ),
    ],
    route="/api/experiments/{experiment}/shuffles",
    command="shuffles",
    example="shuffles golub-svm",
)
def shuffles(snapshot: OfExperiment) -> pd.DataFrame:
    """The shuffles of the outcome that an experiment's runs have been repeated on."""
    unsound = stored.damaged_in(snapshot)
    rows = [
        (each.permutation, each.runs, "damaged" if each.permutation in unsound else status)
        for each, status in _judged(stored.of(snapshot, checked=False))
    ]
    return pd.DataFrame(rows, columns=["permutation", "runs", "status"])


@operation(
    [
        RUN,
        Column("depth", COUNT, "Its ranked features."),
        Column("excluded", FLAG, "Whether it is left out."),
        Column("ranked_by", TEXT, "The rule that it was ranked by. Its metadata follow."),
    ],
    served=True,
)
def shuffled_runs(snapshot: OfExperiment, permutation: ShuffleNumber) -> pd.DataFrame:
    """The runs that an outside pipeline has made on one shuffle."""
    return pd.DataFrame(
        {
            **part.result["meta"],
            "run": part.run,
            "depth": part.result["depths"][0],
            "excluded": part.excluded,
            "ranked_by": part.result["ranked_by"],
        }
        for part in stored.parts_of(snapshot)
        if part.run and part.permutation == permutation
    )


def for_selection(snapshot: Snapshot) -> list[Stored]:
    return _having(snapshot, COUNTS)


def for_baseline(snapshot: Snapshot) -> list[Stored]:
    return _having(snapshot, COUNTS, BASELINE_ONLY)


def note_those_left_out(snapshot: Snapshot) -> None:
    for status, why in _WHY_NOT.items():
        if numbers := [str(each.permutation) for each in _having(snapshot, status)]:
            listed = ", ".join(numbers[:5]) + ", …" * (len(numbers) > 5)
            note(f"Not counted, {why}: {counted(len(numbers), 'shuffle')} (number {listed}).")


def how_to_shuffle(snapshot: Snapshot, permutations: int | None = None) -> str:
    """The command that makes an experiment's shuffles or, if it has them from outside, stores them."""
    origin = snapshot.recipe.ranker.origin if isinstance(snapshot.recipe, Resampling) else "external"
    if origin != "external":
        # The user's own ranker can only be passed in its language.
        own: dict[str, Any] = {} if origin == "built-in" else {"ranker": Blank("RANKER")}
        with nullcontext() if origin == "built-in" else spoken_to(origin):
            shuffle = command("shuffle", snapshot.name, permutations=permutations, **own)
            more = command("resample", snapshot.name, runs=50, **own)
        return shuffle if snapshot.runs[1:] else f"one run is too few, so run `{more}`, and then `{shuffle}`"
    adding = command("add", snapshot.name, Blank("FILES"), permutation=Blank("N"))
    return f"shuffle the outcome once for each N, repeat all the runs on it, and store them with {adding}"


def _having(snapshot: Snapshot, *statuses: str) -> list[Stored]:
    judged = snapshot.once("judged shuffles", lambda: _judged(stored.of(snapshot)))
    return [each for each, status in judged if status in statuses]


def _judged(every: list[Stored]) -> list[tuple[Stored, str]]:
    usual = np.median([each.runs for each in every if each.parts] or [0])
    seen: set[str] = set()

    def status(shuffle: Stored) -> str:
        if not shuffle.parts:
            return "excluded"
        if not shuffle.outside:
            return COUNTS if shuffle.has_ranks else BASELINE_ONLY
        if shuffle.runs < usual:
            return "incomplete"
        # Two shuffles may well give the same lists if those are next to empty.
        is_copy = shuffle.content in seen and sum(shuffle.depths) > 2 * shuffle.runs + 10
        seen.add(shuffle.content)
        return "copy" if is_copy else COUNTS

    return [(each, status(each)) for each in every]
