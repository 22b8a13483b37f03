"""The options of `add`, for the interfaces that offer them."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from typing import Any

from steadyrank.errors import UsageError
from steadyrank.inputs import Reading
from steadyrank.operations import options
from steadyrank.operations.parameters import Option, Parameter


def _option(field: Field[Any]) -> Option:
    help_text = field.metadata["help"]
    if "choices" in field.metadata:
        return options.choice(help_text, field.metadata["choices"])
    if field.type is int:
        return options.integer(help_text, 1, 10**15)
    return options.flag(help_text) if field.type is bool else options.text(field.name, help_text)


def _pairs(given: Mapping[str, object] | Iterable[str] | str) -> dict[str, object]:
    if isinstance(given, Mapping):
        return dict(given)
    parts = [pair.partition("=") for pair in ([given] if isinstance(given, str) else given)]
    if not all(key.strip() and equals for key, equals, _ in parts):
        raise UsageError("KEY=VALUE")
    return {key.strip(): value for key, _, value in parts}


READING = {
    field.name: Parameter(field.name, _option(field), field.default, field.type) for field in fields(Reading)
}
META = Parameter(
    "meta",
    Option("Keep this with each run. It can be given more than once.", _pairs, "texts", "KEY=VALUE"),
    None,
    Mapping[str, object] | None,
)
