import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import steadyrank
from steadyrank import notes, spelling
from steadyrank.analysis.workers import Workers
from steadyrank.errors import UsageError
from tests.support import data


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        yield started


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing():
    study = data.study(data.matrix(), "svm-rfe")
    one, two = (
        [data.content(run) for run in Workers(jobs).each(study.run, study.splits(6))] for jobs in (1, 2)
    )
    assert one == two
    assert [name for name, *_ in two] == [f"run-00{number}" for number in range(1, 7)]


@pytest.mark.slow
def test_local_workers_end_with_a_job_that_is_killed():
    script = (
        "import time; from steadyrank.analysis.workers import Workers\n"
        "for _ in Workers(2).each(time.sleep, [0] + [60] * 9): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.kill()
        # The workers inherit the pipe, so it closes only when the last of them has ended.
        assert job.communicate(timeout=45)[0] == b""


def test_a_cluster_that_loses_a_worker_gives_the_same_runs_and_each_worker_gets_the_data_once(
    cluster, tmp_path
):
    study = data.study(data.matrix(), "svm-rfe")

    def arrived(study):
        with Path(tmp_path, "arrivals").open("a") as log:
            print(os.getpid(), file=log)
        return lambda split: time.sleep(0.1) or (os.getpid(), study.run(split))

    class Task:
        def __reduce__(self):
            return arrived, (study,)

    results = []
    for pid, run in Workers(scheduler=cluster.scheduler_address).each(Task(), study.splits(24)):
        results.append((pid, data.content(run)))
        if len(results) == 4:
            os.kill(pid, signal.SIGKILL)
    assert [run for _, run in results] == [data.content(study.run(each)) for each in study.splits(24)]
    arrivals = Counter(map(int, (tmp_path / "arrivals").read_text().split()))
    pids = {pid for pid, _ in results}
    assert len(pids) >= 2
    assert {arrivals[pid] for pid in pids} == {1}


def test_the_commands_store_the_same_from_a_cluster(cluster, cli):
    with steadyrank.open() as project:
        data.store(project, data.matrix())
        local, on_cluster = (
            data.resampled(project, "local", "lasso"),
            ["--scheduler", cluster.scheduler_address],
        )
        local.shuffle(2, jobs=1)
        cli("resample", "far", "--dataset", "data", "--ranker", "lasso", "--runs", "5", *on_cluster)
        cli("shuffle", "far", "--permutations", "2", *on_cluster)
        for table in ("ranks", "accuracy", "baseline"):
            assert_frame_equal(
                getattr(project.experiment("far"), table)(), getattr(local, table)(), check_exact=True
            )


def test_the_test_on_all_samples_is_the_same_on_any_workers(cluster):
    study = data.study(data.matrix(), "limma")
    one, *others = (
        study.test(0, each) for each in (Workers(1), Workers(2), Workers(scheduler=cluster.scheduler_address))
    )
    for other in others:
        assert other.q_values.tolist() == one.q_values.tolist()
        assert other.shuffling == one.shuffling


def test_a_failure_on_the_cluster_arrives_and_leaves_nothing_behind(cluster):
    from distributed import Client

    with Client(cluster, set_as_default=False) as client:
        with pytest.raises(ZeroDivisionError):
            list(Workers(scheduler=client).each(lambda number: 1 / number, [2, 1, 0, 3]))
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if name.startswith("steadyrank")]


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "scheduler": "unused"}])
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError, match="`jobs`"):
        Workers(**options)


@pytest.mark.parametrize("threads", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_worker_speaks_to_the_reader_and_each_note_arrives_once(threads, said):
    def task(item):
        notes.note(f"Try {spelling.option('best', 'high')}.")

    with spelling.spoken_to("r"):
        list(Workers(2).each(task, range(4), threads=threads))
    assert said == ['Try best = "high".']
