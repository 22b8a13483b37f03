"""Where does my gene stand, in every experiment of the store?"""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd

from steadyrank import limits, notes
from steadyrank.errors import NotFoundError, counted, quoted
from steadyrank.model.labels import names_in_label
from steadyrank.model.recipe import Enrichment
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.operations.renewing import out_of_date, warn_if_out_of_date
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.directions import HIGHER_IN, sides
from steadyrank.queries.effects import by_name
from steadyrank.queries.evidence import Tested, evidence, obstacle
from steadyrank.queries.lists import DEFAULT_K
from steadyrank.queries.standing import standing_of
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.experiment import labels
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot

T = TypeVar("T")

_EXPERIMENTS_FOR_HINTS = 20
_HITS_FOR_HINTS = 1000
_HOLDERS = 10


class UnknownFeature(NotFoundError):
    """It keeps the names that may have been meant, so that a page can link to them."""

    def __init__(self, name: str, like: list[str]) -> None:
        super().__init__(name, like)
        self.refusal = f"No experiment has a feature with the name or label {quoted([name])}."
        self.like = like

    def __str__(self) -> str:
        return self.refusal + f" Closest: {quoted(self.like, _HOLDERS)}." * bool(self.like)


@dataclass(frozen=True)
class Directory(Cache):
    """All that `feature` needs of an experiment, in one read.

    `text` has a line for each feature, with tabs around its name and each name in its label. `places` and
    `shares` have a row for each line.
    """

    k: int

    @property
    def is_kept(self) -> bool:
        return self.k == DEFAULT_K

    def build(self, snapshot: Snapshot) -> Arrays:
        standing, given = standing_of(snapshot, self.k), labels.of(snapshot)
        codes = pd.Index(snapshot.dictionary, dtype=object).get_indexer(
            pd.Index(snapshot.features, dtype=object)
        )
        lines = (
            "\t".join(["", name, *names_in_label(given.get(name, "")), "\n"]) for name in snapshot.features
        )
        q_values = np.full(snapshot.dictionary_size + 1, np.nan)
        signs = np.sign(standing["share_up"] - 0.5)
        # Whether runs of gene sets are current depends on another experiment, so it cannot be kept here.
        of_sets = isinstance(snapshot.recipe, Enrichment)
        if not of_sets and obstacle(snapshot, None) is None:
            found = evidence(snapshot)
            q_values = np.append(found.q_values, 1.0)
            if isinstance(found, Tested) and not (effects := found.test.effects).meaning.contrasts:
                signs = np.sign(by_name(effects, effects.effect, snapshot.dictionary))
        places = np.column_stack([standing[name] for name in ("rank", "extraction", "best", "worst")])
        return {
            "text": np.frombuffer("".join(lines).encode(), np.uint8),
            "places": np.pad(places, [(0, 1), (0, 0)])[codes],
            "shares": np.column_stack(
                [np.append(standing["share_up"], np.nan), q_values, np.append(signs, np.nan)]
            )[codes],
            "sides": np.array(sides(snapshot) or ("", "")),
            "may_be_stale": np.array(of_sets or out_of_date(snapshot) is not None),
        }


@operation(
    [
        Column("feature", TEXT, "A feature of that name or label."),
        Column("label", TEXT, "Its label in that experiment, where any have one.", optional=True),
        Column("experiment", TEXT, "An experiment that has it."),
        Column("runs", COUNT, "The experiment's runs that count."),
        Column(
            "rank",
            COUNT_OR_MISSING,
            "Its place in the consensus of the top k, which goes on by mean rank. Missing if unranked.",
        ),
        Column("frequency", NUMBER, "The share of runs that have it in their top k."),
        Column("best", COUNT_OR_MISSING, "Its best rank in any run."),
        Column("worst", COUNT_OR_MISSING, "Its worst rank in any run that ranks it."),
        Column("share_up", NUMBER, "The share of the runs that rank it in which its effect is positive."),
        HIGHER_IN,
        Column("q_value", NUMBER, "That of `select`. Missing where there can be no selection."),
    ],
    route="/api/feature",
    command="feature",
    example="feature CST3 ZYX",
)
def feature(
    moment: Moment,
    names: Annotated[
        str | Sequence[str],
        options.positional(options.several(options.name("feature", "Names of features, or their labels."))),
    ],
    k: Annotated[int, options.integer("The length of the top lists.", 1, limits.FEATURES)] = DEFAULT_K,
) -> pd.DataFrame:
    """Where some features stand, in every experiment that has them."""
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in names}
    without: dict[str, list[str]] = {name: [] for name in names}

    def look_up(snapshot: Snapshot) -> list[list[dict[str, Any]]]:
        arrays = Directory(k).of(snapshot)
        every = list(_look_up(snapshot, arrays, list(rows)))
        if arrays["may_be_stale"] and any(every):
            warn_if_out_of_date(snapshot)
        return every

    for snapshot, every in notes.progress(_of_those_with_runs(moment, look_up), "Experiments"):
        for name, found in zip(rows, every, strict=True):
            rows[name] += found
            if not found:
                without[name].append(snapshot.name)
    if not any(rows.values()):
        raise UnknownFeature(names[0], _names_like(moment, names[0], k))
    notes.note(f"k = {k:,}.")
    for name, lacking in without.items():
        if not rows[name]:
            notes.note(str(UnknownFeature(name, _names_like(moment, name, k))))
        elif lacking:
            notes.note(
                f"{quoted([name])} is unknown to {counted(len(lacking), 'experiment')}: {quoted(lacking)}."
            )
    table = pd.DataFrame([row for found in rows.values() for row in found])
    return table.drop(columns=[name for name in ("label", "higher_in") if table[name].isna().all()])


def _of_those_with_runs(moment: Moment, read: Callable[[Snapshot], T]) -> Iterator[tuple[Snapshot, T]]:
    every = moment.of_each(lambda snapshot: read(snapshot) if len(snapshot) else None)
    return ((snapshot, found) for snapshot, found in every if found is not None)


def _look_up(snapshot: Snapshot, arrays: Arrays, names: list[str]) -> Iterator[list[dict[str, Any]]]:
    """For each name, the rows of the features that have it as their name or label, in any case."""
    text = arrays["text"].tobytes()
    lower, (down, up) = text.lower(), arrays["sides"].tolist()
    for name in names:
        found = []
        for start in _lines_with(lower, f"\t{name}\t".encode().lower()):
            _, own, label, *_ = text[start : text.index(b"\n", start)].decode().split("\t")
            at = text.count(b"\n", 0, start)
            rank, extraction, best, worst = arrays["places"][at].tolist()
            share_up, q_value, sign = arrays["shares"][at].tolist()
            found.append(
                {
                    "feature": own,
                    "label": label or None,
                    "experiment": snapshot.name,
                    "runs": len(snapshot),
                    "rank": rank or None,
                    "frequency": extraction / len(snapshot),
                    "best": best if rank else None,
                    "worst": worst if rank else None,
                    "share_up": share_up,
                    "higher_in": (up if sign > 0 else down if sign < 0 else "") or None,
                    "q_value": q_value,
                }
            )
        yield sorted(found, key=lambda row: row["rank"] or np.inf)


def _lines_with(text: bytes, word: bytes) -> Iterator[int]:
    """The start of each line that holds the word."""
    at = text.find(word)
    while at >= 0:
        yield text.rfind(b"\n", 0, at) + 1
        at = text.find(word, text.index(b"\n", at))


def _names_like(moment: Moment, name: str, k: int) -> list[str]:
    """The shortest names that hold the text, as C-myb holds myb, and then close ones that begin alike."""
    holding, alike = (
        re.compile(pattern, re.IGNORECASE)
        for pattern in (re.escape(name.encode()), b"\t(" + re.escape(name[:2].encode()) + b"[^\t]*)")
    )
    holders, known = set[str](), set[str]()
    for _, arrays in islice(_of_those_with_runs(moment, Directory(k).of), _EXPERIMENTS_FOR_HINTS):
        text = arrays["text"].tobytes()
        for hit in islice(holding.finditer(text), _HITS_FOR_HINTS):
            holders.add(text[text.rfind(b"\t", 0, hit.start()) + 1 : text.find(b"\t", hit.end())].decode())
        known.update(hit.decode() for hit in alike.findall(text))
    close = difflib.get_close_matches(name.upper(), {each.upper() for each in known})
    shortest = sorted(holders, key=lambda each: (len(each), each))[:_HOLDERS]
    return list(dict.fromkeys([*shortest, *sorted(each for each in known if each.upper() in close)]))
