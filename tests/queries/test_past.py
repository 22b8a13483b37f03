"""Whatever happens later, a query about an earlier version gives the answer that it gave then."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from steadyrank import ConflictError, InputError, NotFoundError, SteadyrankError, StoreError
from steadyrank.api.all_operations import every_operation
from steadyrank.store.past.forgetting import forget_history

GENES = [f"g{number:02}" for number in range(60)]
OUTSIDE, MADE = "outside", "made"
# Queries beyond those that need nothing but an experiment, which are all asked.
QUESTIONS = [
    ("stability", {"modules": "sets"}),
    ("stability", {"k": "all"}),
    ("consensus", {"k": 8, "method": "rra"}),
    ("agreement", {"k": 6, "similarity": "cohort", "threshold": 0.3}),
    ("select", {"fdr": 0.5, "all": True}),
    ("extreme", {"dataset": "cohort"}),
    ("diff", {"since": 2}),
    ("assess", {"on": "second", "k": 5}),
    ("summary", {}),
    ("signature_terms", {}),
]
ACROSS = [
    ("compare", {"experiments": [OUTSIDE, MADE], "k": 5}),
    ("feature", {"names": ["g01", "g20"]}),
    ("extreme", {"dataset": "cohort"}),
    ("modules_show", {"name": "sets"}),
]
OF_RUNS_ALONE = ("runs", "ranks", "stability", "consensus", "outliers")


class Lab:
    """A project, and a method for each kind of change that can be made to it."""

    def __init__(self, project, seed):
        self.project, self.rng = project, np.random.default_rng(seed)
        self.operations = every_operation()
        self.samples = [f"S{number:02}" for number in range(16)]
        self.add_dataset()
        self.add_second_dataset()
        self.add_modules()
        self.add_runs(count=5)
        self.call("configure", OUTSIDE, dataset="cohort")
        self.assess()
        self.resample()
        self.shuffle()

    def call(self, name, /, *arguments, **options):
        return self.project.client.call(self.operations[name], *arguments, **options)

    def some(self, items, count):
        return self.rng.permutation(items)[:count].tolist()

    def version(self, experiment):
        return int(self.call("history", experiment)["version"].iloc[-1])

    def stored_run(self):
        return self.some(self.call("runs", OUTSIDE)["run"], 1)[0]

    def study(self, samples):
        values = pd.DataFrame(self.rng.normal(size=(len(GENES), len(samples))), GENES, samples)
        values.iloc[:6, ::2] += 3
        values.iloc[10:30] += self.rng.normal(size=len(samples))
        return values, dict(zip(samples, "ab" * len(samples), strict=False))

    def table(self, genes=GENES):
        t = self.rng.normal(size=len(genes)).round(1) + 3 * (np.arange(len(genes)) < 6)
        return pd.DataFrame({"t": t, "P.Value": 1 / (1 + np.abs(t))}, genes)

    def add_runs(self, count=2):
        names = [f"run-{self.rng.integers(10**6)}" for _ in range(count)]
        samples = {name: self.some(self.samples, 11) for name in names}
        self.call("add_runs", OUTSIDE, {name: self.table() for name in names}, samples=samples)

    def add_new_features_and_labels(self):
        table = self.table([*GENES[:30], f"new{self.rng.integers(100)}"])
        table = table.assign(symbol=[f"SYM{self.rng.integers(1000)}" for _ in table.index])
        self.call("configure", OUTSIDE, universe=200)
        self.call("add_runs", OUTSIDE, {"partial": table.rename_axis("probe").reset_index()}, replace=True)

    def replace_run(self):
        self.call("add_runs", OUTSIDE, {self.stored_run(): self.table()}, replace=True, meta={"again": 1})

    def add_only(self):
        runs = {f"only-{number}": self.table() for number in range(self.rng.integers(3, 6))}
        samples = {name: self.some(self.samples, 11) for name in runs}
        self.call("add_runs", OUTSIDE, runs, samples=samples, replace=True, only=True)

    def exclude(self):
        self.call("exclude", OUTSIDE, self.stored_run(), reason=f"reason {self.rng.integers(9)}")
        self.call("exclude", MADE, f"run-00{self.rng.integers(1, 5)}")

    def restore(self):
        for experiment in (OUTSIDE, MADE):
            self.call("restore", experiment, self.call("runs", experiment)["run"].tolist())

    def annotate(self):
        errors = {self.stored_run(): {5: self.rng.random()}}
        self.call("annotate", OUTSIDE, errors=errors, replace=True)
        self.call("annotate", OUTSIDE, samples={self.stored_run(): self.some(self.samples, 10)}, replace=True)

    def assess(self):
        self.call("assess", OUTSIDE)

    def declare_universe(self):
        named = sorted({*self.call("ranks", OUTSIDE)["feature"], f"unseen{self.rng.integers(9)}"})
        self.call("configure", OUTSIDE, universe=[named, 300, ""][self.rng.integers(3)])

    def describe(self):
        self.call("configure", OUTSIDE, description=str(self.rng.random()), tag=f"t{self.rng.integers(3)}")

    def link_or_unlink(self):
        linked = self.call("summary", OUTSIDE)["dataset"].notna()[0]
        self.call("configure", OUTSIDE, dataset="" if linked else "cohort")

    def label(self):
        self.call("configure", MADE, labels={gene: f"L{self.rng.integers(1000)}" for gene in GENES[:40]})

    def add_outside_shuffles(self):
        for permutation in self.some([1, 2, 3, 4], 3):
            runs = {f"s{number}": self.table(self.some(GENES, 60)) for number in range(3)}
            self.call("add_runs", OUTSIDE, runs, permutation=permutation, replace=True)

    def exclude_shuffle(self):
        self.call("exclude", MADE, permutation=1)

    def resample(self):
        self.call("resample", MADE, "cohort", "t", int(self.rng.integers(4, 7)), jobs=1, replace=True)

    def shuffle(self):
        self.call("shuffle", MADE, int(self.rng.integers(2, 5)), jobs=1)

    def sign(self):
        self.resample()
        self.call("signature", MADE, int(self.rng.integers(1, 5)), jobs=1)

    def add_dataset(self):
        self.project.add_dataset("cohort", *self.study(self.samples), replace=True)

    def add_second_dataset(self):
        self.project.add_dataset("second", *self.study([f"T{number}" for number in range(10)]), replace=True)

    def append_samples(self):
        self.project.dataset("cohort").append(*self.study([f"N{self.rng.integers(10**6)}" for _ in "ab"]))

    def add_modules(self):
        genes = self.some(GENES, 30)
        self.project.add_modules("sets", {"x": genes[:10], "y": genes[10:]}, replace=True)

    def revert(self):
        for experiment in (OUTSIDE, MADE):
            to = int(self.rng.integers(2, self.version(experiment) + 1))
            self.call("revert", experiment, to=to, with_data=bool(self.rng.integers(2)))
            for name in OF_RUNS_ALONE:
                question = (name, {"experiment": experiment})
                assert_same(self.answer(question), self.answer(question, to), (question, to), but="label")

    def questions(self, experiment):
        plain = [
            (name, {})
            for name, each in self.operations.items()
            if {"as_of", "experiment"} <= each.parameters.keys() and each.command and each.columns
            if name not in ("history", "extreme", "diff", "assess", "signature")
        ]
        return [(name, {"experiment": experiment, **options}) for name, options in (*plain, *QUESTIONS)]

    def answer(self, question, as_of=None):
        """A refusal is an answer too, unless the store or the question is at fault."""
        try:
            return self.call(question[0], **question[1], as_of=as_of)
        except StoreError:
            raise
        except SteadyrankError as error:
            assert "has no option" not in str(error)
            return type(error)


CHANGES = [
    *(Lab.add_runs, Lab.add_new_features_and_labels, Lab.replace_run, Lab.add_only, Lab.exclude, Lab.restore),
    *(Lab.annotate, Lab.assess, Lab.declare_universe, Lab.describe, Lab.link_or_unlink, Lab.label),
    *(Lab.add_outside_shuffles, Lab.exclude_shuffle, Lab.resample, Lab.shuffle, Lab.sign, Lab.revert),
    *(Lab.add_dataset, Lab.add_second_dataset, Lab.append_samples, Lab.add_modules),
]


@dataclass
class Asked:
    question: tuple
    when: object
    answer: object


def assert_same(found, right, what, but=None):
    if isinstance(found, pd.DataFrame) and isinstance(right, pd.DataFrame):
        found, right = (each.drop(columns=but or [], errors="ignore") for each in (found, right))
        pd.testing.assert_frame_equal(found, right, rtol=1e-9, atol=1e-9, obj=str(what))
    else:
        assert found is right, what


def live_through(lab, rounds=1, asked_a_step=3):
    """Make each change in a random order, and ask some questions after it."""
    asked, made = [], set()
    for step, change in enumerate(lab.some(CHANGES * rounds, None)):
        try:
            change(lab)
            made.add(change)
        except (ConflictError, InputError, NotFoundError):
            pass  # Such as a shuffle of runs whose data set has been replaced.
        for experiment in (OUTSIDE, MADE):
            if step % 3 == 0:
                lab.call("mark", experiment, f"step {step}")
            when = [f"step {step}", lab.version(experiment), datetime.now(UTC)][step % 3]
            questions = lab.questions(experiment)
            for place in lab.some(len(questions), asked_a_step):
                asked.append(Asked(questions[place], when, lab.answer(questions[place])))
        if step % 3 != 1:
            question = ACROSS[step // 3 % len(ACROSS)]
            asked.append(Asked(question, when, lab.answer(question)))
    assert len(made) >= len(CHANGES) - 4
    return asked


def check(lab, asked):
    assert np.mean([isinstance(each.answer, pd.DataFrame) for each in asked]) > 0.5
    for each in asked:
        assert_same(lab.answer(each.question, each.when), each.answer, (each.question, each.when))
    assert lab.project.db_check()["ok"].all()

    with lab.project.client.store.write() as connection:
        assert forget_history(connection) > 0
    for each in asked:
        if isinstance(each.when, str) and each.question[0] != "diff":
            assert_same(lab.answer(each.question, each.when), each.answer, (each.question, each.when))
    assert lab.project.db_check()["ok"].all()


@pytest.mark.slow
def test_every_past_answer_is_given_again(local, target, said):
    lab = Lab(local, seed=int("://" in target))
    check(lab, live_through(lab))
