"""Adding the files of a folder as they are finished.

The folder is polled, since change notices do not cross a network. What was taken from which file is kept
with the runs, as metadata, so a watcher has no state of its own to lose.
"""

import hashlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from stat import S_ISREG
from typing import NamedTuple

from steadyrank import inputs
from steadyrank.api.experiment import Experiment
from steadyrank.api.project import Project
from steadyrank.errors import ConflictError, InputError, StoreError, UsageError, quoted
from steadyrank.inputs import Reading, Upload, sources
from steadyrank.manage import adding, run_details
from steadyrank.model.ranking import Ranking
from steadyrank.notes import warn
from steadyrank.queries.shuffles import shuffled_runs
from steadyrank.spelling import command, option
from steadyrank.store.experiment.universe import FEWEST_INFERRED

FILE_KEY, DIGEST_KEY = "watched_file", "watched_digest"
SETTLE_SECONDS = 10.0

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_LONG_LIST = 1000
_IGNORED = re.compile(
    r"^(\.|~\$|#|Thumbs\.db$|desktop\.ini$|nohup\.out$|slurm-.*\.out$)"
    r"|(~|-journal|\.(lock|tmp|temp|part|partial|filepart|crdownload|log|db|sqlite|backup|owner))$"
)


@dataclass(frozen=True)
class Report:
    """What became of a file: its runs' statuses, or the problem. With no file, the problem is general."""

    file: str | None
    statuses: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None


class _Stamp(NamedTuple):
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, found: os.stat_result) -> "_Stamp":
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@dataclass
class _Sighting:
    stamp: _Stamp
    since: float
    """By this host's clock alone: the file server's may differ."""
    done: bool = False
    problem: str | None = None


class _Origins:
    """Where an experiment's runs came from."""

    def __init__(self, experiment: Experiment, permutation: int | None) -> None:
        runs = (
            experiment.runs()
            if permutation is None
            else experiment.client.call(shuffled_runs, experiment.name, permutation)
        )
        self.depths = dict(zip(runs["run"], runs["depth"], strict=True))
        table = runs.reindex(columns=["run", "source", FILE_KEY, DIGEST_KEY]).astype(object).fillna("")
        self.unwatched: dict[str, str] = {}
        """The source of each run that no watcher has marked."""
        self.watched: dict[str, dict[str, str]] = defaultdict(dict)
        """For each file, its runs, with the digest of the content that each was read from."""
        for run, source, file, digest in table.itertuples(index=False):
            if file:
                self.watched[file][run] = digest
            else:
                self.unwatched[run] = source


class Watcher:
    """Keeps an experiment up to date with a folder. It replaces only runs that came from the same file."""

    def __init__(
        self,
        project: Project,
        experiment: str,
        folder: str | os.PathLike[str],
        *,
        pattern: str = "*",
        settle: float = SETTLE_SECONDS,
        reading: Reading | None = None,
        meta: Mapping[str, object] | None = None,
        permutation: int | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._as_typed = Path(folder).expanduser()
        self.folder = self._as_typed.resolve()
        self._pattern, self._settle, self._clock = pattern, settle, clock
        self._reading, self._meta, self._permutation = reading or Reading(), meta or {}, permutation
        self._sightings: dict[Path, _Sighting] = {}
        self._trouble: str | None = None
        self._fewest = 0
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder. Make it first, or name another.")
        parts = PurePath(pattern).parts
        if PurePath(pattern).anchor or not parts or any(p == ".." or ("**" in p != "**") for p in parts):
            raise UsageError(
                f"{option('pattern')} takes a pattern inside the folder, such as *.csv, "
                f"not {quoted([pattern])}."
            )
        if self._reading.run:
            raise UsageError(
                f"{option('run')} names one run, but a folder has many. See {option('name_from')}."
            )
        self.experiment = project.experiment(experiment, create=True)

    def reports(self, *, once: bool = False) -> Iterator[Report]:
        """Watch for ever; with `once`, only until the files that are there now have had time to settle."""
        yield from self.look()
        while True:
            time.sleep(self._settle if once else min(max(self._settle / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            yield from self.look()
            if once:
                return

    def look(self) -> Iterator[Report]:
        """Add the files that have not changed for long enough. A problem is reported once while it lasts."""
        try:
            if settled := self._settled():
                origins = _Origins(self.experiment, self._permutation)
                # The largest go first, so that a new experiment learns from whole files what to expect.
                settled.sort(key=lambda path: -self._sightings[path].stamp.size)
                for handled, path in enumerate(settled):
                    if handled.bit_count() <= 1:  # After 0, 1, 2, 4, … files, as it lists every run.
                        self._fewest = _fewest_features(self.experiment)
                    yield from self._handle(path, self._sightings[path], origins)
        except (StoreError, OSError) as error:
            if self._trouble != str(error):
                self._trouble = str(error)
                yield Report(None, problem=self._trouble)
        else:
            self._trouble = None

    def _settled(self) -> list[Path]:
        os.scandir(self.folder).close()  # A glob is silent about a folder that has gone.
        earlier, found = self._sightings, {}
        for path in sorted(self.folder.glob(self._pattern)):
            if not any(map(_IGNORED.search, path.relative_to(self.folder).parts)):
                with suppress(OSError):
                    # A job's redirected output is an empty file for as long as the job computes.
                    if S_ISREG((status := path.stat()).st_mode) and status.st_size:
                        found[path] = _Stamp.of(status)
        now = self._clock()
        self._sightings = {
            path: earlier[path] if path in earlier and earlier[path].stamp == stamp else _Sighting(stamp, now)
            for path, stamp in found.items()
        }
        return [
            path
            for path, seen in self._sightings.items()
            if not seen.done and now - seen.since >= self._settle
        ]

    def _handle(self, path: Path, seen: _Sighting, origins: _Origins) -> Iterator[Report]:
        try:
            content = sources.content_of(path, self._reading.max_bytes)
            # Opening the file made a network client ask the server again, so this stamp is not a cached one.
            if not path.exists() or _Stamp.of(path.stat()) != seen.stamp:
                return
            statuses = self._add(path, content, origins)
        except (InputError, ConflictError, UsageError) as error:
            # A failure to read may pass by itself. Any other lasts until the file changes.
            seen.done = getattr(error.__cause__, "errno", None) is None
            if seen.problem != str(error):
                seen.problem = str(error)
                yield Report(sources.label(path), problem=seen.problem)
        else:
            seen.done = True
            if statuses:
                yield Report(sources.label(path), statuses)

    def _add(self, path: Path, content: bytes, origins: _Origins) -> dict[str, str]:
        file, digest = sources.label(path), hashlib.sha256(content).hexdigest()[:16]
        # What is known of shuffled runs goes into exports as it is, so it holds no path.
        key = file if self._permutation is None else hashlib.sha256(os.fsencode(file)).hexdigest()[:16]
        if set(origins.watched[key].values()) == {digest}:
            return {}
        shown = self._as_typed / path.relative_to(self.folder) if self._reading.name_from == "path" else path
        read = inputs.runs_from_files([Upload(sources.label(shown), content)], self._reading)
        runs = list(run_details.annotated(read, {}, {**self._meta, FILE_KEY: key, DIGEST_KEY: digest}))
        if origins.watched[key]:
            # Someone may have replaced one of them since.
            origins = _Origins(self.experiment, self._permutation)
        own = origins.watched[key]
        by_hand = command("add", self.experiment.name, file, permutation=self._permutation, replace=True)
        for run in runs:
            if len(run.features) < self._fewest and origins.depths.get(run.name) != run.depth:
                raise InputError(
                    f"{file} looks cut short: run {quoted([run.name])} names {len(run.features):,} features, "
                    f"and the other runs lead one to expect at least {self._fewest:,}.\n"
                    f"It waits until it changes. If it is whole: {by_hand}"
                )

        try:
            statuses = self._store([run for run in runs if run.name not in own], replace=False)
        except ConflictError as error:
            raise ConflictError(
                f"{str(error).splitlines()[0]} It did not come from watching this file, so it was kept.\n"
                f"Rename the file, or replace the run yourself: {by_hand}"
            ) from None
        # A run that `add` took from this very file has just proved the same, and is followed from now on.
        adopted = {run for run in statuses if _is_file(origins.unwatched.get(run), path)}
        due = [run for run in runs if run.name in adopted or own.get(run.name, digest) != digest]
        statuses |= self._store(due, replace=True)
        if gone := sorted(own.keys() - {run.name for run in runs}):
            warn(f"{file} no longer gives {quoted(gone)}, which still count unless you exclude them.")
        return {run: status for run, status in statuses.items() if status in ("added", "replaced")}

    def _store(self, runs: list[Ranking], *, replace: bool) -> dict[str, str]:
        if not runs:
            return {}
        outcome = self.experiment.client.call(
            adding.store_runs, self.experiment.name, runs, replace, permutation=self._permutation
        )
        return dict(zip(outcome["run"], outcome["status"], strict=True))


def _fewest_features(experiment: Experiment) -> int:
    """The features that a whole file names at least, going by the runs so far. 0 where they do not tell."""
    runs = experiment.runs().query("not excluded").sort_values("depth")
    if len(runs) < 2:
        return 0
    features = int(experiment.summary()["features"][0])
    typical = runs["run"].iloc[len(runs) // 2 - 1 :].head(2)
    if features >= FEWEST_INFERRED and all(len(experiment.ranks(run=run)) == features for run in typical):
        return features
    shortest = int(runs["depth"].min())
    return shortest // 2 if shortest >= _LONG_LIST else 0


def _is_file(source: str | None, path: Path) -> bool:
    return bool(source) and os.path.realpath(str(source)) == os.path.realpath(path)
