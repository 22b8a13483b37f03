"""What a column of an unlisted name seems to hold. That is enough for a hint or a question."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from steadyrank.errors import InputError, quoted
from steadyrank.inputs.rankings.concordance import Numbers
from steadyrank.inputs.tables.known_columns import BEST, Role, has_role, roles_of
from steadyrank.inputs.tables.table import Table
from steadyrank.spelling import Blank, option, reader

COLUMNS_LOOKED_AT = 200
_SUGGESTED = 3
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_P_VALUE = re.compile(r"(?<!sha)pval|\b(p|pv|pr (chi\w*|[ftz])|emp [12])\b(?! \d)|^sig(nificance)?$")
_LOGGED_P_VALUE = re.compile(r"log( 10)? ?p(val\w*)?\b|log.*\bp ?val|\bp ?(val\w*)? (neg|m)?log|^lp$")
_ADJUSTED = re.compile(r"\b(adj\w*|padj|fdr|fwer|q|qval\w*|bonf\w*|bh|holm)\b")
_SIGNED = re.compile(r"\b(n?es|lfc|log( \d+)? ?fc|beta|effect|diff\w*|coef\w*|t|z|stat\w*|corr?|rho|lda)\b")
_RATIO = re.compile(r"\b(or|hr|rr|fc|fold change|(odds|hazard|risk) ratio)\b")
_GROWING = re.compile(r"\b(imp|importances?|gain|vip|shap|chi ?sq\w*|lda)\b")
_SPREAD = re.compile(r"\b(se|sd|std\w*|err\w*|ci|lower|upper)\b")


def _words(name: str) -> str:
    """``het p val`` for HetPVal."""
    return " ".join(_WORD.findall(name[:200])).lower()


def _numbers(table: Table, column: int) -> Numbers:
    with suppress(InputError):
        values = table.numbers(column, lenient=True)
        return values[~np.isnan(values)]
    return np.empty(0)


def p_value_end(table: Table, column: int) -> str | None:
    """The best end of what has the name and the values of p-values, or of their logarithms."""
    words = _words(table.header[column])
    logged = _LOGGED_P_VALUE.search(words)
    if not (logged or _P_VALUE.search(words)) or table.is_integers(column):
        return None
    values = _numbers(table, column)
    if logged and (values >= 0).all():
        return "high"
    fits = (values <= 0) if logged else (values >= 0) & (values <= 1)
    return "low" if fits.all() else None


def _likely(table: Table, column: int) -> tuple[int, str] | None:
    """How good a score the column seems, from 0 for the best, and its best end."""
    words = _words(table.header[column])
    if end := p_value_end(table, column):
        return (2 if _ADJUSTED.search(words) else 0), end
    if _SPREAD.search(words) or not len(values := _numbers(table, column)):
        return None
    if values.min() < 0:
        return (1, "abs") if _SIGNED.search(words) else None
    if _ADJUSTED.search(words) and values.max() <= 1:
        return 2, "low"
    if _RATIO.search(words):
        return 3, "ratio"
    return (1, "high") if _GROWING.search(words) else None


def ranking_by(table: Table, column: int, best: str | None = None) -> str:
    """The options that rank by the column."""
    by = option("by", table.option(column))
    return by if best is None else f"{by}{' ' if reader() == 'shell' else ', '}{option('best', best)}"


def any_end() -> str:
    return f"{option('best')} (low, high, abs or ratio)"


def no_best_end(table: Table, column: int) -> InputError:
    likely = _likely(table, column)
    end = option("best", likely[1]) if likely else any_end()
    return table.error(
        f"{'' if table.has_header else 'there is no header, so '}"
        f"nothing says which numbers in {table.listed([column])} are best",
        f"Give {end}, or keep the order of the rows with {option('layout', 'list')}.",
    )


def unknown_columns(table: Table, columns: list[int]) -> InputError:
    """The error for several columns of numbers, of which none is known to be the score."""
    if not table.has_header:
        return table.error(
            "there is no header, so nothing says what the columns hold. "
            f"The first row is {quoted((table.cell(0, at) for at in range(len(table.header))), 12)}",
            f"Add a line of column names, or give the score's column by its number from 1: "
            f"{option('by', Blank('NUMBER'))} with {any_end()}.",
        )
    some = columns[:COLUMNS_LOOKED_AT]
    p_values = [at for at in some if has_role(one_contrast(table, at).header[at], Role.P_VALUE)]
    if len(p_values) > 1:
        return table.error(
            f"the columns {table.listed(p_values)} are of several contrasts or clusters",
            f"Choose one, such as {' or '.join(ranking_by(table, at) for at in p_values[:2])}.",
        )
    likely = sorted((found, at) for at in some if (found := _likely(table, at)))
    if likely and len(columns) <= COLUMNS_LOOKED_AT:
        choices = ", or ".join(ranking_by(table, at, best) for (_, best), at in likely[:_SUGGESTED])
        return table.error(
            f"none of {table.listed(columns)} is a score that is known by its name",
            f"Choose the column and its best end, such as {choices}.",
        )
    return table.error(
        f"the numbers in {table.listed(columns)} are not ranks, and no name says which end is best",
        f"If one of them is the score, give {option('by', Blank('COLUMN'))} with {any_end()}. If each "
        f"column or row is a run, give {option('best')} with {option('layout', 'runs-in-columns')} "
        f"or {option('layout', 'runs-in-rows')}.",
    )


def one_contrast(table: Table, column: int) -> Table:
    """With the column P.value.A, the table in which that is P.value, t.A is t, and t.B has no name."""
    name = table.header[column]
    if has_role(name, *BEST) or len(table.header) > 1000:
        return table
    for mark in list(re.finditer(r"[._ :|-]+", name))[:20]:
        for before, after in ((name[: mark.end()], ""), ("", name[mark.start() :])):
            header = [
                each.removeprefix(before).removesuffix(after)
                * (each.startswith(before) and each.endswith(after))
                for each in table.header
            ]
            roles = roles_of(header, *BEST)
            if column in roles and len(set(roles.values())) > 1 and "log" not in (before + after).lower():
                return replace(table, header=header)
    return table
