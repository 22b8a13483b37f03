"""Chosen experiments as a store of their own, which holds nothing that was not chosen."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, Table, select, update

from steadyrank.errors import NotFoundError, quoted
from steadyrank.model.recipe import Enrichment
from steadyrank.model.withheld import withheld_from
from steadyrank.store import freshness, named, tables
from steadyrank.store.data.datasets import labels_of
from steadyrank.store.database import Store
from steadyrank.store.experiment import labels, signature_rows
from steadyrank.store.experiment.annotations import as_row
from steadyrank.store.handover import transfer
from steadyrank.store.handover.transfer import Values
from steadyrank.store.past import history
from steadyrank.store.privacy.withholding import Records, Span
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import annotations, datasets, experiments, module_sets, past_settings

Edits = dict[tuple[Table, int, int], Values]
"""New values for rows: by table, by the id of the row or of its experiment, and by the key of the span."""

_PAGE_BYTES = 4096  # Each table takes at least a page.
_SHARED = {"dataset": "a data set changed", "modules": "a module set changed"}


def export(
    store: Store, path: Path, names: Sequence[str], modules: Sequence[str], *, with_data: bool
) -> transfer.Cargo:
    """Fill a new file, from one moment of the store. The sets that `enrich` used are always taken along."""
    behind = {name: _versions_behind_their_source(store, name) for name in names}
    with closing(Store(path, label="the export")) as exported:
        with store.read() as source, exported.write(create=True) as target:
            chosen = [Records(source, named.find(source, experiments, name)) for name in behind]
            spans = [span for each in chosen for span in each.spans]
            sent = {span for each in chosen for span in each.spans if with_data and _is_sent(span, each)}
            contents = {span.version.id: span.version.name for span in sent if span.version}
            sets = {named.find(source, module_sets, name).name for name in modules}
            sets |= {(span.state.recipe or {}).get("sets", "") for span in spans}
            cargo = transfer.Cargo(
                {
                    experiments: {name: name for name in behind},
                    datasets: {name: name for name in sorted(contents.values())},
                    module_sets: {name: name for name in named.names(source, module_sets) if name in sets},
                },
                only={datasets: contents.keys()},
            )
            edits = _without_samples(chosen, sent, with_data) | _as_present(contents)
            for span in spans:
                if span.state.version in behind[span.state.name]:
                    _mark_out_of_date(edits.setdefault(_row_of(span), {}), span)
            own = {"dataset": set(cargo.names[datasets]) | _linked_now(chosen), "modules": sets}
            new_ids = transfer.carry(source, target, cargo, partial(_edit, own, edits))
            for span in spans:
                if span not in sent:
                    _keep_labels(source, target, span, new_ids[experiments][span.state.id])
        exported.compact(_PAGE_BYTES)
    return cargo


def _is_sent(span: Span, records: Records) -> bool:
    """Whether results rest on the span's data set. Having been linked once is not enough."""
    present = records.spans[0]
    if span.version is None or span is present:
        return span.version is not None
    if span.version.name != present.state.dataset:
        return span.is_kept and span.rests_on_its_data
    then, now = span.linked, present.linked
    adds_nothing = (
        then and now and set(then.digests) <= set(now.digests) and then.sheet.keys() <= now.sheet.keys()
    )
    return bool(span.is_kept or span.rests_on_its_data or adds_nothing)


def _without_samples(chosen: Sequence[Records], sent: Collection[Span], with_data: bool) -> Edits:
    """With the data, only the names of cohorts that stay behind are withheld, and only from the past."""
    going = {name for span in sent if span.linked for name in span.linked.names}
    keys: dict[Hashable, str] = {}
    edits: Edits = {}
    for records in chosen:
        left = [span for span in records.spans if span not in sent]
        hidden = {name for span in left if span.linked for name in span.linked.names} - going
        needed = {number for span in records.spans if span.is_kept for number in span.annotations}
        for span in left:
            names = with_data and (span.is_kept or hidden.isdisjoint(span.named_by_recipe))
            edits[_row_of(span)] = records.settings_without_data(span, names=names)
            edits[_row_of(span)] |= {"dataset": None} if span.retired else {}
        for row in records.signatures:
            if not any(span in sent and span.has_the_data_of(row) for span in records.spans):
                edits[tables.signatures, row.experiment_id, row.retired] = signature_rows.WITHOUT_SAMPLES
        for number, outlined in records.outlined(keys).items() if hidden or not with_data else ():
            if not with_data or not (
                number in needed or hidden.isdisjoint(records.annotations[number].named)
            ):
                edits[annotations, number, 0] = as_row(outlined)
    return edits


def _as_present(contents: dict[int, str]) -> Edits:
    """Under each name, the latest content that is sent becomes the present one."""
    latest = {name: dataset_id for dataset_id, name in sorted(contents.items())}
    return {(datasets, each, 0): {"retired": 0, "replaced": None} for each in latest.values()}


def _versions_behind_their_source(store: Store, name: str) -> set[int]:
    """Gene sets go out of date by another experiment and its data, which may stay behind."""
    present = Snapshot(store, name)
    if not isinstance(present.recipe, Enrichment):
        return set()
    with store.read() as connection:
        ends = select(past_settings.c.retired - 1).filter_by(experiment_id=present.id)
        versions = {*history.marks_by_version(connection, present.id), *connection.scalars(ends)}
    found = {present.version} if freshness.outdated(present) else set()
    for version in versions - {present.version}:
        with suppress(NotFoundError):  # That version is forgotten.
            found |= {version} if freshness.outdated(Snapshot(store, name, version)) else set()
    return found


def _mark_out_of_date(edit: Values, span: Span) -> None:
    withheld = withheld_from(edit.get("withheld") or span.state.withheld)
    edit["withheld"] = asdict(replace(withheld, out_of_date=True))


def _row_of(span: Span) -> tuple[Table, int, int]:
    return past_settings if span.retired else experiments, span.state.id, span.retired


def _linked_now(chosen: Sequence[Records]) -> set[str]:
    return set(filter(None, (each.spans[0].state.dataset for each in chosen)))


def _edit(own: dict[str, set[str]], edits: Edits, table: Table, row: Values) -> None:
    # Every experiment logs a change to any data set or module set, even an unrelated one.
    is_shared = table is tables.changes and row["change"] in _SHARED
    if is_shared and not any(quoted([name]) in row["detail"] for name in own[row["change"]]):
        row["detail"] = _SHARED[row["change"]]
    owner, span = (
        (row["experiment_id"], row["retired"]) if table in tables.VERSIONED else (row.get("id", 0), 0)
    )
    row |= edits.get((table, owner, span), {})


def _keep_labels(source: Connection, target: Connection, span: Span, new_id: int) -> None:
    """Labels that came from a data set that stays behind become the experiment's own."""
    if span.version and (known := labels_of(source, span.version)):
        whole = known | labels.load(source, span.state.id, span.state.given_labels)
        past = update(past_settings).filter_by(experiment_id=new_id, retired=span.retired)
        row = past if span.retired else update(experiments).filter_by(id=new_id)
        target.execute(row.values(given_labels=labels.put(target, new_id, whole)))
