"""SVM-RFE on the Golub data, against scikit-learn's RFE(SVC(kernel="linear"), step=1).

Both rank all 3,051 genes on the same training sets, on one thread. The times are CPU times.
"""

import time
from importlib.resources import files

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from steadyrank.analysis.design import Cohort, Design
from steadyrank.validation.rankers import SVM_COST, by_rfe
from steadyrank.validation.training import Training

RUNS = 3
WANTED = 10


def main() -> None:
    example = files("steadyrank") / "example"
    matrix = pd.read_csv(str(example / "expression.csv.gz"), index_col=0)
    sheet = pd.read_csv(str(example / "samples.csv"))
    cohort = Cohort.of(Design(), sheet["sample"].tolist(), sheet["class"].tolist(), {})
    features, samples = matrix.index.to_numpy(object), np.array(cohort.samples, dtype=object)
    classes = np.unique(sheet["class"].to_numpy(object))
    peer = RFE(SVC(kernel="linear", C=SVM_COST), step=1, n_features_to_select=1)
    ours = theirs = 0.0
    for split in cohort.splits(RUNS):
        values, labels = matrix[samples[split.train]].to_numpy(), cohort.labels[split.train]
        training = Training(split.run, features, samples[split.train], values, labels, classes, seed=0)
        start = time.process_time()
        ranking = by_rfe(training, C=SVM_COST)
        middle = time.process_time()
        peer.fit(training.standardised.T, labels)
        ours, theirs = ours + middle - start, theirs + time.process_time() - middle
        same = np.sum(features[np.argsort(peer.ranking_)] == np.array(ranking.features))
        print(f"{split.run}: {same:,} of {len(features):,} places are the same")
    print(f"steadyrank {ours / RUNS:.2f} s a run, scikit-learn {theirs / RUNS:.2f} s")
    print(f"{theirs / ours:.1f}× faster (wanted: {WANTED}×)")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
