"""An output file holds its own writer's bytes, all of them, and never takes a store's place."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import steadyrank
from steadyrank.output.whole_files import whole_file, write_whole


def test_threads_that_write_at_one_moment_keep_their_own_bytes():
    together = Barrier(4)

    def write(number):
        def fill(temporary):
            temporary.write_text(str(number))
            together.wait(30)

        write_whole(Path(f"{number}.csv"), fill)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(200)))
    assert {each.name: each.read_text() for each in Path().iterdir()} == {
        f"{number}.csv": str(number) for number in range(200)
    }


def test_a_link_and_the_permissions_stay_and_a_failure_leaves_the_old_bytes():
    real, link = Path("real.csv"), Path("link.csv")
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    with pytest.raises(KeyError), whole_file(link) as temporary:
        temporary.write_text("half")
        raise KeyError
    assert real.read_text() == "old"
    write_whole(link, lambda temporary: temporary.write_text("new"))
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_pipe_is_written_as_it_is():
    reading, writing = os.pipe()
    write_whole(Path(f"/dev/fd/{writing}"), lambda path: path.write_text("rows"))
    os.close(writing)
    with open(reading) as pipe:  # noqa: PTH123
        assert pipe.read() == "rows"


@pytest.mark.parametrize("ending", ["-journal", "-wal", "-shm", ".owner"])
@pytest.mark.parametrize("words", [["db", "backup"], ["db", "copy"], ["experiments", "--format=csv", "-o"]])
@pytest.mark.slow
def test_nothing_is_named_like_the_files_beside_a_store(cli, words, ending):
    steadyrank.open().experiment("trial", create=True)
    assert "needs for itself" in cli(*words, f"steadyrank.db{ending}", code=2).err
    assert [each.name for each in Path().iterdir()] == ["steadyrank.db"]


@pytest.mark.parametrize("command", ["backup", "copy"])
def test_a_new_store_does_not_take_another_file_for_its_journal(cli, command):
    steadyrank.open().experiment("trial", create=True)
    cli("db", command, "for-journal")
    assert "would take for-journal for its own" in cli("db", command, "for", code=2).err
    assert len(steadyrank.open("for-journal").experiments()) == 1
