"""Whether a signature's estimate is honest: its bias, its interval and its verdict on simulated cohorts.

Each cohort has 1,000 normal features, of which some shift with the outcome. The truth is what the locked
model gets on 4,000 new samples. Where nothing is locked, it is what the model of the chosen size gets.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

import steadyrank
from benchmarks.common import Report, benchmark, genes
from steadyrank.measures.prediction.concordance import harrell
from steadyrank.store.experiment import stored_signature
from steadyrank.store.snapshot import Snapshot

FEATURES, NEW = 1000, 4000
Draw = Callable[[np.random.Generator, int], tuple[pd.DataFrame, np.ndarray]]
"""Takes how many times the usual samples to make. Gives their sheet, and the shifts of the first features."""


class Case(NamedTuple):
    draw: Draw
    outcome: dict[str, Any]
    is_noise: bool = False
    """Whether the features add nothing."""
    clinical: str | None = None


def classes(sizes: tuple[int, ...], true: int, shift: float, rng: np.random.Generator, times: int) -> Any:
    codes = np.repeat(np.arange(len(sizes)), np.multiply(sizes, times))
    shifts = [shift * (codes == code) for code in range(1, len(sizes)) for _ in range(true)]
    return pd.DataFrame({"y": np.array(list("abc"))[codes]}), np.reshape(shifts, (-1, len(codes)))


def graded(shift: float, rng: np.random.Generator, times: int) -> Any:
    """One hidden cause moves 20 features, a number and the hazard."""
    hidden = rng.normal(size=60 * times)
    event, censoring = rng.exponential(np.exp(-1.5 * hidden)), rng.exponential(3, len(hidden))
    sheet = {"age": hidden + rng.normal(0, 0.5, len(hidden)), "days": np.minimum(event, censoring)}
    return pd.DataFrame(sheet | {"died": 1 * (event < censoring)}), np.tile(shift * hidden, (20, 1))


def receptor(tracking: float, own: float, rng: np.random.Generator, times: int) -> Any:
    """A clinical marker agrees with the class in 75% of samples. Features may track it, or the class."""
    codes = np.repeat([0, 1], 40 * times)
    marker = codes ^ (rng.random(len(codes)) < 0.25)
    sheet = pd.DataFrame({"y": np.array(["a", "b"])[codes], "er": np.array(["neg", "pos"])[marker]})
    return sheet, np.repeat([tracking * marker, own * codes], 20, axis=0)


BY_CLASS, BY_AGE, BY_TIME = {"class_column": "y"}, {"outcome": "age"}, {"time": "days", "event": "died"}
CASES = {
    "noise, 30 against 30": Case(partial(classes, (30, 30), 0, 0), BY_CLASS, True),
    "noise, 12 against 48": Case(partial(classes, (48, 12), 0, 0), BY_CLASS, True),
    "20 true, 30 against 30": Case(partial(classes, (30, 30), 20, 0.65), BY_CLASS),
    "20 true, 15 against 15": Case(partial(classes, (15, 15), 20, 1.0), BY_CLASS),
    "10 true, 12 against 48": Case(partial(classes, (48, 12), 10, 1.3), BY_CLASS),
    "three classes of 20, noise": Case(partial(classes, (20, 20, 20), 0, 0), BY_CLASS, True),
    "three classes of 20, 20 true": Case(partial(classes, (20, 20, 20), 10, 1.1), BY_CLASS),
    "a number in 60, noise": Case(partial(graded, 0), BY_AGE, True),
    "a number in 60, 20 true": Case(partial(graded, 0.45), BY_AGE),
    "survival of 60, noise": Case(partial(graded, 0), BY_TIME, True),
    "survival of 60, 20 true": Case(partial(graded, 0.6), BY_TIME),
    "gain in 80, noise": Case(partial(receptor, 0, 0), BY_CLASS, True, "er"),
    "gain in 80, features that track the marker": Case(partial(receptor, 2, 0), BY_CLASS, True, "er"),
    "gain in 80, 20 true": Case(partial(receptor, 0, 0.8), BY_CLASS, False, "er"),
}


def cohort(case: Case, rng: np.random.Generator, prefix: str, times: int, rows: np.ndarray) -> Any:
    sheet, shifts = case.draw(rng, times)
    values = rng.normal(size=(len(rows), len(sheet)))
    values[rows < len(shifts)] += shifts[rows[rows < len(shifts)]]
    sheet.index = pd.Index([f"{prefix}{number}" for number in range(len(sheet))], name="sample")
    return pd.DataFrame(values, genes(FEATURES)[rows], sheet.index.tolist()), sheet


def measured(scores: pd.DataFrame, sheet: pd.DataFrame) -> float:
    if "y" not in sheet:
        if scores["prediction"].dtype == float:
            return r2_score(sheet["age"], scores["score"])
        return harrell(
            scores["score"].to_numpy()[None], sheet["days"].to_numpy(), sheet["died"].to_numpy(bool)
        ).item()
    each = scores.filter(like="probability_")
    return roc_auc_score(sheet["y"], each if each.size else scores["score"], multi_class="ovr")


def one(project: steadyrank.Project, case: Case, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    values, sheet = cohort(case, rng, "s", 1, np.arange(FEATURES))
    dataset = project.add_dataset("first", values, sheet, values="measured", **case.outcome)
    experiment = project.experiment("e", create=True)
    experiment.resample("first", runs=1, seed=seed, jobs=1)
    panel = experiment.signature(clinical=case.clinical, jobs=1)
    found = experiment.performance().set_index("model").loc[["gain" if case.clinical else "features"]].iloc[0]
    truth = found["chance"]
    if not case.is_noise or found["measure"] == "r2":
        k = stored_signature.validation(Snapshot(project.client.store, "e")).k
        panel = panel if len(panel) else experiment.signature(k, jobs=1)
        rows = np.flatnonzero(np.isin(genes(FEATURES), panel["feature"]))
        new, about = cohort(case, rng, "new", NEW // len(sheet), rows)
        scores = experiment.predict(new.T, about)
        scored = scores["score"].notna().to_numpy()
        truth = measured(scores[scored], about[scored]) - 0.75 * bool(case.clinical)
    experiment.delete()
    dataset.delete()
    return {
        "truth": truth,
        "bias": found["estimate"] - truth,
        "covered": found["ci_low"] <= truth <= found["ci_high"],
        "yes": found["ci_low"] > found["chance"],
    }


def simulate(project: steadyrank.Project, report: Report, cohorts: int) -> None:
    for name, case in CASES.items():
        found = pd.DataFrame(one(project, case, seed) for seed in range(cohorts)).mean()
        print(
            f"| {name} | {found['truth']:z.2f} | {found['bias']:+z.2f} | {found['covered']:.2f} | "
            f"{found['yes']:.2f} |"
        )
        if case.is_noise:
            report.at_most("  called better than chance", 100 * found["yes"], 10, "%")
        else:
            report.at_least("  intervals that cover the truth", 100 * found["covered"], 85, "%")


if __name__ == "__main__":
    with benchmark() as (_, report), steadyrank.open(":memory:") as project:
        simulate(project, report, int(sys.argv[1]) if sys.argv[1:] else 100)
