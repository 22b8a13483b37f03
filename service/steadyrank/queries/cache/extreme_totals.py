"""The extreme score in each run's training samples, totalled run by run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.extreme.score import Totals, score_runs
from steadyrank.model.dataset import DatasetVersion, LabelledMatrix
from steadyrank.notes import note, warn
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.cohort import asked_matrix, question_of
from steadyrank.spelling import Blank, command, option
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.data import datasets
from steadyrank.store.snapshot import Snapshot

# What became of a run. A waiting one names a sample that the data set lacks, and may yet get.
_SCORED, _NO_SAMPLES, _ONE_CLASS, _WAITING = range(4)
_CUSTOMARY_ALPHAS = (0.001, 0.01, 0.05, 0.1)
_TOTALS = ("total", "least", "most", "significant")


@dataclass(frozen=True)
class ExtremeTotals(Cache):
    """The arrays of `Totals`, and for each run its place in `annotation_ids` and `fates`.

    A run's scores depend on its own samples alone, so appending others leaves them as they are,
    unless they are counts or other amounts: those are normalised all together.
    """

    dataset_id: int
    alpha: float

    @property
    def is_kept(self) -> bool:
        return self.alpha in _CUSTOMARY_ALPHAS

    def build(self, snapshot: Snapshot) -> Arrays:
        return self._completed(snapshot, {}, None)

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        ids, fates = earlier["annotation_ids"], earlier["fates"]
        scored = ids[fates == _SCORED]
        if not np.isin(scored, snapshot.annotation_ids).all():  # A minimum cannot be taken back.
            return self.build(snapshot)
        matrix = self._matrix(snapshot)
        if matrix.kind != "measured" and earlier["samples"] != len(matrix.samples):
            return self.build(snapshot)
        settled = dict(zip(ids[fates != _WAITING].tolist(), fates[fates != _WAITING].tolist(), strict=True))
        return self._completed(snapshot, settled, Totals(len(scored), *(earlier[each] for each in _TOTALS)))

    def _completed(self, snapshot: Snapshot, settled: dict[int, int], earlier: Totals | None) -> Arrays:
        matrix = self._matrix(snapshot)
        classes = np.unique(np.array(matrix.classes, object), return_inverse=True)[1]
        column = {sample: at for at, sample in enumerate(matrix.samples)}
        ids = snapshot.annotation_ids
        fates = np.array([settled.get(each, _WAITING) for each in ids.tolist()], np.int8)
        new = np.flatnonzero(fates == _WAITING)
        trained = np.zeros((len(new), len(classes)), np.bool_)
        for run, marks, annotation in zip(new, trained, snapshot.annotations(ids[new]), strict=True):
            if not annotation.samples:
                fates[run] = _NO_SAMPLES
            elif column.keys() >= set(annotation.samples):
                marks[[column[sample] for sample in annotation.samples]] = True
                fates[run] = _SCORED if np.ptp(classes[marks]) else _ONE_CLASS
        totals = score_runs(matrix.measured, classes, trained[fates[new] == _SCORED], self.alpha)
        totals = totals if earlier is None else earlier + totals
        arrays = {each: getattr(totals, each) for each in _TOTALS}
        return {"annotation_ids": ids, "fates": fates, "samples": np.array(len(classes)), **arrays}

    def _matrix(self, snapshot: Snapshot) -> LabelledMatrix:
        with snapshot.store.read() as connection:
            name = datasets.name_of(connection, self.dataset_id)
        return scored_matrix(snapshot, snapshot.dataset_version(name))


def scored_matrix(snapshot: Snapshot, version: DatasetVersion) -> LabelledMatrix:
    """The data set with its own outcome or, if the experiment asks another question of it, with that."""
    if version.name == snapshot.dataset and not question_of(snapshot).is_plain:
        refuse_out_of_date(snapshot)
        if asked := asked_matrix(snapshot):
            return asked
    return datasets.matrix_of(snapshot, version).with_outcome()


def run_columns(snapshot: Snapshot, version: DatasetVersion, alpha: float) -> dict[str, NDArray[Any]]:
    """For each feature of the data set, how it scores over the experiment's runs."""
    matrix, dataset = scored_matrix(snapshot, version), version.name
    state = ExtremeTotals(version.id, alpha).of(snapshot)
    names, fates = np.array(snapshot.run_names, object), state["fates"]
    if len(waiting := names[fates == _WAITING]):
        first = snapshot.annotations(snapshot.annotation_ids[fates == _WAITING][:1])[0]
        lacking = sorted(set(first.samples or ()).difference(matrix.samples))
        shown = snapshot.store.holder.quoted_samples
        others = f" Samples of {counted(len(waiting) - 1, 'more run')} are lacking too." * (len(waiting) > 1)
        raise InputError(
            f"Run {quoted(waiting[:1])} was trained on {shown(lacking)}, which the data set "
            f"{quoted([dataset])} lacks: it has {shown(matrix.samples, 3)}.{others}\n"
            f"Add the samples with {command('dataset append')}, or correct them with {command('annotate')} "
            f"and {option('replace', True)}."
        )
    if snapshot.dataset not in (None, dataset):
        warn(f"{quoted([snapshot.name])} came from the data set {quoted([snapshot.dataset])}.")
    if len(without := names[fates == _NO_SAMPLES]):
        note(
            f"Left out, with no training samples recorded: {counted(len(without), 'run')} of "
            f"{len(names):,} ({quoted(without)}). To record them: "
            + command("annotate", snapshot.name, samples=Blank("FILE"))
        )
    if len(alike := names[fates == _ONE_CLASS]):
        note(f"Left out, as trained on one class only: {counted(len(alike), 'run')} ({quoted(alike)}).")
    if not len(names):
        note(f"{quoted([snapshot.name])} has no runs to score.")
    runs = int(np.count_nonzero(fates == _SCORED))
    known = 1.0 if runs else np.nan
    return {
        "runs": np.full(len(matrix.features), runs),
        "mean_score": state["total"] / (runs * known),
        "min_score": state["least"] * known,
        "max_score": state["most"] * known,
        "share_significant": state["significant"] / (runs * known),
    }
