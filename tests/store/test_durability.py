"""Nothing is lost when processes write together, or die."""

import signal
from functools import partial

import pytest
from sqlalchemy import Engine, event

import steadyrank
from steadyrank import NotFoundError
from tests.support.processes import FORKS, Command, die_at_step, limit_files
from tests.support.stores import lists_in, shuffled, write_run


def stored(target):
    with steadyrank.open(target) as project:
        try:
            lists = lists_in(project, "trial")
        except NotFoundError:
            return {}
        assert project.db_check()["ok"].all()
        return lists


def files_of(runs):
    return [write_run(f"{name}.txt", names) for name, names in runs.items()]


@pytest.mark.slow
def test_32_processes_add_to_a_store_that_does_not_exist(target):
    # Each names features that no other does, so all of them extend the dictionary.
    runs = {f"run-{number}": [*shuffled(number), f"own{number}"] for number in range(32)}
    together = FORKS.Barrier(len(runs))
    adds = [Command("--db", target, "add", "trial", file, before=together.wait) for file in files_of(runs)]
    for code, said in [each.wait() for each in adds]:
        assert code == 0, said
    assert stored(target) == runs


@pytest.mark.slow
def test_one_of_several_jobs_with_the_same_run_adds_it(target):
    file, together = write_run("run.txt", shuffled(0)), FORKS.Barrier(6)
    adds = [Command("--db", target, "add", "trial", file, before=together.wait) for _ in range(6)]
    endings = [each.wait() for each in adds]
    assert [code for code, _ in endings] == [0] * 6
    assert sum("1 run added" in said for _, said in endings) == 1
    assert stored(target) == {"run": shuffled(0)}


def killed_later_and_later(target, words, deaths, after):
    """Kill the command by each of `deaths` until it outlives one. Gives the number of kills."""
    before = stored(target)
    for kills, death in enumerate(deaths):
        code, said = Command("--db", target, *words, before=death).wait()
        found = stored(target)
        if code == 0:
            assert found == after
            return kills
        assert -code in (signal.SIGKILL, signal.SIGXFSZ), said
        assert found in (before, after)
    raise AssertionError("The command never finished.")


@pytest.mark.slow
def test_a_kill_while_the_store_is_being_made(target):
    runs = {"a": shuffled(1), "b": shuffled(2)}
    deaths = (partial(die_at_step, step) for step in range(1, 3000, 29))
    assert killed_later_and_later(target, ["add", "trial", *files_of(runs)], deaths, runs) > 6


@pytest.mark.slow
def test_a_kill_while_runs_are_added_and_replaced(target, cli):
    cli("--db", target, "add", "trial", *files_of({"a": shuffled(1), "b": shuffled(2)}))
    runs = {"a": shuffled(1), "b": shuffled(3, 50), "c": shuffled(4, 60)}
    deaths = (partial(die_at_step, step) for step in range(1, 300, 3))
    words = ["add", "trial", "--replace", *files_of(runs)]
    assert killed_later_and_later(target, words, deaths, runs) > 8


def test_the_retry_of_a_job_that_died_after_its_commit(target, cli):
    file = write_run("a.txt", shuffled(1))
    code, _ = Command("--db", target, "add", "trial", file, before=_die_after_commit).wait()
    assert code == -signal.SIGKILL
    assert "1 run skipped" in cli("--db", target, "add", "trial", file).out
    assert stored(target) == {"a": shuffled(1)}


def _die_after_commit():
    event.listen(Engine, "checkin", lambda *_: signal.raise_signal(signal.SIGKILL))


@pytest.mark.parametrize("is_new", [True, False], ids=["new store", "store with runs"])
@pytest.mark.slow
def test_a_kill_in_the_middle_of_sqlites_writes(is_new, cli):
    runs = {"a": shuffled(1, 10_000)}
    if not is_new:
        cli("add", "trial", *files_of(runs))
        runs["b"] = shuffled(2, 20_000)
    deaths = (partial(limit_files, size, fatal=True) for size in range(1000, 10**7, 170_000))
    assert killed_later_and_later("steadyrank.db", ["add", "trial", *files_of(runs)], deaths, runs) > 4
