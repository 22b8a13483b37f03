"""`watch`, mostly with a clock that the test turns."""

import errno
import gzip
import os
import signal
import subprocess
from pathlib import Path

import pytest

import steadyrank
from steadyrank import NotFoundError, StoreError
from steadyrank.api.watching import Watcher
from steadyrank.inputs import Reading, sources
from tests.support import PROGRAM
from tests.support.stores import lists_in, shuffled, write_run

A, B, C = (shuffled(seed) for seed in range(3))


class Watching:
    def __init__(self, project, **options):
        self.now = 0
        self.watcher = Watcher(project, "trial", "out", settle=10, clock=lambda: self.now, **options)

    def after(self, seconds):
        """Each run's status, and each bad file's problem, at one look."""
        self.now += seconds
        found = {}
        for report in self.watcher.look():
            found |= report.statuses or {report.file and Path(report.file).name: report.problem}
        return found

    def settled(self):
        return self.after(0) | self.after(10)


@pytest.fixture(autouse=True)
def _folder(_no_stray_store):
    Path("out").mkdir()


@pytest.mark.slow
def test_a_file_is_added_once_it_is_finished_and_replaced_if_it_changes(project):
    watching = Watching(project)
    for length in (0, 0, 0, 10, 20, 40):
        write_run("out/one.txt", A[:length])
        assert watching.after(9) == {}
    assert watching.after(9) == {}
    assert watching.after(1) == {"one": "added"}
    assert watching.after(100) == {}
    write_run("out/one.txt", B)
    assert watching.settled() == {"one": "replaced"}
    assert lists_in(project, "trial") == {"one": B}


def write_table(path, seed, rows):
    """An unsorted table of 200 genes, of which a few have no p-value."""
    values = [f"0.{gene[4:]}1" if place > seed else "NA" for place, gene in enumerate(shuffled(seed, 200))]
    write_run(path, ["gene,pvalue", *(f"gene{row},{values[row]}" for row in range(rows))])


@pytest.mark.slow
def test_a_table_that_is_cut_at_a_line_waits_for_the_rest(project):
    for seed, rows in enumerate([199, 200, 200]):
        write_table(f"out/r{seed}.csv", seed, rows)
    watching = Watching(project)
    found = watching.settled()
    assert "names 199 features" in found.pop("r0.csv")
    assert found == {"r1": "added", "r2": "added"}
    assert watching.settled() == {}
    write_table("out/r0.csv", 0, 200)
    assert watching.settled() == {"r0": "added"}

    before = lists_in(project, "trial")
    write_table("out/r1.csv", 5, 120)
    assert "cut short" in watching.settled()["r1.csv"]
    assert lists_in(project, "trial") == before
    project.experiment("trial").add("out/r1.csv", replace=True)
    assert Watching(project).settled() == {}


@pytest.mark.parametrize(
    ("lengths", "waiting"),
    [([1500, 1400, 1300, 600], ["r3.txt"]), ([1500, 1400, 800], []), ([300, 300, 300, 60, 2], [])],
)
@pytest.mark.slow
def test_of_lists_that_differ_only_a_much_shorter_long_one_waits(memory, lengths, waiting):
    for seed, length in enumerate(lengths):
        write_run(f"out/r{seed}.txt", shuffled(seed, 2000)[:length])
    assert [name for name, status in Watching(memory).settled().items() if status != "added"] == waiting


def test_a_jobs_empty_output_and_files_that_are_no_results_wait(memory):
    Path("out/empty.txt").touch()
    Path("out/folder").mkdir()
    Path("out/dangling.txt").symlink_to("nowhere")
    os.mkfifo("out/pipe.txt")
    for name in (
        ".one.txt.Xb2",
        "one.txt.part",
        "one.tmp",
        "one.txt~",
        "slurm-12_3.out",
        "lab.db",
        "lab.db-journal",
    ):
        write_run(f"out/{name}", A)
    assert Watching(memory).settled() == {}


def test_a_change_that_keeps_size_and_time_is_seen(memory):
    watching, file = Watching(memory), Path(write_run("out/one.txt", A))
    watching.settled()
    before = file.stat()
    write_run(file, B)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert watching.settled() == {"one": "replaced"}


def test_a_file_that_changes_while_it_is_read_waits(memory, monkeypatch):
    watching, content_of = Watching(memory), sources.content_of
    write_run("out/one.txt", A[:10])
    with monkeypatch.context() as patch:
        patch.setattr(
            sources, "content_of", lambda *given: (content_of(*given), write_run("out/one.txt", A))[0]
        )
        assert watching.settled() == {}
    assert watching.settled() == {"one": "added"}
    assert lists_in(memory, "trial") == {"one": A}


@pytest.mark.slow
def test_a_bad_file_is_reported_once_and_leaves_its_earlier_run(project):
    watching = Watching(project)
    write_run("out/bad.txt", A)
    watching.settled()
    write_run("out/bad.txt", [*B, B[0]])
    Path("out/good.txt.gz").write_bytes(gzip.compress("\n".join(C).encode()))
    found = watching.settled()
    assert "bad.txt" in found["bad.txt"]
    assert "twice" in found["bad.txt"]
    assert watching.settled() == {}
    assert lists_in(project, "trial") == {"bad": A, "good": C}
    write_run("out/bad.txt", B)
    assert watching.settled() == {"bad": "replaced"}


@pytest.mark.slow
def test_a_restart_catches_up_and_undoes_nothing(project):
    for name in ("changed", "excluded", "removed", "overruled", "touched"):
        write_run(f"out/{name}.txt", A)
    Watching(project).settled()
    trial = project.experiment("trial")
    trial.exclude("excluded")
    trial.add_run("overruled", C, replace=True)
    Path("out/removed.txt").unlink()
    Path("out/touched.txt").touch()
    for name in ("changed", "new"):
        write_run(f"out/{name}.txt", B)

    found = Watching(project).settled()
    assert "was kept" in found.pop("overruled.txt")
    assert found == {"changed": "replaced", "new": "added"}
    assert lists_in(project, "trial") == {"changed": B, "new": B, "overruled": C, "removed": A, "touched": A}


def test_a_run_from_elsewhere_is_never_replaced(memory):
    trial = memory.experiment("trial", create=True)
    trial.add([write_run("same.txt", A), write_run("other.txt", A)])
    watching = Watching(memory)
    write_run("out/same.txt", A)
    write_run("out/other.txt", B)
    assert list(watching.settled()) == ["other.txt"]
    write_run("out/same.txt", B)
    assert list(watching.settled()) == ["same.txt"]
    assert lists_in(memory, "trial") == {"same": A, "other": A}


def test_two_files_with_one_stem_do_not_take_turns(memory):
    write_run("out/one.csv", A)
    write_run("out/one.txt", B)
    assert list(Watching(memory).settled()) == ["one", "one.txt"]
    assert list(Watching(memory).settled()) == ["one.txt"]
    assert lists_in(memory, "trial") == {"one": A}


def test_a_run_that_add_took_from_the_same_file_is_followed(memory):
    memory.experiment("trial", create=True).add(write_run("out/one.txt", A))
    watching = Watching(memory)
    assert watching.settled() == {}
    write_run("out/one.txt", B)
    assert watching.settled() == {"one": "replaced"}


def test_a_restart_with_other_options_leaves_unchanged_files(memory):
    Path("out/one.csv").write_text("gene,x,y\na,1,2\nb,2,1\n")
    assert Watching(memory, reading=Reading(by="x", best="high")).settled() == {"one": "added"}
    assert Watching(memory, reading=Reading(by="y", best="high")).settled() == {}
    assert lists_in(memory, "trial") == {"one": ["b", "a"]}


def test_a_file_of_several_runs(memory, said):
    watching, file = Watching(memory), Path("out/all.csv")
    file.write_text("run,feature,rank\nr1,a,1\nr1,b,2\nr2,a,1\nr2,b,2\nr3,a,1\nr3,b,2\n")
    watching.settled()
    file.write_text("run,feature,rank\nr1,a,1\nr1,b,2\nr2,b,1\nr2,a,2\nr4,b,1\nr4,a,2\nr4,c,3\n")
    assert watching.settled() == {"r2": "replaced", "r4": "added"}
    assert any('no longer gives "r3"' in each for each in said)


def test_an_outage_is_reported_once_and_waited_out(memory, monkeypatch):
    def away(*_):
        raise StoreError("Cannot connect.")

    watching = Watching(memory)
    write_run("out/one.txt", A)
    with monkeypatch.context() as patch:
        patch.setattr(memory.client, "run", away)
        assert watching.settled() == {None: "Cannot connect."}
        assert watching.settled() == {}
    Path("out").rename("unmounted")
    assert "out" in watching.settled()[None]
    Path("unmounted").rename("out")
    assert watching.after(0) == {"one": "added"}


def test_a_file_that_cannot_be_read_just_now_is_tried_again(memory, monkeypatch):
    def stale(*_):
        raise OSError(errno.ESTALE, "Stale file handle")

    watching = Watching(memory)
    write_run("out/one.txt", A)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", stale)
        assert "Stale" in watching.settled()["one.txt"]
        assert watching.settled() == {}
    assert watching.after(0) == {"one": "added"}


def test_a_deleted_experiment_ends_the_watch(memory):
    watching = Watching(memory)
    memory.experiment("trial").delete()
    write_run("out/one.txt", A)
    with pytest.raises(NotFoundError):
        watching.settled()


@pytest.mark.parametrize(("name_from", "run"), [("folder", "job1"), ("path", "out/job1/top")])
@pytest.mark.slow
def test_the_command_names_runs_as_add_does(name_from, run, cli):
    Path("out/job1").mkdir()
    write_run("out/job1/top.txt", A)
    write_run("out/job1/other.txt", B)
    options = ["--name-from", name_from, "--meta", "lab=west"]
    watched = cli("watch", "trial", "out", "--pattern", "*/top.txt", "--once", "--settle", 0, *options)
    assert watched.out.endswith("top.txt: 1 run added\n")
    assert "skipped" in cli("add", "trial", "out/job1/top.txt", *options).out
    assert cli("runs", "trial", "--format", "csv").table[["run", "lab"]].values.tolist() == [[run, "west"]]


def test_once_fails_if_a_file_is_bad(cli):
    write_run("out/bad.txt", [*A, A[0]])
    write_run("out/good.txt", A)
    ran = cli("watch", "trial", "out", "--once", "--settle", 0.05, code=1)
    assert "good.txt: 1 run added" in ran.out
    assert ran.err.count("twice") == 1


def test_slips_are_refused_before_a_store_is_made(cli):
    assert "not a folder" in cli("watch", "trial", "absent", code=1).err
    for pattern in ("/out/*", "../*", "**.csv", ""):
        assert "--pattern" in cli("watch", "trial", "out", "--pattern", pattern, code=2).err
    assert not Path("steadyrank.db").exists()


@pytest.mark.slow
def test_a_real_watcher_follows_a_file_until_it_is_interrupted():
    words = [*PROGRAM, "watch", "trial", "out", "--settle", "0.2"]
    with subprocess.Popen(
        ["timeout", "--foreground", "120", *words], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            for names, status in ((A, "added"), (B, "replaced")):
                write_run("out/one.txt", names)
                assert process.stdout.readline().endswith(f"1 run {status}\n")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    with steadyrank.open() as project:
        assert lists_in(project, "trial") == {"one": B}


def test_a_folder_of_shuffled_runs_fills_one_shuffle_and_no_real_run(project):
    write_run("out/one.txt", A)
    assert Watching(project, permutation=3).settled() == {"one": "added"}
    watching = Watching(project, permutation=3)
    assert watching.settled() == {}
    write_run("out/one.txt", B)
    write_run("out/two.txt", C)
    assert watching.settled() == {"one": "replaced", "two": "added"}
    trial = project.experiment("trial")
    assert trial.runs().empty
    assert trial.shuffles().to_numpy().tolist() == [[3, 2, "counts"]]
