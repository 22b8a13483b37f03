"""Joining runs with what the user gave about them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from steadyrank import inputs
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.about import ANY_RUN
from steadyrank.model.ranking import Annotation, Ranking
from steadyrank.notes import note
from steadyrank.operations import options

Samples = Annotated[Any, options.file("Each run's training samples: columns run and sample.")]
Errors = Annotated[Any, options.file("Each run's test errors: columns run, k and error.")]


def read_parts(samples: Any, errors: Any) -> dict[str, Mapping[str, Any]]:
    """For "samples" and "errors", where given, each run's."""
    readers: dict[str, tuple[Callable[[Any], Mapping[str, Any]], Any]] = {
        "samples": (inputs.read_run_samples, samples),
        "errors": (inputs.read_run_errors, errors),
    }
    return {part: read(given) for part, (read, given) in readers.items() if given is not None}


def by_run(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Annotation]:
    runs = dict.fromkeys(run for values in parts.values() for run in values)
    if ANY_RUN in runs:
        raise InputError('The samples or errors name no run.\nGive them a column "run".')
    return {run: Annotation(**{part: values.get(run) for part, values in parts.items()}) for run in runs}


def annotated(
    rankings: Iterable[Ranking], parts: Mapping[str, Mapping[str, Any]], meta: Mapping[str, object]
) -> Iterator[Ranking]:
    """The runs with their parts and metadata. A table may hold other runs too: each job can pass it whole."""
    texts = {key: str(value) for key, value in meta.items()}
    names: list[str] = []
    for run in rankings:
        if names and any(ANY_RUN in values for values in parts.values()):
            raise InputError(
                'There are several runs, and the samples or errors name none.\nGive them a column "run".'
            )
        names.append(run.name)
        found = {
            part: values[key]
            for part, values in parts.items()
            for key in (ANY_RUN, run.name)
            if key in values
        }
        yield replace(run, meta={**run.meta, **texts}, annotation=replace(run.annotation, **found))
    for part, values in parts.items():
        without = [name for name in names if name not in values and ANY_RUN not in values]
        if without and without == names:
            raise InputError(
                f"The {part} are for the runs {quoted(values, 3)}, not for {quoted(names, 3)}.\n"
                "Give the runs the same names on both sides."
            )
        if without:
            note(f"No {part} were given for {counted(len(without), 'run')}: {quoted(without)}.")
