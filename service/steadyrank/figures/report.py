"""One HTML file with the findings, the plots and tables behind them, and the methods."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import chain

import pandas as pd

from steadyrank import notes, spelling
from steadyrank.errors import InputError
from steadyrank.figures import layout, parts
from steadyrank.figures.drawing import style
from steadyrank.figures.findings import Finding, Replicated, comparison_findings, findings
from steadyrank.figures.markers import Markers
from steadyrank.figures.markup import Picture, Rows, data_url, environment, sorted_notes, svg_url
from steadyrank.figures.methods import methods
from steadyrank.figures.parts import Part, Plot, Table
from steadyrank.figures.results import Results, comparable
from steadyrank.figures.workbook import workbook
from steadyrank.output import table_files
from steadyrank.queries.shared_samples import cohort_of

_SHOWN_ROWS = 100
_EMBEDDED_ROWS = 5000
_SAMPLES_SHOWN = (
    "This report plots single patients' values with their outcome, though without their names. Pass it on "
    "only where those may go."
)
_SAMPLES_LEFT_OUT = "Plots of single patients' values are left out, as the token may not get those."
# A report is passed on, and paths and logins are of no use outside the lab.
_PRIVATE = ["source", "added_by"]

Plan = dict[str, list[Part]]


@dataclass(frozen=True)
class Section:
    title: str
    shown: list[Picture | Rows]


class _Contents:
    """All that a report holds, before anything is drawn."""

    def __init__(self, results: Sequence[Results]) -> None:
        self.answers = {each.name: findings(each) for each in results}
        self.across: list[Finding] = comparison_findings(results) if results[1:] else []
        self.main, self.folded = _plan(results, layout.main), _plan(results, layout.diagnostics)
        if results[1:]:
            compared = parts.of_comparison(results).values()
            self.main[layout.STABILITY] += [each for each in compared if isinstance(each, Table)]
        for first, second, finding, made in _replications(results):
            self.across.insert(0, finding)
            self.main[f"Replication of {first} in {second}"] = made
        for each in (markers := _markers(results)):
            self.folded[f"Extreme features of {each.dataset}"] = list(parts.of_markers(each).values())
        self.again = command_for(results)
        self.methods, self.references = methods(results, self.across, bool(markers), self.again)

    @property
    def parts(self) -> list[Part]:
        return list(chain(*self.main.values(), *self.folded.values()))


def report_page(results: Sequence[Results]) -> str:
    """It speaks as the shell does, whoever asks for it."""
    with spelling.spoken_to("shell"), notes.collected(progress=True) as said:
        page, about_samples = _page(results, said)
    _pass_on(said)
    if about_samples:
        notes.note(about_samples)
    return page


def supplement(results: Sequence[Results]) -> bytes:
    """The tables, whole, as a workbook."""
    with spelling.spoken_to("shell"), notes.collected(progress=True) as said:
        contents = _Contents(results)
        tables = [
            one for each in contents.parts if isinstance(each, Table) for one in _with_all_features(each)
        ]
        filled = [(each, _public(each)) for each in tables if len(each.frame)]
        answers = [("", each) for each in contents.across]
        for name, own in contents.answers.items():
            answers += [(f"{name}: " if results[1:] else "", each) for each in own]
        content = workbook(answers, contents.methods, contents.references, filled)
    _pass_on(said)
    return content


def _with_all_features(table: Table) -> Iterator[Table]:
    """After a selection come all the features that it was made from, if a sheet holds them."""
    yield table
    if table.id == "selection" and table.searched and len(table.searched()) <= table_files.SHEET_ROWS:
        whose = table.title.rpartition("Selected at")[0]
        yield replace(
            table, id="all features", title=f"{whose}Every feature, selected or not", make=table.searched
        )


def _page(results: Sequence[Results], said: list[str]) -> tuple[str, str]:
    """The page, and its sentence about plots of single samples. `said` is collecting the notes."""
    contents, sees_samples = _Contents(results), results[0].snapshot.store.holder.sees_samples
    allowed = [each for each in contents.parts if sees_samples or not _is_of_samples(each)]
    shown = {each: _shown(each) for each in notes.progress(allowed, "Report", len(allowed))}

    def sections(plan: Plan) -> list[Section]:
        every = (Section(title, list(filter(None, map(shown.get, own)))) for title, own in plan.items())
        return [each for each in every if each.shown]

    about_samples = _SAMPLES_SHOWN * any(_is_of_samples(each) and shown[each] is not None for each in allowed)
    if len(allowed) < len(contents.parts) and any(each.cohort for each in results):
        about_samples = _SAMPLES_LEFT_OUT
    told = " ".join(each.answer for every in (contents.across, *contents.answers.values()) for each in every)
    page = (
        environment()
        .get_template("report.html")
        .render(
            results=results,
            made=pd.Timestamp(datetime.now(UTC)),
            again=contents.again,
            about_samples=about_samples,
            across=contents.across,
            answers=contents.answers,
            sections=sections(contents.main),
            folded=sections(contents.folded),
            methods=contents.methods,
            references=contents.references,
            **sorted_notes(said, told),
        )
    )
    return page, about_samples


def _is_of_samples(part: Part) -> bool:
    return isinstance(part, Plot) and part.of_samples


def _plan(results: Sequence[Results], arranged: Callable[[Results], layout.Sections]) -> Plan:
    """A part comes once if it can hold several experiments, and otherwise for each."""
    together = parts.of_comparison(results) if results[1:] else {}
    plan: Plan = {}
    for each in results:
        own = parts.of_experiment(each)
        for title, ids in arranged(each).items():
            chosen = plan.setdefault(title, [])
            for id in ids:
                if id in together:
                    chosen += [together[id]] * (together[id] not in chosen)
                elif id in own and layout.suits(each, id):
                    chosen.append(_named(own[id], each.name) if results[1:] else own[id])
    return plan


def _named(part: Part, name: str) -> Part:
    if isinstance(part, Plot):
        return replace(part, caption=f"{name}: {part.caption}")
    return replace(part, title=f"{name}: {part.title}")


def _replications(results: Sequence[Results]) -> Iterator[tuple[str, str, Finding, list[Part]]]:
    """The first experiment's features, in each that is known to be of other samples."""
    first = results[0]
    for other in comparable(results[1:]):
        if all(each.snapshot.dataset or cohort_of(each.snapshot) for each in (first, other)):
            with suppress(InputError):
                found = first.replication_in(other, first.k if first.obstacle else None)
                made = list(parts.of_replication(first, other, found).values())
                yield first.name, other.name, Replicated.of(first.name, other.name, first.fdr, found), made


def _markers(results: Sequence[Results]) -> list[Markers]:
    """Once for each set of samples and classes. The score knows of no covariate, pair or interaction."""
    asked: dict[object, Markers] = {}
    for each in results:
        if not each.is_adjusted and each.matrix and (matrix := each.matrix.with_outcome()).outcome.filled:
            name = str(each.snapshot.dataset) if each.question.is_plain else each.name
            is_taken = any(other.dataset == name for other in asked.values())
            key = each.snapshot.dataset, tuple(matrix.samples), matrix.outcome
            asked.setdefault(key, Markers(each.name if is_taken else name, matrix))
    return [each for each in asked.values() if each.can_be_scored]


def _shown(part: Part) -> Picture | Rows | None:
    return _rows(part) if isinstance(part, Table) else _picture(part)


def _picture(plot: Plot) -> Picture | None:
    with style.on_a_phone():
        if (narrow := svg_url(plot)) is None:
            return None
    return Picture(plot, narrow if plot.id in layout.HALVES else svg_url(plot) or narrow, narrow)


def _public(table: Table) -> pd.DataFrame:
    return table.frame.drop(columns=_PRIVATE, errors="ignore")


def _rows(table: Table) -> Rows | None:
    if (frame := _public(table)).empty:
        return None
    whole = len(frame) <= _EMBEDDED_ROWS or table.id == "selection"
    text = "".join(table_files.text_chunks(frame if whole else frame.head(_EMBEDDED_ROWS), "csv"))
    label = "CSV" if whole else f"CSV of the first {_EMBEDDED_ROWS:,}"
    return Rows(table, frame, 0, _SHOWN_ROWS, {label: data_url("text/csv", text.encode())})


def command_for(results: Sequence[Results]) -> str:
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
