"""Each operation is declared once, by decorating its function.

Its command, Python method, HTTP route, R function and reference page all follow from the declaration.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from steadyrank.errors import UsageError, quoted
from steadyrank.store.database import Store

P = ParamSpec("P")
R = TypeVar("R")

TEXT: Any = pd.StringDtype("pyarrow", na_value=np.nan)
"""What pandas 3 calls "str". In pandas 2 that name would turn a missing value into the text "nan"."""
COUNT = "int64"
COUNT_OR_MISSING = "Int64"
NUMBER = "float64"
FLAG = "bool"
FLAG_OR_MISSING = "boolean"
TIME = "datetime64[us, UTC]"

REQUIRED: Any = inspect.Parameter.empty
OptionKind = Literal["text", "texts", "integer", "number", "flag", "value"]


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str
    help: str
    optional: bool = False
    """Whether only some options give this column."""


@dataclass(frozen=True)
class Option:
    """How a parameter is shown and read. It goes in the parameter's ``Annotated`` type."""

    help: str
    parse: Callable[[Any], Any]
    """From text, as a shell or a URL has it, or from a Python value. It takes its own results too."""
    kind: OptionKind = "text"
    """A "value" is one that only a reader can make, such as a ranking."""
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    positional: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    option: Option
    default: Any = REQUIRED

    @property
    def flag(self) -> str:
        """How the command line spells it."""
        return self.name.upper() if self.option.positional else "--" + self.name.strip("_").replace("_", "-")

    @property
    def help(self) -> str:
        """The option's help, with its default."""
        has_default = self.option.kind != "flag" and self.default not in (REQUIRED, None, (), [])
        return self.option.help + (f" Default: {self.default}." if has_default else "")

    def read(self, given: object) -> Any:
        """None stands for the default."""
        if given is None:
            if self.default is REQUIRED:
                raise UsageError(f"{self.flag} is required.")
            return self.default
        try:
            return self.option.parse(given)
        except UsageError as wanted:
            raise UsageError(f"{self.flag} takes {wanted}, not {quoted([given])}.") from None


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


class Operation(Generic[P, R]):
    """A function of a store, with what the interfaces need to know of it."""

    def __init__(
        self,
        function: Callable[Concatenate[Store, P], R],
        columns: Sequence[Column],
        command: str | None,
        example: str,
        writes: bool,
    ) -> None:
        self.function = function
        self.name = function.__name__
        self.help = inspect.getdoc(function) or ""
        self.columns = tuple(columns)
        self.command = command
        self.example = example
        self.writes = writes
        whole = inspect.signature(function)
        self.signature = whole.replace(parameters=list(whole.parameters.values())[1:])
        self.parameters = {
            name: Parameter(name, each.annotation.__metadata__[-1], each.default)
            for name, each in self.signature.parameters.items()
        }

    def __call__(self, store: Store, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.run(store, self.bind(*args, **kwargs))

    def bind(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The checked value of every parameter."""
        if strange := kwargs.keys() - self.parameters.keys():
            raise UsageError(
                f"{self.name} has no option {quoted(sorted(strange))}. It has {quoted(self.parameters, 20)}."
            )
        given = self.signature.bind_partial(*args, **kwargs).arguments
        return {name: parameter.read(given.get(name)) for name, parameter in self.parameters.items()}

    def run(self, store: Store, arguments: Mapping[str, Any]) -> R:
        """Run it with what `bind` gave."""
        result = self.function(store, **arguments)  # type: ignore[call-arg]
        return self.conform(result) if isinstance(result, pd.DataFrame) else result  # type: ignore[return-value]

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The declared columns and dtypes, even with no rows. Any other columns follow, as text."""
        dtypes = {each.name: each.dtype for each in self.columns if not each.optional or each.name in frame}
        dtypes |= {name: TEXT for name in frame.columns if name not in dtypes}
        frame = frame[list(dtypes)] if len(frame) else frame.reindex(columns=list(dtypes))
        times = {name: pd.to_datetime(frame[name], utc=True) for name in dtypes if dtypes[name] == TIME}
        other = {
            name: dtypes[name]
            for name, found in zip(dtypes, frame.dtypes, strict=True)
            if found != dtypes[name]
        }
        return frame.assign(**times).astype(other).reset_index(drop=True)


OPERATIONS: dict[str, Operation[..., Any]] = {}


def operation(
    columns: Sequence[Column] = (), *, command: str | None = None, example: str = "", writes: bool = False
) -> Callable[[Callable[Concatenate[Store, P], R]], Operation[P, R]]:
    """Declare an operation. With `command`, the command line gets it under that name with no more code.

    The function's first parameter is the store, and each other one is ``Annotated`` with an `Option`.
    """

    def declare(function: Callable[Concatenate[Store, P], R]) -> Operation[P, R]:
        declared = Operation(function, columns, command, example, writes)
        OPERATIONS[declared.name] = declared
        return declared

    return declare
