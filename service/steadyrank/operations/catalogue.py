"""Each operation is declared once, by decorating its function.

Its command, HTTP route, Python method, R function and reference page all follow from the declaration.
What the function takes says where it runs:

- snapshots, or a `Moment`: it is a query. It runs where the store is, and can be asked about the past;
- a `Store`: it runs where the store is;
- a `Client`: it runs where the user is, to read files or do heavy work, and calls the other kinds.
"""

import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, cast, get_args

import pandas as pd

from steadyrank.errors import UsageError, quoted
from steadyrank.operations import options
from steadyrank.operations.columns import Column, conformed
from steadyrank.operations.labelling import labelled
from steadyrank.operations.parameters import Parameter, Role
from steadyrank.operations.renewing import warn_if_out_of_date
from steadyrank.store.database import Store
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot

P = ParamSpec("P")
R = TypeVar("R")
Arguments = Mapping[str, Any]

AS_OF = Parameter(
    "as_of",
    options.when("Give the answer as it was then: a version, a mark, or a date or time."),
    None,
    options.When | None,
)


@dataclass(frozen=True)
class File:
    """A result that is a document, not a table."""

    name: str
    media_type: str
    content: bytes = field(repr=False)

    def _repr_mimebundle_(self, **_: object) -> dict[str, bytes | str]:
        """How a notebook shows it."""
        is_text = self.media_type.startswith(("text/", "image/svg"))
        return {self.media_type.partition(";")[0]: self.content.decode() if is_text else self.content}


@dataclass(eq=False)
class Operation(Generic[P, R]):
    function: Callable[P, R]
    columns: Sequence[Column] = ()
    more: Iterable[Parameter] = ()
    """Parameters that several operations share. They go to the function's ``**options``."""

    role: Role = "read"
    """What a token must be allowed, to run it."""
    of_samples: bool = False
    """Whether its result tells of single samples, which takes the role write or a token made with data."""
    route: str | None = None
    """Its path in the service, such as /api/experiments/{experiment}/runs."""
    served: bool = False
    """Whether the Python client may ask a service to run it, although it has no route."""
    repeatable: bool = True
    """Whether it may be sent again when its answer is lost."""
    shell_only: bool = False
    """Whether it has neither a Python method nor an R function."""

    command: str | None = None
    """Its words in the shell, such as "dataset add"."""
    example: str = ""
    prints: Callable[[Any, Arguments], str] | None = None
    """What the shell prints in the place of the result, from that and the arguments."""
    asks: Callable[[Any, Arguments], str] | None = None
    """The question that the shell puts first, from a client and the arguments."""
    fails: Callable[[Any], str | None] | None = None
    """Why a result that has been shown is a failure all the same, if it is."""
    suffixes: Sequence[str] = ()
    """What the name of a file that holds its document may end in."""

    def __post_init__(self) -> None:
        paths = [each.option for each in self.parameters.values() if each.option.kind == "path"]
        if self.is_served and not all(each.local and self.on_client for each in paths):
            raise TypeError(f"{self.name} takes a path, so no request may run it.")
        if self.served and self.on_client:
            raise TypeError(f"{self.name} runs on the client. Only a route can offer it.")

    @cached_property
    def name(self) -> str:
        return self.function.__name__.removesuffix("_")

    @property
    def help(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def writes(self) -> bool:
        return self.role != "read"

    @property
    def is_posted(self) -> bool:
        """Whether its route takes a POST, as a change or an upload needs."""
        return self.writes or any(each.is_file for each in self.parameters.values())

    @property
    def is_served(self) -> bool:
        return self.served or self.route is not None

    @property
    def on_client(self) -> bool:
        return self._context not in (None, Store, Moment)

    @property
    def result(self) -> Any:
        """The type of what it gives."""
        return self._own.return_annotation

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """By the names that users know."""
        every = [*self._declared.values(), *self.more]
        is_query = self._context is Moment or any(each.option.snapshot for each in every)
        return {each.name: each for each in [*every, *([AS_OF] if is_query and not self.writes else [])]}

    def role_for(self, arguments: Arguments) -> Role:
        given = (each.option.role for name, each in self.parameters.items() if arguments.get(name))
        return max([self.role, *given], key=get_args(Role).index)

    def tells_of_samples(self, arguments: Arguments) -> bool:
        given = (each.option for name, each in self.parameters.items() if arguments.get(name))
        return self.of_samples or any(each.of_samples for each in given)

    def may_repeat(self, arguments: Arguments) -> bool:
        given = (each.option for name, each in self.parameters.items() if arguments.get(name))
        return self.repeatable and all(each.repeatable for each in given)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the function from another, with the store or snapshots that it is to have."""
        given = self._own.bind(*args, **kwargs)
        for argument, value in given.arguments.items():
            if (parameter := self._declared.get(argument)) and not parameter.option.snapshot:
                given.arguments[argument] = parameter.read(value)
        result = self.function(*given.args, **given.kwargs)
        if not isinstance(result, pd.DataFrame):
            return result
        table = conformed(result, self.columns)
        has_features = any(each.name == "feature" for each in self.columns)
        return cast(R, labelled(table, given.arguments) if has_features else table)

    def bind(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The checked value of every parameter, from what a user gave."""
        given = dict(zip(self.parameters, args, strict=False))
        given |= {name.removesuffix("_"): value for name, value in kwargs.items()}
        if len(given) < len(args) + len(kwargs):
            raise UsageError(f"{self.name} was given too many values, or one of them twice.")
        if strange := given.keys() - self.parameters.keys():
            has = f"It has {quoted(self.parameters, 30)}." if self.parameters else "It has none."
            raise UsageError(f"{self.name} has no option {quoted(sorted(strange))}. {has}")
        return {name: parameter.read(given.get(name)) for name, parameter in self.parameters.items()}

    def run(self, place: Any, arguments: Arguments) -> R:
        """Run it with what `bind` gave, on a store or, if it is `on_client`, with a client."""
        values = {each.name + "_" * keyword.iskeyword(each.name): arguments[each.name] for each in self.more}
        moment = None if self.on_client else Moment(place, arguments.get(AS_OF.name))
        taken: list[Snapshot] = []
        for argument, parameter in self._declared.items():
            value = arguments[parameter.name]
            if moment and parameter.option.snapshot and value is not None:
                found = moment.snapshots([value] if isinstance(value, str) else value)
                value, taken = found[0] if isinstance(value, str) else found, taken + found
            values[argument] = value
        context = [] if self._context is None else [moment if self._context is Moment else place]
        result = self(*context, **values)  # type: ignore[arg-type]
        for snapshot in () if self.writes else taken:
            warn_if_out_of_date(snapshot)
        return result

    @cached_property
    def _own(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def _context(self) -> type | None:
        """The type of the first parameter, unless that is an option."""
        first = next(iter(self._own.parameters.values()), None)
        return None if first is None or first.name in self._declared else first.annotation

    @cached_property
    def _declared(self) -> dict[str, Parameter]:
        """By the names that the function has for them."""
        declared = {}
        for argument, each in self._own.parameters.items():
            if hasattr(each.annotation, "__metadata__"):
                hint, *_, option = get_args(each.annotation)
                if option.snapshot:
                    hint = Sequence[str] if option.kind == "texts" else str
                name = option.name or argument.removesuffix("_")
                declared[argument] = Parameter(name, option, each.default, hint)
        return declared


class _Fields(TypedDict, total=False):
    more: Iterable[Parameter]
    role: Role
    of_samples: bool
    route: str
    served: bool
    repeatable: bool
    shell_only: bool
    command: str
    example: str
    prints: Callable[[Any, Arguments], str]
    asks: Callable[[Any, Arguments], str]
    fails: Callable[[Any], str | None]
    suffixes: Sequence[str]


OPERATIONS: dict[str, Operation[..., Any]] = {}


def operation(
    columns: Sequence[Column] = (), **fields: Unpack[_Fields]
) -> Callable[[Callable[P, R]], Operation[P, R]]:
    """Declare an operation, with the fields of `Operation`. Each option is ``Annotated`` with an `Option`."""

    def declare(function: Callable[P, R]) -> Operation[P, R]:
        declared = Operation(function, columns, **fields)
        if declared.name in OPERATIONS:
            first = OPERATIONS[declared.name].function.__module__
            raise TypeError(f"{first} has declared an operation {declared.name} already.")
        OPERATIONS[declared.name] = declared
        return declared

    return declare


def nothing(result: object, arguments: Arguments) -> str:
    """For `prints`, where the notes say all."""
    return ""
