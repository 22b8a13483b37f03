import os
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from steadyrank.errors import UsageError
from steadyrank.validation.workers import Workers
from tests.validation import data


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        yield started


def test_the_number_of_workers_changes_nothing():
    study = data.study(data.matrix(), "svm-rfe")
    one, two = (
        [data.content(run) for run in Workers(jobs).each(study.validate, study.cohort.splits(6))]
        for jobs in (1, 2)
    )
    assert one == two
    assert [name for name, *_ in two] == [f"run-00{number}" for number in range(1, 7)]


def test_a_cluster_that_loses_a_worker_gives_the_same_runs_and_each_worker_gets_the_data_once(
    cluster, tmp_path
):
    study = data.study(data.matrix(), "svm-rfe")

    def arrived(study):
        with Path(tmp_path, "arrivals").open("a") as log:
            print(os.getpid(), file=log)
        return lambda split: time.sleep(0.1) or (os.getpid(), study.validate(split))

    class Task:
        def __reduce__(self):
            return arrived, (study,)

    results = []
    for pid, run in Workers(scheduler=cluster.scheduler_address).each(Task(), study.cohort.splits(24)):
        results.append((pid, data.content(run)))
        if len(results) == 4:
            os.kill(pid, signal.SIGKILL)
    assert [run for _, run in results] == [
        data.content(study.validate(each)) for each in study.cohort.splits(24)
    ]
    arrivals = Counter(map(int, (tmp_path / "arrivals").read_text().split()))
    pids = {pid for pid, _ in results}
    assert len(pids) >= 2
    assert {arrivals[pid] for pid in pids} == {1}


def test_a_failure_on_the_cluster_arrives_and_leaves_nothing_behind(cluster):
    with Client(cluster, set_as_default=False) as client:
        with pytest.raises(ZeroDivisionError):
            list(Workers(scheduler=client).each(lambda number: 1 / number, [2, 1, 0, 3]))
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if name.startswith("steadyrank")]


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "scheduler": "unused"}])
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError, match="--jobs"):
        Workers(**options)
