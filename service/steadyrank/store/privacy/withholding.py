"""An experiment's records as they are without the samples' names.

Training sets give patients away even under codes: set against the runs' scores, they yield each sample's
class and profile. So a run keeps only an `Outline`, and the settings keep only a `Withheld`.
"""

import secrets
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, select

from steadyrank.errors import NotFoundError
from steadyrank.model.dataset import DatasetVersion, Samples
from steadyrank.model.name_order import in_name_order
from steadyrank.model.pairing import disjoint_pairs
from steadyrank.model.ranking import Annotation, Outline
from steadyrank.model.recipe import Resampling, recipe_from
from steadyrank.model.withheld import CohortDigest, Withheld, stale_among, withheld_from
from steadyrank.store import tables
from steadyrank.store.data import datasets
from steadyrank.store.experiment import annotations, signature_rows, universe
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.past import history, superseding
from steadyrank.store.past.history import State


@dataclass(frozen=True, eq=False)
class Span:
    """Versions of an experiment that share their settings, and so the content of their data set."""

    retired: int
    """Its key in `past_settings`, or 0 for the present settings."""
    state: State
    """At the span's last mark, or else at its last version."""
    is_kept: bool
    """Whether it is the present, or has a mark."""
    annotations: dict[int, Annotation]
    """Those of the runs that count then, by id and in the order of the runs' names."""
    version: DatasetVersion | None
    linked: Samples | None

    @cached_property
    def recipe(self) -> Resampling | None:
        recipe = recipe_from(self.state.recipe)
        return recipe if isinstance(recipe, Resampling) else None

    @property
    def named_by_recipe(self) -> frozenset[str]:
        return frozenset([*self.recipe.samples, *self.recipe.question.drop_samples] if self.recipe else [])

    def has_the_data_of(self, signature: Row) -> bool:
        return self.linked is not None and signature_rows.is_made_from(signature, self.linked, self.recipe)

    @property
    def rests_on_its_data(self) -> bool:
        """Whether the runs were made from the linked content, or their test errors measured on it."""
        if self.linked is None:
            return False
        if self.recipe:
            return self.recipe.is_made_from(self.linked)
        measured = [each for each in self.annotations.values() if each.measured_on]
        return not all(stale_among(measured, self.linked, self.version, Withheld()))


class Records:
    """All that one experiment has recorded about samples, in every version."""

    def __init__(self, connection: Connection, experiment: Row) -> None:
        self._connection, self.experiment = connection, experiment
        own = select(tables.annotations).join(tables.runs).where(tables.runs.c.experiment_id == experiment.id)
        rows = connection.execute(own.order_by(tables.annotations.c.id))
        self.annotations = {row.id: annotations.unpacked(row) for row in rows}
        self.signatures = signature_rows.of_experiment(connection, experiment.id)
        self._cohorts: dict[DatasetVersion, Samples] = {}
        self.spans = list(self._spans())
        """The present comes first."""

    def outlined(self, keys: dict[Hashable, str]) -> dict[int, Annotation]:
        """The annotations that name samples, without them. Experiments that share `keys` stay paired."""
        named = {number: each for number, each in self.annotations.items() if each.named}
        own = {
            number: keys.setdefault(each.training_set, secrets.token_hex(8)) if each.samples else ""
            for number, each in named.items()
        }
        trained = {number: frozenset(each.samples) for number, each in named.items() if each.samples}
        partners = defaultdict(set)
        for order in {tuple(trained), *(tuple(span.annotations) for span in self.spans if span.is_kept)}:
            ids = [number for number in order if number in trained]
            for first, second in disjoint_pairs([trained[each] for each in ids], frozenset.isdisjoint):
                partners[own[ids[first]]].add(own[ids[second]])
                partners[own[ids[second]]].add(own[ids[first]])
        linked = next((span.linked for span in self.spans if span.linked and span.is_kept), None)
        cohort = set(linked.with_outcome().of_classes_among(set().union(*trained.values())) if linked else ())

        def outlined(key: str, each: Annotation) -> Annotation:
            sizes = each.drawn, each.trained, each.held_out(cohort)
            outline = Outline(key, *sizes, tuple(sorted(partners[key])))
            return replace(each, samples=None, tested=None, missed=None, outline=outline)

        return {number: outlined(own[number], each) for number, each in named.items()}

    def settings_without_data(self, span: Span, *, names: bool) -> dict[str, Any]:
        """The settings that change when a span loses its data set, and unless it keeps them its `names`."""
        recipe, linked, withheld = span.recipe, span.linked, withheld_from(span.state.withheld)
        if known := self._cohort(span):
            withheld = replace(withheld, cohort=CohortDigest.of(known, linked))
        if recipe and recipe.samples:
            out_of_date = not recipe.is_made_from(linked) if linked else withheld.out_of_date
            withheld = replace(withheld, dropped=len(recipe.question.drop_samples), out_of_date=out_of_date)
        if not recipe:
            every = list(self.annotations.values())
            stale = zip(every, stale_among(every, linked, span.version, withheld), strict=True)
            digests = {str(each.measured_on) for each, is_stale in stale if is_stale}
            withheld = replace(withheld, stale_errors=tuple(sorted(digests)))
        if linked and (not span.recipe or span.recipe.samples):
            others = [row for row in self.signatures if not span.has_the_data_of(row)]
            digests = {signature_rows.validation_in(row).data for row in others}
            withheld = replace(withheld, stale_signatures=tuple(sorted(digests)))
        changes = {"withheld": None if withheld == Withheld() else asdict(withheld)}
        return changes | ({"recipe": recipe.without_names().to_json()} if recipe and not names else {})

    def _cohort(self, span: Span) -> set[str]:
        """Empty where an earlier digest says more than the names that are left."""
        if span.recipe:
            return set(span.recipe.samples)
        if any(each.outline for each in span.annotations.values()):
            return set()
        recorded = {name for each in span.annotations.values() for name in each.samples or ()}
        return recorded or set(span.linked.names if span.linked else ())

    def _spans(self) -> Iterator[Span]:
        present = history.state(self._connection, self.experiment)
        marked = history.marks_by_version(self._connection, present.id)
        yield self._span(0, present, is_kept=True)
        past = select(tables.past_settings).filter_by(experiment_id=present.id)
        for row in self._connection.execute(past.order_by(tables.past_settings.c.retired.desc())).all():
            marks = [version for version in marked if row.since <= version < row.retired]
            settings = {name: getattr(row, name) for name in (*tables.SETTINGS, "dataset")}
            then = replace(present, version=max(marks, default=row.retired - 1), **settings)
            yield self._span(row.retired, then, is_kept=bool(marks))

    def _span(self, retired: int, state: State, *, is_kept: bool) -> Span:
        states = tables.run_states.c
        query = select(states.name, states.annotation_id).where(universe.counting(state.id, state.version))
        rows = sorted(self._connection.execute(query), key=lambda row: in_name_order(row.name))
        held = {number: self.annotations[number] for _, number in rows if number in self.annotations}
        version = None
        with suppress(NotFoundError, DamageError):  # A deleted or damaged data set vouches for nothing.
            if state.dataset:
                version = superseding.dataset_at(self._connection, state, state.dataset)
                if version not in self._cohorts:
                    self._cohorts[version] = datasets.cohort(self._connection, version)
        return Span(retired, state, is_kept, held, version, self._cohorts.get(version) if version else None)
