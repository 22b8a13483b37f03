"""Adding, replacing, annotating, excluding and restoring runs, each under the experiment's lock."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from steadyrank import limits, notes
from steadyrank.errors import ConflictError, LimitError, quoted, unknown
from steadyrank.model.ranking import Annotation
from steadyrank.store import annotations, experiments, universe
from steadyrank.store.batch import Batch, PackedRun
from steadyrank.store.database import now
from steadyrank.store.packing import CODE, digest, pack
from steadyrank.store.tables import run_lists, run_scores, runs

_CURRENT = (runs.c.experiment_id == bindparam("experiment")) & (runs.c.retired == 0)
_NAMES = select(runs.c.name).where(_CURRENT)
_BY_NAME = select(runs).where(_CURRENT, runs.c.name == bindparam("run"))
_SAME_LIST = _NAMES.where(runs.c.ordering == bindparam("digest")).limit(1)


@dataclass(frozen=True)
class Outcome:
    """What became of one run of a batch."""

    run: str
    status: str
    ranked_by: str
    depth: int
    unranked: int
    tied: int
    excluded: bool
    copy_of: str | None
    familiar: int
    """How many of its features earlier runs had named."""
    comparable: int
    """The most that `familiar` could be."""


def add(connection: Connection, experiment: Row, batch: Batch, user: str, *, replace: bool) -> list[Outcome]:
    """Store the batch in the locked experiment. A run that is there already, the same, is skipped."""
    stored = set(connection.scalars(_NAMES, {"experiment": experiment.id}))
    if (total := len(stored | batch.sources.keys())) > limits.RUNS:
        raise LimitError(f"The experiment would have {total:,} runs; the limit is {limits.RUNS:,}.")
    codes = universe.encode(connection, experiment.id, list(batch.features))
    seen, seen_count = codes < experiment.dictionary_size, experiment.dictionary_size
    outcomes = []
    for run in notes.progress(batch, "Storing runs", len(batch)):
        old = find(connection, experiment, run.name) if run.name in stored else None
        status, copy_of = _put(connection, experiment, run, codes[run.numbers], old, user, replace)
        size, familiar = len(run.numbers), int(np.count_nonzero(seen[run.numbers]))
        outcomes.append(
            Outcome(
                run=run.name,
                status=status,
                ranked_by=run.ranked_by,
                depth=run.depth,
                unranked=size - run.depth,
                tied=int(run.tied.sum()),
                excluded=bool(old and old.excluded),
                copy_of=copy_of,
                familiar=familiar,
                comparable=min(size, seen_count),
            )
        )
        seen[run.numbers] = True
        seen_count += size - familiar
    if any(outcome.status != "skipped" for outcome in outcomes):
        experiments.record_change(connection, experiment)
        universe.check(connection, experiment.id)
    return outcomes


def _put(
    connection: Connection,
    experiment: Row,
    run: PackedRun,
    codes: NDArray[np.int32],
    old: Row | None,
    user: str,
    replace: bool,
) -> tuple[str, str | None]:
    members, ordering, content = _digests(codes, run.depth, run.score_blobs)
    if old is not None:
        this_run = update(runs).filter_by(id=old.id)
        if old.content == content:
            changed = annotations.attach(connection, old.id, run.name, run.annotation, overwrite=replace)
            if replace and not run.meta.items() <= old.meta.items():
                connection.execute(this_run, {"meta": {**old.meta, **run.meta}})
                changed = True
            return "annotated" if changed else "skipped", None
        if not replace:
            raise ConflictError(
                f"{run.source + ': run' if run.source else 'Run'} {quoted([run.name])} is already in "
                f"{quoted([experiment.name])}, with other content.\n"
                "Give --replace to replace it, or another name with --run or --name-from."
            )
        connection.execute(this_run, {"retired": experiment.watermark + 1})

    copy_of = connection.scalar(_SAME_LIST, {"experiment": experiment.id, "digest": ordering})
    row = {
        "experiment_id": experiment.id,
        "name": run.name,
        "retired": 0,
        "excluded": bool(old and old.excluded),
        "reason": old and old.reason,
        "depth": run.depth,
        "size": len(codes),
        "tied": int(run.tied.sum()),
        "ranked_by": run.ranked_by,
        "source": run.source,
        "meta": run.meta,
        "added": now(),
        "added_by": user,
        "members": members,
        "ordering": ordering,
        "content": content,
    }
    run_id = connection.scalars(insert(runs).returning(runs.c.id), row).one()
    tied = np.packbits(run.tied).tobytes() if run.tied.any() else None
    connection.execute(insert(run_lists), {"run_id": run_id, "tied": tied, "codes": pack(codes, CODE)})
    connection.execute(insert(run_scores), {"run_id": run_id, **run.score_blobs})
    annotations.attach(connection, run_id, run.name, run.annotation, overwrite=True)
    return "added" if old is None else "replaced", copy_of if run.depth else None


def _digests(
    codes: NDArray[np.int32], depth: int, score_blobs: Mapping[str, bytes | None]
) -> tuple[str, str, str]:
    members, ordering = digest(pack(np.sort(codes), CODE)), digest(pack(codes[:depth], CODE))
    scores = (score_blobs[part] for part in ("directions", "scores", "statistics"))
    return members, ordering, digest(members.encode(), ordering.encode(), *scores)


def is_whole(connection: Connection, run: Row) -> bool:
    """Whether the run's list and scores are still the bytes that were stored."""
    query = select(run_lists.c.codes, run_scores).join(run_scores, run_scores.c.run_id == run_lists.c.run_id)
    row = connection.execute(query.where(run_lists.c.run_id == run.id).execution_options(blobs=True)).first()
    if row is None or len(row.codes) != run.size * CODE.itemsize:
        return False
    return _digests(np.frombuffer(row.codes, CODE), run.depth, row._asdict())[2] == run.content


def annotate(
    connection: Connection, name: str, given: Mapping[str, Annotation], *, replace: bool
) -> dict[str, bool]:
    """Attach annotations to stored runs. Returns, for each run, whether it changed."""
    experiment = experiments.lock(connection, name)
    changed = {
        run: annotations.attach(
            connection, find(connection, experiment, run).id, run, annotation, overwrite=replace
        )
        for run, annotation in given.items()
    }
    if any(changed.values()):
        experiments.record_change(connection, experiment)
    return changed


def set_excluded(
    connection: Connection, name: str, chosen: Collection[str], excluded: bool, reason: str | None = None
) -> dict[str, bool]:
    """Exclude or restore runs. Returns, for each run, whether it changed."""
    experiment = experiments.lock(connection, name)
    changed = {}
    for run in dict.fromkeys(chosen):
        row = find(connection, experiment, run)
        changed[run] = row.excluded != excluded
        if changed[run] or reason is not None:
            connection.execute(update(runs).filter_by(id=row.id), {"excluded": excluded, "reason": reason})
    if any(changed.values()):
        experiments.record_change(connection, experiment)
        universe.check(connection, experiment.id)
    return changed


def find(connection: Connection, experiment: Row, name: str) -> Row:
    row = connection.execute(_BY_NAME, {"experiment": experiment.id, "run": name}).first()
    if row is None:
        raise unknown("run", name, connection.scalars(_NAMES, {"experiment": experiment.id}))
    return row


def listing(connection: Connection, experiment_id: int) -> list[Row]:
    """The experiment's runs, excluded ones too."""
    return list(connection.execute(select(runs).where(_CURRENT), {"experiment": experiment_id}))


def rules(connection: Connection, experiment_id: int) -> dict[str, int]:
    """How many of the runs that count were ranked by each rule."""
    query = select(runs.c.ranked_by, func.count()).where(universe.counting(experiment_id), runs.c.depth > 0)
    return {row[0]: row[1] for row in connection.execute(query.group_by(runs.c.ranked_by))}
