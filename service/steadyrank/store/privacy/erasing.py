"""Taking a deleted data set's samples out of the experiments that name them, in every version."""

from collections.abc import Hashable, Set
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select, update

from steadyrank.model.ranking import Annotation
from steadyrank.store.experiment import annotation_rows, signature_rows
from steadyrank.store.past.superseding import datasets_ever_linked
from steadyrank.store.privacy.withholding import Records
from steadyrank.store.tables import dataset_samples, datasets, experiments, past_settings


@dataclass(frozen=True)
class Erasure:
    """What one experiment loses."""

    experiment: Row
    annotations: dict[int, Annotation]
    """The new content of annotations, by their id."""
    settings: dict[int, dict[str, Any]]
    """The new settings, by the key of their span."""
    is_in_use: bool
    """Whether runs that count now are among those that lose their samples' names."""
    signatures: list[int]
    """The keys of those that lose their held-out scores."""

    def carry_out(self, connection: Connection) -> None:
        """Call it under `lock_all`."""
        for annotation_id, annotation in self.annotations.items():
            annotation_rows.overwrite(connection, annotation_id, annotation)
        for retired in self.signatures:
            signature_rows.erase_samples(connection, self.experiment.id, retired)
        for retired, settings in self.settings.items():
            past = update(past_settings).filter_by(experiment_id=self.experiment.id, retired=retired)
            row = past if retired else update(experiments).filter_by(id=self.experiment.id)
            connection.execute(row.values(settings))


def planned(connection: Connection, dataset: str) -> list[Erasure]:
    """A name stays only where it may stand for a sample of another data set.

    For an experiment that was ever linked to this data set, that is another that it was linked to. For
    any other experiment it is any data set, and a run that also names unknown samples is left as it is.
    """
    stored = select(datasets.c.name, dataset_samples.c.name).join_from(datasets, dataset_samples)
    samples: dict[str, set[str]] = {}
    for name, sample in connection.execute(stored):
        samples.setdefault(name, set()).add(sample)
    own = samples.pop(dataset, set())
    every = {row.name: row for row in connection.execute(select(experiments))}
    keys: dict[Hashable, str] = {}
    found = []
    for row in every.values():
        source = every.get((row.recipe or {}).get("enrich"), row)
        links = datasets_ever_linked(connection, row) | datasets_ever_linked(connection, source)
        others = (samples[name] for name in samples if name in links or dataset not in links)
        gone = own.difference(*others)
        if gone or dataset in links:
            within = None if dataset in links else own
            found.append(_erasure(Records(connection, row), dataset, gone, within, keys))
    return [each for each in found if each.annotations or each.settings or each.signatures]


def _erasure(
    records: Records, dataset: str, gone: Set[str], within: Set[str] | None, keys: dict[Hashable, str]
) -> Erasure:
    def must_go(names: Set[str]) -> bool:
        return not names.isdisjoint(gone) and (within is None or names <= within)

    ids = {number for number, each in records.annotations.items() if must_go(each.named)}
    outlined = records.outlined(keys) if ids else {}
    settings = {}
    for span in records.spans:
        loses_names = must_go(span.named_by_recipe)
        if loses_names or span.state.dataset == dataset or not ids.isdisjoint(span.annotations):
            settings[span.retired] = records.settings_without_data(span, names=not loses_names)
    is_in_use = not ids.isdisjoint(records.spans[0].annotations)
    scores = {row.retired: signature_rows.held_out_in(row) for row in records.signatures}
    signatures = [key for key, held_out in scores.items() if held_out and must_go(set(held_out.samples))]
    return Erasure(
        records.experiment, {number: outlined[number] for number in ids}, settings, is_in_use, signatures
    )
