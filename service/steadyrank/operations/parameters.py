"""How an operation's parameter is shown and read."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from steadyrank import spelling
from steadyrank.errors import SteadyrankError, UsageError, quoted

REQUIRED: Any = inspect.Parameter.empty

Role = Literal["read", "add", "write"]
"""What a token may do. Each role includes those before it."""

OptionKind = Literal["text", "texts", "integer", "number", "flag", "file", "files", "path", "value"]
"""A "file" is content: a path in the shell, an upload in a request, and in Python also an object.
A "path" is a place on the user's machine. A "value" is an object that only Python can give."""


@dataclass(frozen=True)
class Option:
    """It goes in the parameter's ``Annotated`` type."""

    help: str
    parse: Callable[[Any], Any]
    """From text, as a shell or a URL has it, or from a Python value. It takes its own results too."""
    kind: OptionKind = "text"
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    positional: bool = False
    name: str | None = None
    """What users call it, where that is not the parameter's own name."""
    snapshot: bool = False
    """Whether it names experiments, of which the function is given snapshots."""
    instead: "Option | None" = None
    """What a request may give in the place of a file. It can never give a path."""
    local: bool = False
    """Whether it speaks of the user's own machine or network, so that no request may give it."""
    role: Role = "read"
    """The role that it takes to set it, where that is more than the operation's."""
    of_samples: bool = False
    """Whether setting it makes the result tell of single samples."""
    repeatable: bool = True
    """Whether a request that sets it may be sent again when its answer is lost."""


@dataclass(frozen=True)
class Parameter:
    name: str
    option: Option
    default: Any = REQUIRED
    hint: Any = Any
    """Its Python type."""

    @property
    def flag(self) -> str:
        """How the command line spells it."""
        return self.name.upper() if self.option.positional else "--" + self.name.replace("_", "-")

    @property
    def spelt(self) -> str:
        """How the reader of a message spells it."""
        return self.flag if spelling.reader() == "shell" else spelling.option(self.name)

    @property
    def is_file(self) -> bool:
        return self.option.kind in ("file", "files")

    @property
    def help(self) -> str:
        """The option's help, with its default."""
        has_default = self.option.kind != "flag" and self.default not in (REQUIRED, None, "", (), [])
        return self.option.help + (f" Default: {self.default}." if has_default else "")

    def read(self, given: object) -> Any:
        """None stands for the default."""
        if given is None:
            if self.default is REQUIRED:
                raise UsageError(f"{self.spelt} is required.")
            return self.default
        try:
            return self.option.parse(given)
        except UsageError as wanted:
            raise UsageError(f"{self.spelt} takes {wanted}, not {quoted([given])}.") from None
        except SteadyrankError:
            raise
        except (TypeError, ValueError, AttributeError, RecursionError):
            raise UsageError(f"{self.spelt} cannot take a value of that form.") from None
