"""One HTML file with the findings, the plots and tables behind them, and the methods."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import pandas as pd

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.figures import captions, plots
from steadyrank.figures.findings import comparison_findings, findings
from steadyrank.figures.markup import Picture, Table, data_url, environment, worth_showing
from steadyrank.figures.methods import methods
from steadyrank.figures.results import Results, common_k
from steadyrank.manage.experiments import summary
from steadyrank.operations.catalogue import Operation
from steadyrank.output import table_files
from steadyrank.queries.accuracy import accuracy
from steadyrank.queries.agreement import agreement
from steadyrank.queries.baseline import baseline
from steadyrank.queries.compare import compare
from steadyrank.queries.consensus import consensus
from steadyrank.queries.extreme import extreme
from steadyrank.queries.outliers import outliers
from steadyrank.queries.runs import runs
from steadyrank.queries.stability import stability
from steadyrank.store.moment import Moment

_EMBEDDED_ROWS = 5000

Parts = Iterator[Picture | Table | None]


@dataclass(frozen=True)
class Section:
    title: str
    pictures: list[Picture]
    tables: list[Table]


def report_page(moment: Moment, results: Sequence[Results]) -> str:
    store = moment.store
    with notes.collected(progress=True) as said:
        datasets = dict.fromkeys(each.snapshot.dataset for each in results if each.snapshot.dataset)
        plan: list[tuple[str, Callable[[], Parts]]] = [
            ("Stability", partial(_stability, results)),
            ("Consensus", partial(_consensus, results)),
            ("Agreement", partial(_agreement, results)),
            ("Accuracy", partial(_accuracy, results)),
            ("Runs", partial(_runs, results)),
            *((f"Extreme features of {name}", partial(_extreme, moment, name)) for name in datasets),
        ]
        if any(each.signatures for each in results):
            plan.insert(0, plan.pop(2))
        made = [_section(title, list(parts())) for title, parts in notes.progress(plan, "Report", len(plan))]
        sections = [each for each in made if each.pictures or each.tables]
        names = [each.name for each in results]
        compared = (
            comparison_findings(results, compare(moment.snapshots(names), common_k(results)))
            if names[1:]
            else []
        )
        answers = {each.name: findings(each) for each in results}
    for warning in (each for each in said if each.startswith("Warning")):
        notes.note(warning)
    paragraph, references = methods(results, any(each.title.startswith("Extreme") for each in sections))
    return (
        environment()
        .get_template("report.html")
        .render(
            experiments=[summary(store, name).to_dict("records")[0] for name in names],
            made=pd.Timestamp(datetime.now(UTC)),
            compared=compared,
            answers=answers,
            sections=sections,
            notes=worth_showing(said),
            methods=paragraph,
            references=references,
        )
    )


def _section(title: str, parts: list[Picture | Table | None]) -> Section:
    pictures = [each for each in parts if isinstance(each, Picture)]
    return Section(title, pictures, [each for each in parts if isinstance(each, Table)])


def _table(title: str, frame: pd.DataFrame | None, operation: Operation[..., pd.DataFrame]) -> Table | None:
    if frame is None or frame.empty:
        return None
    text = "".join(table_files.text_chunks(frame.head(_EMBEDDED_ROWS), "csv"))
    label = "CSV" if len(frame) <= _EMBEDDED_ROWS else f"CSV of the first {_EMBEDDED_ROWS:,}"
    return Table(title, frame, operation, {label: data_url("text/csv", text.encode())})


def _stability(results: Sequence[Results]) -> Parts:
    yield Picture.of(partial(plots.stability, results), captions.STABILITY)
    yield Picture.of(partial(plots.union, results), captions.UNION)
    if len(results) > 1:
        yield _table(
            "Comparison",
            compare([each.snapshot for each in results], common_k(results)),
            compare,
        )
    for each in results:
        yield _table(f"Stability of {each.name}", each.stability, stability)
        yield _table(f"Stability of {each.name} with the modules {each.modules}", each.corrected, stability)
        yield _table(f"{each.name} against shuffled labels", each.baseline, baseline)


def _agreement(results: Sequence[Results]) -> Parts:
    for kind in dict.fromkeys(each.signatures for each in results):
        alike = [each for each in results if each.signatures == kind]
        yield Picture.of(partial(plots.agreement, alike), captions.AGREEMENT)
    for each in results:
        yield _table(f"Agreement of {each.name}", each.agreement.dropna(subset="value"), agreement)


def _consensus(results: Sequence[Results]) -> Parts:
    for each in results:
        yield Picture.of(partial(plots.consensus, each), f"{each.name}: {captions.CONSENSUS}")
        yield _table(f"Consensus of {each.name}", each.consensus, consensus)


def _accuracy(results: Sequence[Results]) -> Parts:
    if tested := [each for each in results if len(each.accuracy)]:
        yield Picture.of(partial(plots.accuracy, tested), captions.ACCURACY)
    for each in tested:
        yield _table(f"Test errors of {each.name}", each.accuracy, accuracy)


def _runs(results: Sequence[Results]) -> Parts:
    """Signatures share only a very short k, at which these plots would say little."""
    if ranked := [each for each in results if not each.signatures]:
        yield Picture.of(partial(plots.convergence, ranked), captions.CONVERGENCE)
    for each in ranked:
        yield Picture.of(partial(plots.distances, each), f"{each.name}: {captions.DISTANCES}")
        farthest = each.outliers.dropna(subset="mean_distance").sort_values("mean_distance", ascending=False)
        yield _table(f"Runs of {each.name}, farthest from the rest first", farthest, outliers)
    for each in results:
        # A report is passed on, and a run's path and login are of no use outside the lab.
        yield _table(f"Runs of {each.name}", each.runs.drop(columns=["source", "added_by"]), runs)


def _extreme(moment: Moment, dataset: str) -> Parts:
    try:
        scores = extreme(moment, dataset)
    except InputError as refusal:
        notes.note(str(refusal))
        return
    yield Picture.of(
        partial(plots.extreme_rows, moment.store, dataset, scores.head(plots.EXTREME_PANELS)),
        captions.EXTREME,
    )
    yield _table("Extreme scores", scores, extreme)
