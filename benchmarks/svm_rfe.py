"""SVM-RFE on the Golub data, against scikit-learn's RFE(SVC(kernel="linear"), step=1); and the first `demo`.

Both rank all 3,051 genes on the same training sets, on one thread.
"""

import os
import subprocess
import time

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.common import PROGRAM, benchmark, seconds
from steadyrank import example, inputs
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.rankers.built_in import SVM_COST
from steadyrank.analysis.rankers.models import by_rfe
from steadyrank.analysis.splits import splits_of
from steadyrank.analysis.training import Measurements
from steadyrank.model.question import Question
from steadyrank.model.recipe import Splitting

RUNS = 3

with benchmark() as (folder, report), threadpool_limits(1):
    matrix = inputs.read_dataset(example.EXPRESSION, example.SAMPLES)
    cohort = Cohort.of(Question(), matrix.without_values())
    measurements = Measurements.of(matrix.features, cohort.samples, matrix.take(cohort.samples).values)
    peer = RFE(SVC(kernel="linear", C=SVM_COST), step=1, n_features_to_select=1)
    ours = theirs = 0.0
    for split in splits_of(cohort, Splitting(), RUNS):
        training = measurements.training(split.run, split.train, cohort.outcome, split.seed)
        training.varying.any()  # Loads a kernel, as the peer's code is loaded, off the clock.
        start = time.perf_counter()
        ranked = by_rfe(training, C=SVM_COST)
        middle = time.perf_counter()
        peer.fit(training.standardised.T, training.labels)
        ours, theirs = ours + middle - start, theirs + time.perf_counter() - middle
        same = np.sum(np.argsort(peer.ranking_) == ranked.rows)
        print(f"{training.run}: {same:,} of {len(matrix.features):,} places are the same")
    report.at_least(f"svm-rfe, {ours / RUNS:.2f} s a run, against scikit-learn", theirs / ours, 10)

    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "matplotlib")}
    demo = [PROGRAM, "--db", "demo.db", "demo"]
    took = seconds(
        lambda: subprocess.run(demo, cwd=folder, env=cold, check=True, capture_output=True), rounds=1
    )
    report.at_most("`demo`, with its compilation", took, 60, " s")
