"""Made-up studies for the manual's cases. The features that truly differ are called true-1 and so on."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Random = np.random.Generator
_TRUE = 20
_FEATURES = [*(f"true-{each + 1}" for each in range(_TRUE)), *(f"null-{each + 1}" for each in range(380))]


def files() -> dict[str, bytes]:
    """By their names."""
    studies = {
        "subtypes": _subtypes,
        "visits": _visits,
        "survival": _survival,
        "counts": _counts,
        "cells": _cells,
        "proteins": _proteins,
    }
    made = {}
    for seed, (name, study) in enumerate(studies.items()):
        values, sheet = study(np.random.default_rng(seed))
        sheet = sheet.set_axis(pd.Index([f"s{each + 1}" for each in range(len(sheet))], name="sample"))
        headings = "LFQ intensity " * (name == "proteins") + sheet.index
        matrix = pd.DataFrame(values, pd.Index(_FEATURES, name="feature"), headings)
        made[f"{name}.csv"], made[f"{name}-samples.csv"] = matrix.to_csv(float_format="%.6g"), sheet.to_csv()
    return {name: text.encode() for name, text in made.items()}


def _logs(rng: Random, shifts: NDArray[np.floating], noise: float = 1) -> NDArray[np.float64]:
    """The true features move by each sample's shift, half of them up and half down."""
    values = rng.uniform(4, 10, (len(_FEATURES), 1)) + rng.normal(
        0, noise, (len(_FEATURES), shifts.shape[-1])
    )
    values[:_TRUE] += np.resize([1, -1], (_TRUE, 1)) * shifts
    return values


def _subtypes(rng: Random) -> tuple[NDArray[np.float64], pd.DataFrame]:
    subtype = np.repeat(["basal", "her2", "luminal"], 14)
    own = np.repeat(["basal", "her2"], _TRUE // 2)[:, None]
    sheet = pd.DataFrame({"subtype": subtype, "stage": np.resize(["I", "II", "III"], len(subtype))})
    return _logs(rng, 2.0 * (subtype == own)), sheet


def _visits(rng: Random) -> tuple[NDArray[np.float64], pd.DataFrame]:
    """Patients differ from one another, and ten null features rise with time in both arms."""
    patient, is_post = np.repeat(np.arange(24), 2), np.resize([False, True], 48)
    values = (
        _logs(rng, 1.5 * (is_post & (patient < 12)), 0.5) + rng.normal(size=(len(_FEATURES), 24))[:, patient]
    )
    values[-10:] += 1.5 * is_post
    arm, time = np.where(patient < 12, "drug", "placebo"), np.where(is_post, "post", "pre")
    return values, pd.DataFrame({"patient": [f"p{each + 1}" for each in patient], "arm": arm, "time": time})


def _survival(rng: Random) -> tuple[NDArray[np.float64], pd.DataFrame]:
    risk, age = rng.normal(size=100), rng.integers(40, 80, 100)
    death, last_seen = rng.exponential(40 * np.exp(-1.2 * risk - (age - 60) / 30)), rng.uniform(30, 120, 100)
    months = np.ceil(np.minimum(death, last_seen)).astype(int)
    status = np.where(death < last_seen, "dead", "alive")
    return _logs(rng, 0.9 * risk), pd.DataFrame({"months": months, "status": status, "age": age})


def _counts(rng: Random) -> tuple[NDArray[np.int64], pd.DataFrame]:
    sheet = pd.DataFrame({"condition": np.repeat(["control", "treated"], 6), "batch": np.resize([1, 2], 12)})
    logs = _logs(rng, 1.5 * (sheet["condition"] == "treated").to_numpy(), 0.4)
    logs += rng.normal(0, 0.5, (len(logs), 1)) * sheet["batch"].to_numpy() + rng.normal(0, 0.5, 12)
    return rng.poisson(2**logs), sheet


def _cells(rng: Random) -> tuple[NDArray[np.int64], pd.DataFrame]:
    """Twelve donors have 20 B cells and 20 T cells each. Only the B cells respond."""
    donor, is_b = np.repeat(np.arange(12), 40), np.resize([True, False], 480)
    logs = _logs(rng, 2.0 * (is_b & (donor < 6)), 0.5) + rng.normal(0, 0.4, (len(_FEATURES), 12))[:, donor]
    condition, cell_type = np.where(donor < 6, "lupus", "healthy"), np.where(is_b, "B", "T")
    sheet = {"donor": [f"d{each + 1}" for each in donor], "condition": condition, "cell_type": cell_type}
    return rng.poisson(2 ** (logs - 7)), pd.DataFrame(sheet)


def _proteins(rng: Random) -> tuple[NDArray[np.float64], pd.DataFrame]:
    """A weak signal is not seen, and the first protein never is in the healthy."""
    is_ill = np.arange(16) >= 8
    logs = _logs(rng, 1.5 * is_ill, 0.5) + rng.normal(0, 0.2, 16)
    logs[0] = np.where(is_ill, logs[0] + 4, 0)
    return np.where(logs > 4, 2 ** (logs + 16), 0), pd.DataFrame(
        {"disease": np.where(is_ill, "sepsis", "healthy")}
    )
