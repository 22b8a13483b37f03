"""A recipe: how steadyrank makes an experiment's runs, and the content that it makes them from.

It is stored, and shown, as one flat table of settings.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Final, Literal, Self, TypeVar, get_args

from steadyrank.errors import InputError, NotFoundError, UsageError, quoted
from steadyrank.model.column_names import AN_INDIVIDUAL
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Kind
from steadyrank.model.question import WITHHELD, Question
from steadyrank.spelling import option

T = TypeVar("T")

Scheme = Literal["subsample", "bootstrap", "cv", "pairs"]
Origin = Literal["built-in", "python", "r", "external"]

EXTERNAL: Final = "external"

_ALWAYS = ("covariates", "strata", "group", "independent", "drop_samples")
"""The parts of a question that are written down even where they are empty."""
_QUOTED = re.compile(r"""(["'`])([^"'`\n]*)\1""")


@dataclass(frozen=True)
class Splitting:
    """How training sets are drawn. A setting that the scheme does not use is None."""

    scheme: Scheme = "subsample"
    fraction: float | None = None
    folds: int | None = None
    seed: int = 0
    """It decides the shuffles too."""

    def __post_init__(self) -> None:
        if self.scheme not in get_args(Scheme):
            raise UsageError(f"The scheme {quoted([self.scheme])} is none of {quoted(get_args(Scheme))}.")
        for name, scheme, default in (("fraction", "subsample", 0.8), ("folds", "cv", 5)):
            if getattr(self, name) is None and self.scheme == scheme:
                object.__setattr__(self, name, default)
            elif getattr(self, name) is not None and self.scheme != scheme:
                raise UsageError(
                    f"{option(name)} goes with {option('scheme', scheme)}, not with {self.scheme}."
                )
        if self.fraction is not None and not 0 < self.fraction < 1:
            raise UsageError(
                f"{option('fraction')} is the share trained on, between 0 and 1; got {self.fraction}."
            )
        if self.folds is not None and self.folds < 2:
            raise UsageError(f"{option('folds')} must be at least 2; got {self.folds}.")


@dataclass(frozen=True)
class RankerSpec:
    """The ranker and the model behind the test errors, as far as a recipe can write them down."""

    name: str
    """A built-in ranker, "external", or the name of the user's function or estimator."""
    origin: Origin = "built-in"
    statistic: bool = False
    """Whether it is a built-in ranker whose scores are a test statistic."""
    classifier: str | None = None
    """The model that test errors are measured with: a built-in one, such as "logistic", or the user's."""
    source: str | None = None
    """The text of the user's code, for people to read. It is never run, nor compared."""
    software: Mapping[str, str] = field(default_factory=dict)
    """The version of each package."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those of the ranker, such as C, and of the classifier, such as classifier_C."""

    def to_json(self) -> dict[str, Any]:
        flat = asdict(self)
        return {"ranker": flat.pop("name"), **flat.pop("settings"), **flat}

    @classmethod
    def from_json(cls, flat: Mapping[str, Any]) -> Self:
        own = {"ranker", *(each.name for each in fields(cls))}
        settings = {key: value for key, value in flat.items() if key not in own}
        named = {"name": flat.get("ranker"), "software": flat.get("software") or {}, "settings": settings}
        return checked(cls, {**flat, **named})


@dataclass(frozen=True)
class Resampling:
    """The recipe of runs that rank a data set's features on training sets."""

    dataset: str
    question: Question
    splitting: Splitting
    ranker: RankerSpec
    samples: tuple[str, ...]
    """The cohort, sorted by name. It is empty where the names are withheld."""
    data: str
    """A digest of the cohort's values, its outcome and `columns`, as they were when the runs were made."""
    columns: tuple[str, ...] = ()
    """The columns of the sample sheet that the runs depend on."""
    outcome: Kind = "classes"
    levels: tuple[str, ...] = ()
    """The classes, the reference first."""
    training: tuple[str, ...] = ()
    """For a ranker that steadyrank does not run: each run's training set, as `packed` writes it."""
    id: str = ""

    @property
    def outside(self) -> bool:
        """Whether its runs are made by another program, and arrive through `add`."""
        return self.ranker.origin in ("r", "external")

    def is_made_from(self, linked: Samples) -> bool:
        """Whether a data set has the content that the runs were made from."""
        try:
            asked = self.question.put_to(linked)
        except (InputError, NotFoundError):  # A column has gone, or holds something else.
            return False
        return bool(self.samples) and asked.holds(self.samples, self.columns, self.data)

    def without_names(self) -> Self:
        """The recipe with no sample's name in it, not even as a quoted word in the ranker's text."""
        names, source = {*self.samples, *self.question.drop_samples}, self.ranker.source
        source = source and _QUOTED.sub(lambda word: '"…"' if word[2] in names else word[0], source)
        where = tuple(
            each._replace(value=WITHHELD)
            if each.value in names
            or each.column == self.question.group
            or AN_INDIVIDUAL.fullmatch(each.column)
            else each
            for each in self.question.where
        )
        question, ranker = (
            replace(self.question, drop_samples=(), where=where),
            replace(self.ranker, source=source),
        )
        return replace(self, samples=(), training=(), question=question, ranker=ranker)

    def trained_on(self, run: str) -> tuple[str, ...] | None:
        """The samples that an outside ranker was handed for that run. None if it was handed no such run."""
        number = run_number(run)
        if number is None or number > len(self.training):
            return None
        times = (int(digit, 36) for digit in self.training[number - 1])
        return tuple(name for name, count in zip(self.samples, times, strict=False) for _ in range(count))

    def to_json(self) -> dict[str, Any]:
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        question = {
            key: value for key, value in asdict(own.pop("question")).items() if value or key in _ALWAYS
        }
        question |= {"where": list(map(list, question["where"]))} if "where" in question else {}
        parts = asdict(own.pop("splitting")) | question
        return _plain(own.pop("ranker").to_json() | {"dataset": self.dataset} | parts | own)

    @classmethod
    def from_json(cls, flat: Mapping[str, Any]) -> Self:
        taken = {each.name for each in (*fields(cls), *fields(Splitting), *fields(Question))} - {"ranker"}
        ranker = RankerSpec.from_json({key: value for key, value in flat.items() if key not in taken})
        parts = {"splitting": checked(Splitting, flat), "question": checked(Question, flat), "ranker": ranker}
        return checked(cls, {**flat, **parts})


@dataclass(frozen=True)
class Enrichment:
    """The recipe of runs that rank gene sets, one for each run of another experiment."""

    enrich: str
    """The experiment whose runs are enriched."""
    sets: str
    sets_content: str
    """A digest of the sets' members."""
    labels_content: str = ""
    """A digest of the labels through which members were matched to features, if any were."""
    weight: float = 1.0
    min_size: int = 5
    max_size: int = 500
    permutations: int = 1000
    seed: int = 0
    kept: tuple[str, ...] = ()
    """The sets that are of a size to be ranked."""
    id: str = ""

    def to_json(self) -> dict[str, Any]:
        return _plain(asdict(self))


Recipe = Resampling | Enrichment
R = TypeVar("R", Resampling, Enrichment)


def recipe_from(stored: Mapping[str, Any] | None) -> Recipe | None:
    if stored is None:
        return None
    return checked(Enrichment, stored) if "enrich" in stored else Resampling.from_json(stored)


def what_is_ranked(recipe: Recipe | None) -> str:
    """The noun that messages have for an experiment's features."""
    return "gene set" if isinstance(recipe, Enrichment) else "feature"


def with_id(recipe: R) -> R:
    """By the id, a job finds out that another has given its experiment a new recipe."""
    settings = {key: value for key, value in recipe.to_json().items() if key not in ("id", "training")}
    return replace(recipe, id=fingerprint(settings))


def fingerprint(value: object) -> str:
    """A short digest of anything that JSON can hold."""
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()


def run_name(number: int) -> str:
    """The name of split `number`, counted from 1."""
    return f"run-{number:03d}"


def run_number(name: str) -> int | None:
    """The inverse of `run_name`.

    >>> run_number("run-012"), run_number("run-12")
    (12, None)
    """
    digits = name.removeprefix("run-")
    return int(digits) or None if digits.isdecimal() and run_name(int(digits)) == name else None


def packed(times: Sequence[int]) -> str:
    """A training set as one digit for each sample: how often it is drawn."""
    return "".join("0123456789abcdefghijklmnopqrstuvwxyz"[count] for count in times)


def checked(kind: type[T], flat: Mapping[str, Any]) -> T:
    """A value of that kind from its stored form, which a stranger may have written."""
    import msgspec

    try:
        return msgspec.convert(flat, kind)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, UsageError):
            raise error.__cause__ from None
        raise InputError(f"The recipe cannot be read: {error}.") from None


def _plain(flat: dict[str, Any]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in flat.items()}
