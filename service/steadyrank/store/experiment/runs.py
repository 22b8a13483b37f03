"""Adding, replacing, annotating, excluding and restoring runs, each under the experiment's lock."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, Row, Select, bindparam, func, insert, select

from steadyrank import limits, notes
from steadyrank.errors import ConflictError, LimitError, counted, quoted, unknown
from steadyrank.model.name_order import in_name_order
from steadyrank.model.ranking import Annotation
from steadyrank.spelling import option
from steadyrank.store.database import Store, now
from steadyrank.store.experiment import annotation_rows, experiments, labels, universe
from steadyrank.store.experiment.batch import Batch
from steadyrank.store.experiment.run_blobs import CodedRun, is_whole
from steadyrank.store.experiment.universe import RUN_ROWS, STATE, WITH_STATES
from steadyrank.store.integrity import damage
from steadyrank.store.past import versions
from steadyrank.store.privacy.rights import Holder
from steadyrank.store.tables import run_states, runs

_NOT_AMONG = "not among the runs that were added as the only ones"
_BY_NAME = RUN_ROWS.where(
    run_states.c.experiment_id == bindparam("experiment"),
    run_states.c.retired == 0,
    run_states.c.name == bindparam("run"),
)
_SAME_LIST = (
    select(runs.c.name)
    .where(runs.c.experiment_id == bindparam("experiment"), runs.c.ordering == bindparam("digest"))
    .where(select(run_states.c.run_id).filter_by(run_id=runs.c.id, retired=0, excluded=False).exists())
    .limit(1)
)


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


def add(
    connection: Connection,
    experiment: Row,
    batch: Batch,
    store: Store,
    *,
    replace: bool,
    trained: Mapping[str, Sequence[str]] | None = None,
) -> list[Outcome]:
    """Store the batch in the locked experiment. A run that is there already, the same, is skipped.

    `trained` has the training samples of runs that may not give their own.
    """
    stored = set(connection.scalars(_names(experiment.id)))
    if (total := len(stored | batch.sources.keys())) > limits.RUNS:
        raise LimitError(f"The experiment would have {total:,} runs; the limit is {limits.RUNS:,}.")
    codes = universe.encode(connection, experiment, list(batch.features))
    seen, seen_count = codes < experiment.dictionary_size, experiment.dictionary_size
    outcomes = []
    for run in notes.progress(batch, "Storing runs", len(batch)):
        if trained and run.name in trained and run.annotation.samples is None:
            annotation = dataclasses.replace(run.annotation, samples=tuple(trained[run.name]))
            run = dataclasses.replace(run, annotation=annotation)
        old = find(connection, experiment, run.name) if run.name in stored else None
        coded, copy_of = CodedRun(run, codes[run.numbers]), None
        if old is not None and old.content == coded.columns["content"]:
            status = _repeat(connection, experiment, coded, old, replace, store.holder)
        elif old is not None and not replace:
            raise ConflictError(
                f"{run.source + ': run' if run.source else 'Run'} {quoted([run.name])} is already in "
                f"{quoted([experiment.name])}, with other content.\n"
                f"Give {option('replace', True)} to replace it, or another name with {option('run')} "
                f"or {option('name_from')}."
            )
        else:
            status = "added" if old is None else "replaced"
            copy_of = _put(connection, experiment, coded, old, store.user)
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
    offered = _labels_allowed(connection, experiment, batch.labels, outcomes, store.holder)
    run_labels = labels.extend(connection, experiment.id, experiment.run_labels, offered)
    if run_labels != experiment.run_labels:
        experiments.record_change(
            connection, experiment, "add", "labels taken from the runs", run_labels=run_labels
        )
    if done := {each.run: each.status for each in outcomes if each.status != "skipped"}:
        change = "replace" if "replaced" in done.values() else "add"
        ever = experiment.runs_ever + sum(status in ("added", "replaced") for status in done.values())
        experiments.record_change(connection, experiment, change, "; ".join(_tally(done)), runs_ever=ever)
        universe.check(connection, experiment.id)
    return outcomes


def _labels_allowed(
    connection: Connection, experiment: Row, given: Mapping[str, str], outcomes: list[Outcome], holder: Holder
) -> Mapping[str, str]:
    """A token that may only add gives labels with new runs alone, and to features that have none."""
    if not given or holder.has("write"):
        return given
    known = labels.load(connection, experiment.id, experiment.run_labels)
    if other := [feature for feature, label in given.items() if known.get(feature, label) != label]:
        notes.warn(f"the stored labels of {quoted(other)} were kept, as this token may not change labels.")
    has_new_runs = any(each.status == "added" for each in outcomes)
    return {feature: label for feature, label in given.items() if has_new_runs and feature not in known}


def _repeat(
    connection: Connection, experiment: Row, coded: CodedRun, old: Row, replace: bool, holder: Holder
) -> str:
    """A run with the stored one's content can still mend it, or bring an annotation or metadata."""
    run, damaged = coded.run, not is_whole(connection, old)
    if damaged:
        coded.write_over(connection, old.id)
    state: dict[str, object] = {}
    if old.annotation_id and annotation_rows.load(connection, old.annotation_id) is None:
        damaged = True
        if not annotation_rows.mend(connection, old.annotation_id, run.annotation):
            if not replace:
                raise damage.naming(experiment, run.name)
            state["annotation_id"] = None
    if annotation_id := annotation_rows.attach(
        connection, old.id, old.annotation_id, run.name, run.annotation, replace
    ):
        state["annotation_id"] = annotation_id
    if replace and not run.meta.items() <= old.meta.items():
        state["meta"] = {**old.meta, **run.meta}
    if state:
        holder.require("write", f"Run {quoted([run.name])} is stored already, and this would annotate it. ")
        _restate(connection, experiment, old, **state)
    return "repaired" if damaged else "annotated" if state else "skipped"


def _put(connection: Connection, experiment: Row, coded: CodedRun, old: Row | None, user: str) -> str | None:
    """Returns the name of another run with the same list, if there is one."""
    run = coded.run
    if old is not None:
        versions.retire(connection, run_states, experiment, name=run.name)
    copy_of = connection.scalar(
        _SAME_LIST, {"experiment": experiment.id, "digest": coded.columns["ordering"]}
    )
    row = {
        "experiment_id": experiment.id,
        "name": run.name,
        "ranked_by": run.ranked_by,
        "source": run.source,
        "fingerprint": run.fingerprint,
        "added": now(),
        "added_by": user,
    }
    run_id = connection.scalars(insert(runs).returning(runs.c.id), row | coded.columns).one()
    coded.write(connection, run_id)
    state = {
        "name": run.name,
        "run_id": run_id,
        "annotation_id": annotation_rows.attach(connection, run_id, None, run.name, run.annotation, True),
        "excluded": bool(old and old.excluded),
        "reason": old and old.reason,
        "meta": run.meta,
    }
    versions.put(connection, run_states, experiment, state)
    return copy_of if run.depth else None


def _restate(connection: Connection, experiment: Row, run: Row, **state: object) -> None:
    versions.retire(connection, run_states, experiment, name=run.name)
    kept = {"name": run.name, "run_id": run.id, **{part: getattr(run, part) for part in STATE}}
    versions.put(connection, run_states, experiment, kept | state)


def annotate(
    connection: Connection, name: str, given: Mapping[str, Annotation], *, replace: bool
) -> dict[str, bool]:
    """Attach annotations to stored runs. Returns, for each run, whether it changed."""
    experiment = experiments.lock(connection, name)
    changed = {}
    for run, annotation in given.items():
        row = find(connection, experiment, run)
        if annotation_id := annotation_rows.attach(
            connection, row.id, row.annotation_id, run, annotation, replace
        ):
            _restate(connection, experiment, row, annotation_id=annotation_id)
        changed[run] = annotation_id is not None
    if done := {run: "annotated" for run in changed if changed[run]}:
        experiments.record_change(connection, experiment, "annotate", "; ".join(_tally(done)))
    return changed


def set_excluded(
    connection: Connection, name: str, chosen: Collection[str], excluded: bool, reason: str | None = None
) -> dict[str, bool]:
    """Exclude or restore runs. Returns, for each run, whether it changed."""
    experiment = experiments.lock(connection, name)
    changed, done = {}, {}
    for run in dict.fromkeys(chosen):
        row = find(connection, experiment, run)
        changed[run] = row.excluded != excluded
        if changed[run] or reason not in (None, row.reason):
            _restate(connection, experiment, row, excluded=excluded, reason=reason)
            done[run] = "excluded" if excluded else "restored"
    if done:
        detail = "; ".join([*_tally(done), *([f"reason: {reason}"] if reason else [])])
        experiments.record_change(connection, experiment, "exclude" if excluded else "restore", detail)
        universe.check(connection, experiment.id)
    return changed


def keep_only(connection: Connection, experiment: Row, chosen: Collection[str]) -> dict[str, list[str]]:
    """Exclude the locked experiment's other runs, and restore chosen ones that an earlier call left out."""
    done = {}
    for row in sorted(listing(connection, experiment.id), key=lambda row: in_name_order(row.name)):
        if row.name not in chosen and not row.excluded:
            _restate(connection, experiment, row, excluded=True, reason=_NOT_AMONG)
            done[row.name] = "excluded"
        elif row.name in chosen and row.excluded and row.reason == _NOT_AMONG:
            _restate(connection, experiment, row, excluded=False, reason=None)
            done[row.name] = "restored"
    if done:
        experiments.record_change(connection, experiment, "add", "; ".join(_tally(done)))
    return {status: [run for run in done if done[run] == status] for status in set(done.values())}


def retire_all(connection: Connection, experiment: Row) -> None:
    """Leave the locked experiment with no runs. Its earlier versions keep them."""
    if count := len(connection.scalars(_names(experiment.id)).all()):
        versions.retire(connection, run_states, experiment)
        experiments.record_change(connection, experiment, "replace", f"{counted(count, 'run')} taken out")


def _tally(done: Mapping[str, str]) -> Iterator[str]:
    for status in dict.fromkeys(done.values()):
        names = [run for run, each in done.items() if each == status]
        yield f"{counted(len(names), 'run')} {status}: {quoted(names)}"


def find(connection: Connection, experiment: Row, name: str) -> Row:
    """A run with its present state."""
    row = connection.execute(_BY_NAME, {"experiment": experiment.id, "run": name}).first()
    if row is None:
        raise unknown("run", name, connection.scalars(_names(experiment.id)))
    return row


def listing(connection: Connection, experiment_id: int, version: int | None = None) -> list[Row]:
    """The experiment's runs with their states, excluded ones too."""
    return list(connection.execute(RUN_ROWS.where(versions.holding(run_states, experiment_id, version))))


def rules(connection: Connection, experiment_id: int) -> dict[str, int]:
    """How many of the runs that count were ranked by each rule."""
    query = select(runs.c.ranked_by, func.count()).select_from(WITH_STATES)
    query = query.where(universe.counting(experiment_id), runs.c.depth > 0)
    return {row[0]: row[1] for row in connection.execute(query.group_by(runs.c.ranked_by))}


def _names(experiment_id: int) -> Select:
    return select(run_states.c.name).where(versions.holding(run_states, experiment_id))
