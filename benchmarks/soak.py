"""256 writers and 8 readers, while writers and the server are killed and Postgres is restarted.

Half of each go through the service. The others go straight to the database, and are more than a default
Postgres lets in at once. Afterwards, every acknowledged run must be there once with its own list, `db check`
must be clean, and each answer must be what the definition gives for the runs that it counts. Everything runs
on this machine, in temporary folders.

    python -m benchmarks.soak [--short] [--only sqlite|postgres]
"""

import argparse
import itertools
import json
import logging
import os
import random
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import httpx
import numpy as np
from sqlalchemy import select

import steadyrank
from steadyrank import Experiment
from steadyrank.cli.main import main as command
from steadyrank.manage.tokens import token_create
from steadyrank.store.connections.failures import Unavailable
from steadyrank.store.database import Store
from steadyrank.store.tables import experiments, runs
from tests.support import postgres
from tests.support.processes import FORKS

T = TypeVar("T")

WRITERS, FEW_WRITERS, READERS = 256, 32, 8
FEATURES, KS = 2000, (10, 50)
LONGEST_SECONDS = 1800
NAMES = np.array([f"gene{number}" for number in range(FEATURES)])
TRUTH = np.random.default_rng(0).normal(size=FEATURES)


@dataclass(frozen=True)
class Lab:
    """What every process is told. They share only files, since a killed process would keep a lock."""

    folder: Path
    target: str
    port: int
    token: str

    def experiment(self, name: str, number: int) -> Experiment:
        address = f"http://127.0.0.1:{self.port}" if number % 2 else self.target
        return Experiment(steadyrank.open(address, token=self.token).client, name)

    def record(self, kind: str, number: int, **entry: object) -> None:
        with (self.folder / f"{kind}-{number}").open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def records(self, kind: str, number: object = "*") -> list[dict[str, Any]]:
        lines = (
            line
            for file in self.folder.glob(f"{kind}-{number}")
            for line in file.read_text().splitlines(True)
        )
        return [json.loads(line) for line in lines if line.endswith("\n")]

    @property
    def is_over(self) -> bool:
        return (self.folder / "over").exists()

    @property
    def is_served(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self.port}/health", trust_env=False).is_success
        return False


def order_of(run: str) -> np.ndarray:
    noise = np.random.default_rng([int(part) for part in run.split("-")]).normal(size=FEATURES)
    return np.argsort(-(TRUTH + noise))


def persistently(call: Callable[..., T], *arguments: object) -> T:
    """The service's client tries again by itself. Straight to the database, that is the job's part."""
    while True:
        try:
            return call(*arguments)
        except Unavailable:
            time.sleep(0.2)


def write(lab: Lab, number: int) -> None:
    """Starts from the first run that was not acknowledged, as a job that is retried does."""
    live = lab.experiment("live", number)
    for count in itertools.count(len(lab.records("added", number))):
        run, busy = f"{number}-{count}", lab.folder / f"busy-{number}"
        busy.touch()
        status = persistently(live.add_run, run, NAMES[order_of(run)].tolist())["status"][0]
        lab.record("added", number, run=run, status=status, at=time.monotonic())
        busy.unlink()
        if lab.is_over:
            return
        time.sleep(random.uniform(0, 4))


def read(lab: Lab, number: int) -> None:
    """Asks in turn about the experiment that is being written, and one whose answer is cached."""
    both = [lab.experiment(name, number) for name in ("live", "still")]
    while not lab.is_over:
        for experiment in both:
            asked = time.monotonic()
            rows = persistently(experiment.stability, KS)[["runs", "union", "intersection", "canberra"]]
            took = time.monotonic() - asked
            lab.record(
                experiment.name, number, asked=asked, took=took, served=number % 2, rows=rows.values.tolist()
            )
            time.sleep(random.uniform(0, 0.5))


def serve(lab: Lab, _: int) -> None:
    with (lab.folder / "log").open("a") as sys.stderr:
        command(["--db", lab.target, "serve", "--port", str(lab.port)])


def work(job: Callable[[Lab, int], None], lab: Lab, number: int) -> None:
    signal.alarm(LONGEST_SECONDS)  # No process outlives a soak that was itself killed.
    os.environ["STEADYRANK_RETRY_SECONDS"] = str(LONGEST_SECONDS)
    logging.getLogger("steadyrank").setLevel(logging.ERROR)
    job(lab, number)


class Crowd:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.deadline = lab, time.monotonic() + LONGEST_SECONDS
        self.processes: dict[tuple[Callable[[Lab, int], None], int], BaseProcess] = {}

    def start(self, job: Callable[[Lab, int], None], number: int = 0) -> None:
        """Kills the process that had the job, if there is one."""
        self.wait_until(lambda: True)
        if earlier := self.processes.get((job, number)):
            earlier.kill()
            earlier.join()
        self.processes[job, number] = FORKS.Process(target=work, args=(job, self.lab, number))
        self.processes[job, number].start()

    def wait_until(self, is_done: Callable[[], object]) -> None:
        while True:
            if failed := [
                f"{job.__name__} {n}" for (job, n), each in self.processes.items() if each.exitcode
            ]:
                sys.exit(f"Ended with an error: {', '.join(failed)}.")
            if time.monotonic() > self.deadline:
                sys.exit(f"The soak did not end in {LONGEST_SECONDS} s.")
            if is_done():
                return
            time.sleep(0.2)

    def wait_for_work(self) -> None:
        """Until the service answers and a run has been added, so that the next blow falls on work in hand."""
        since = time.monotonic()
        self.wait_until(
            lambda: any(each["served"] and each["asked"] > since for each in self.lab.records("still"))
        )
        self.wait_until(lambda: any(each["at"] > since for each in self.lab.records("added")))

    def finish(self) -> None:
        (self.lab.folder / "over").touch()
        others = [each for (job, _), each in self.processes.items() if job is not serve]
        self.wait_until(lambda: all(each.exitcode == 0 for each in others))

    def end(self) -> None:
        for each in self.processes.values():
            each.kill()
            each.join()


def by_definition(arrivals: list[str], k: int) -> Iterator[list[float]]:
    """For the first 1, 2, … runs: their number, union, intersection and mean top-k Canberra distance."""
    places = np.arange(1, k + 2)
    cost = abs(places[:, None] - places) / (places[:, None] + places)
    times_at, total = np.zeros((FEATURES, k + 1)), 0.0
    for count, run in enumerate(arrivals, start=1):
        place = np.minimum(np.argsort(order_of(run)), k)
        total += (cost[place] * times_at).sum()
        times_at[np.arange(FEATURES), place] += 1
        below = times_at[:, k]
        yield [count, (below < count).sum(), (below == 0).sum(), total / max(1, count * (count - 1) / 2)]


def problems(lab: Lab, store: Store, first: list[str]) -> Iterator[str]:
    project, added = steadyrank.open(lab.target), lab.records("added")
    for name in ("live", "still"):
        with store.read() as connection:
            # Ids are handed out under the experiment's lock, so an answer for n runs is for the first n.
            query = (
                select(runs.c.name).join(experiments).where(experiments.c.name == name).order_by(runs.c.id)
            )
            arrivals = list(connection.scalars(query))
        acknowledged = added if name == "live" else []
        if sorted(arrivals) != sorted([*first, *(each["run"] for each in acknowledged)]):
            yield f"{name}: the stored runs are not the acknowledged ones"
            return
        for run, rows in project.experiment(name).ranks().groupby("run"):
            if rows["feature"].tolist() != NAMES[order_of(str(run))].tolist():
                yield f"{name}: run {run} has another list"
        right = np.array([list(by_definition(arrivals, k)) for k in KS])
        for answer in lab.records(name):
            count = int(answer["rows"][0][0])
            if count > len(arrivals) or not np.allclose(
                answer["rows"], right[:, count - 1], rtol=1e-9, atol=0
            ):
                yield f"{name}: a wrong answer for {count} runs"
            if {each["run"] for each in acknowledged if each["at"] < answer["asked"]} - set(arrivals[:count]):
                yield f"{name}: an answer left out a run that was acknowledged before it was asked"
    if not project.db_check()["ok"].all():
        yield "db check is not clean"
    project.close()


def soak(database: str, writers: int, rounds: int, kills: int) -> bool:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="steadyrank-soak-")))
        server = stack.enter_context(postgres.started()) if database == "postgres" else None
        target = server.new_target() if server else str(folder / "soak.db")
        store, first = Store(target), [f"{writers}-{count}" for count in range(20)]
        stack.callback(store.close)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            lab = Lab(folder, target, probe.getsockname()[1], token_create(store, "soak", "write"))
        for name, some in itertools.product(("live", "still"), (first[:-1], first[-1:])):
            lab.experiment(name, 0).add_runs({run: NAMES[order_of(run)].tolist() for run in some})
            lab.experiment(name, 0).stability(KS)  # It also compiles the kernels, once for all.

        crowd = Crowd(lab)
        stack.callback(crowd.end)
        crowd.start(serve)
        crowd.wait_until(lambda: lab.is_served)
        began = time.monotonic()
        for job, count in ((read, READERS), (write, writers)):
            for number in range(count):
                crowd.start(job, number)
        for _ in range(rounds):
            crowd.wait_for_work()
            for _ in range(kills):
                adding = [int(each.name.removeprefix("busy-")) for each in folder.glob("busy-*")]
                crowd.start(write, random.choice(adding or range(writers)))
                time.sleep(0.3)
            crowd.start(serve)
            if server:
                crowd.wait_for_work()
                server.stop()
                server.start()
        crowd.wait_for_work()
        crowd.finish()
        took, found = time.monotonic() - began, list(problems(lab, store, first))

        added = lab.records("added")
        print(
            f"{database}: {writers} writers and {READERS} readers for {took:.0f} s; "
            f"kills: {rounds * kills} of writers, {rounds} of the server, "
            f"{rounds if server else 0} of Postgres\n"
            f"  {len(added):,} runs of {FEATURES:,} features acknowledged, "
            f"{sum(each['status'] == 'skipped' for each in added)} of them found stored by a retry"
        )
        for (name, what), served in itertools.product(
            {"still": "cached", "live": "catching up"}.items(), (1, 0)
        ):
            waits = [1000 * each["took"] for each in lab.records(name) if each["served"] == served]
            middle, slow, worst = np.percentile(waits or [np.nan], [50, 95, 100])
            print(
                f"  {len(waits):,} answers, {what}, {'by the service' if served else 'direct'}: "
                f"median {middle:,.0f} ms, 95% within {slow:,.0f} ms, longest {worst:,.0f} ms"
            )
        print(*(f"  FAILED: {each}" for each in found), sep="\n", end="\n" * bool(found))
        if not found:
            print("  Every run is there once, every answer is right, and db check is clean.")
        return not found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["sqlite", "postgres"])
    parser.add_argument("--short", action="store_true", help=f"{FEW_WRITERS} writers, and one round of blows")
    given = parser.parse_args()
    logging.getLogger("steadyrank").setLevel(logging.ERROR)
    size = (FEW_WRITERS, 1, 8) if given.short else (WRITERS, 3, 24)
    passed = [soak(each, *size) for each in ([given.only] if given.only else ["sqlite", "postgres"])]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
