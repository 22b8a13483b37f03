from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from steadyrank.analysis.rankers import bioconductor
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.errors import InputError, SetupError, SteadyrankError
from steadyrank.model.outcome import Classes
from tests.analysis.peers import in_r, ranked, read_counts, training

pytestmark = [pytest.mark.usefixtures("rscript_path"), pytest.mark.slow]

OUTCOME = Classes("y", list("ab" * 6))


def test_the_lists_are_those_of_a_users_own_script(rscript_path, tmp_path):
    counts = read_counts(300, 12)
    counts[:20, 1::2] *= 4
    counts[20] = 0
    sheet = pd.DataFrame({"patient": np.repeat(list("uvwxyz"), 2), "two": list("ab" * 6)})
    sheet["three"] = list("aabbccabcabc")
    code = """
        suppressMessages({library(edgeR); library(DESeq2)})
        sheet <- data.frame(lapply(sheet, factor))
        for (name in c("two", "three")) {
          design <- model.matrix(if (name == "two") ~ patient + two else ~ two + three, sheet)
          tested <- grep(paste0("^", name), colnames(design))
          y <- calcNormFactors(DGEList(counts))
          table <- topTable(eBayes(lmFit(voom(y, design), design)), tested, Inf, sort.by = "none")
          out[[paste("voom", name)]] <- c(table$P.Value, if (name == "two") table$t else table$F)
          table <- glmQLFTest(glmQLFit(estimateDisp(y, design), design), tested)$table
          size <- if (name == "two") sign(table$logFC) * sqrt(abs(table$F)) else table$F
          out[[paste("edger", name)]] <- c(table$PValue, size)
        }
        paired <- results(DESeq(DESeqDataSetFromMatrix(counts, sheet, ~ patient + two)))
        several <- results(DESeq(DESeqDataSetFromMatrix(counts, sheet, ~ two + three), "LRT", reduced = ~two))
        out$`deseq2 two` <- c(paired$pvalue, paired$stat)
        out$`deseq2 three` <- c(several$pvalue, several$stat)
    """
    theirs = in_r(rscript_path, tmp_path, code, counts=counts, sheet=sheet)
    assert len(theirs) == 6
    for case, found in theirs.items():
        (ranker, name), (p, statistic) = case.split(), found.reshape(2, -1)
        covariates = sheet[["patient" if name == "two" else "two"]]
        run = ranked(
            ranker, training(counts, Classes(name, list(sheet[name])), counts=True, sheet=covariates)
        )
        assert sorted(run.rows) == np.flatnonzero(counts.any(axis=1)).tolist(), case
        assert run.rows[:50].tolist() == np.argsort(p)[:50].tolist(), case
        assert run.scores[run.rows] == pytest.approx(statistic[run.rows], abs=2e-3), case


def test_names_that_look_like_code_stay_names_and_threads_keep_apart(tmp_path):
    code = 'x"); file.create("ran"); ("` + ~ é'
    sheet = pd.DataFrame({code: [code, code, "NA", "NA"] * 3})
    names = [f"{code}{row}" for row in range(100)]

    def top(row):
        counts = read_counts(100, 12, level=6)
        counts[row, 1::2] *= 20
        outcome = Classes(code + "y", [code, code * 2] * 6)
        return (
            ranked("voom", training(counts, outcome, counts=True, sheet=sheet, names=names))
            .ranking()
            .features[0]
        )

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(top, range(6))) == names[:6]
    assert not list(tmp_path.iterdir())


def test_an_error_in_r_names_the_run_and_the_next_run_works():
    counts = read_counts(60, 12, level=6)
    with pytest.raises(InputError, match=r'"deseq2" failed on run-007. R says: missing value where'):
        ranked("deseq2", training(counts * 1e10, OUTCOME, counts=True, run="run-007"))
    assert len(ranked("deseq2", training(counts + 0.25, OUTCOME, counts=True)).rows) == 60


def test_an_r_that_dies_is_reported(monkeypatch):
    process = bioconductor._Process()
    process.child.kill()
    monkeypatch.setattr(bioconductor._idle, "take", lambda: process)
    with pytest.raises(SteadyrankError, match="R ended while it ranked run"):
        ranked("voom", training(read_counts(60, 12), OUTCOME, counts=True))


def test_versions_are_recorded_and_a_missing_package_is_named():
    assert list(RANKERS["deseq2"].software()) == ["R", "DESeq2"]
    with pytest.raises(SetupError, match=r'BiocManager::install\(c\("absent"\)\)'):
        bioconductor.versions(("limma", "absent"))
