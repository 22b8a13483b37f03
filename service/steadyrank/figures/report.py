"""One HTML file with the findings, the plots and tables behind them, and the methods."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import chain, filterfalse

import pandas as pd

from steadyrank import notes, spelling
from steadyrank.errors import InputError
from steadyrank.figures import parts
from steadyrank.figures.drawing import style
from steadyrank.figures.findings import Finding, Replicated, comparison_findings, findings
from steadyrank.figures.markers import Markers
from steadyrank.figures.markup import Picture, Rows, data_url, environment, sorted_notes, svg_url
from steadyrank.figures.methods import methods
from steadyrank.figures.parts import Part, Plot, Table
from steadyrank.figures.results import Results, comparable
from steadyrank.output import table_files
from steadyrank.store.data import datasets

_SHOWN_ROWS = 100
_EMBEDDED_ROWS = 5000
_SECTIONS = {
    "Selection": ("selection-plot", "values-plot", "selection"),
    "Signature": ("roc-plot", "calibration-plot", "survival-plot", "signature", "performance"),
    "Stability": ("stability-plot", "union-plot", "stability", "corrected", "baseline"),
    "Consensus": ("consensus-plot", "consensus"),
    "Agreement": ("signatures-plot", "agreement-plot", "agreement"),
    "Accuracy": ("accuracy-plot", "accuracy"),
    "Runs": ("convergence-plot", "distances-plot", "outliers", "runs"),
}
_SAMPLES_SHOWN = (
    "This report plots single patients' values with their outcome, though without their names. Pass it on "
    "only where those may go."
)
_SAMPLES_LEFT_OUT = "Plots of single patients' values are left out, as the token may not get those."
_PRIVATE = [
    "source",
    "added_by",
]  # A report is passed on, and paths and logins are of no use outside the lab.


@dataclass(frozen=True)
class Section:
    title: str
    shown: list[Picture | Rows]


def report_page(results: Sequence[Results]) -> str:
    """It speaks as the shell does, whoever asks for it."""
    with spelling.spoken_to("shell"), notes.collected(progress=True) as said:
        page, about_samples = _page(results, said)
    _pass_on(said)
    if about_samples:
        notes.note(about_samples)
    return page


def _page(results: Sequence[Results], said: list[str]) -> tuple[str, str]:
    """The page, and its sentence about plots of single samples. `said` is collecting the notes."""
    answers = {each.name: findings(each) for each in results}
    across: list[Finding] = comparison_findings(results) if results[1:] else []
    plan = {title: list(_chosen(results, ids)) for title, ids in _SECTIONS.items()}
    if results[1:]:
        plan["Stability"] += [
            each for id, each in parts.of_comparison(results).items() if id.startswith("compare")
        ]
    for first, second, finding, made in _replications(results):
        across.insert(0, finding)
        plan[f"Replication of {first} in {second}"] = made
    markers = _markers(results)
    plan |= {f"Extreme features of {each.dataset}": list(parts.of_markers(each).values()) for each in markers}
    about_samples = ""
    if not results[0].snapshot.store.holder.sees_samples and any(map(_is_of_samples, chain(*plan.values()))):
        plan = {title: list(filterfalse(_is_of_samples, chosen)) for title, chosen in plan.items()}
        about_samples = _SAMPLES_LEFT_OUT
    sections = [
        Section(title, list(filter(None, map(_shown, chosen))))
        for title, chosen in notes.progress(plan.items(), "Report", len(plan))
    ]
    if any(isinstance(each, Picture) and each.plot.of_samples for part in sections for each in part.shown):
        about_samples = _SAMPLES_SHOWN
    again = _command(results)
    paragraphs, references = methods(results, across, bool(markers), again)
    told = " ".join(each.answer for every in (across, *answers.values()) for each in every)
    page = (
        environment()
        .get_template("report.html")
        .render(
            results=results,
            made=pd.Timestamp(datetime.now(UTC)),
            again=again,
            about_samples=about_samples,
            across=across,
            answers=answers,
            sections=[each for each in sections if each.shown],
            methods=paragraphs,
            references=references,
            **sorted_notes(said, told),
        )
    )
    return page, about_samples


def _is_of_samples(part: Part) -> bool:
    return isinstance(part, Plot) and part.of_samples


def _chosen(results: Sequence[Results], ids: Sequence[str]) -> Iterator[Part]:
    """Each of these parts: once, if it can hold several experiments, or else for each."""
    together = parts.of_comparison(results) if results[1:] else {}
    for id in ids:
        if id in together:
            yield together[id]
            continue
        for each in results:
            part = parts.of_experiment(each).get(id)
            # Signatures share only a very short k, and values that are not selected would pass for findings.
            if part is None or (each.signatures and id in ("distances-plot", "outliers")):
                continue
            if id == "values-plot" and each.selection.empty:
                continue
            if not results[1:]:
                yield part
            elif isinstance(part, Plot):
                yield replace(part, caption=f"{each.name}: {part.caption}")
            else:
                yield replace(part, title=f"{each.name}: {part.title}")


def _replications(results: Sequence[Results]) -> Iterator[tuple[str, str, Finding, list[Part]]]:
    """The first experiment's features, in each that is of another data set and allows it."""
    first = results[0]
    for other in comparable(results[1:]):
        if (
            None not in (first.snapshot.dataset, other.snapshot.dataset)
            and first.snapshot.dataset != other.snapshot.dataset
        ):
            with suppress(InputError):
                found = first.replication_in(other, first.k if first.obstacle else None)
                made = list(parts.of_replication(first, other, found).values())
                yield first.name, other.name, Replicated.of(first.name, other.name, first.fdr, found), made


def _markers(results: Sequence[Results]) -> list[Markers]:
    """Once for each set of samples and classes. The extreme score knows of no interaction."""
    asked = {
        (each.snapshot.dataset, each.question.is_plain or each.name): each
        for each in reversed(results)
        if each.cohort and not each.question.interaction
    }
    every = (
        Markers(str(dataset), datasets.matrix_of(each.snapshot).with_outcome())
        if is_plain is True
        else Markers(each.name, each.matrix)
        for (dataset, is_plain), each in reversed(asked.items())
        if each.matrix
    )
    return [each for each in every if each.can_be_scored]


def _shown(part: Part) -> Picture | Rows | None:
    return _rows(part) if isinstance(part, Table) else _picture(part)


def _picture(plot: Plot) -> Picture | None:
    if (wide := svg_url(plot)) is None:
        return None
    with style.on_a_phone():
        return Picture(plot, wide, svg_url(plot) or wide)


def _rows(table: Table) -> Rows | None:
    frame = table.frame.drop(columns=_PRIVATE, errors="ignore")
    if frame.empty:
        return None
    whole = len(frame) <= _EMBEDDED_ROWS or table.id == "selection"
    text = "".join(table_files.text_chunks(frame if whole else frame.head(_EMBEDDED_ROWS), "csv"))
    label = "CSV" if whole else f"CSV of the first {_EMBEDDED_ROWS:,}"
    return Rows(table, frame, 0, _SHOWN_ROWS, {label: data_url("text/csv", text.encode())})


def _command(results: Sequence[Results]) -> str:
    names, versions = [each.name for each in results], [each.snapshot.version for each in results]
    return spelling.command(
        "report", names, as_of=versions, **asdict(results[0].choices), output="report.html"
    )


def _pass_on(said: list[str]) -> None:
    """The warnings. A reader who is not in the shell gets each up to its first command or option."""
    for warning in (each for each in said if isinstance(each, notes.Caution)):
        sentences = re.split(r"(?<=\.)\s", warning)
        spelt = [at for at, each in enumerate(sentences) if re.search(r"steadyrank \w|--\w", each)]
        if spelt and spelling.reader() != "shell":
            warning = notes.Caution(
                " ".join([*(sentences[: spelt[0]] or ["Warning:"]), "See the top of the report."])
            )
        notes.note(warning)
