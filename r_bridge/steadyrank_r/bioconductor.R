# Runs limma-voom, edgeR and DESeq2 for bioconductor.py, until its standard input ends.
#
# A request is doubles: the method's number, the counts' rows and columns, the design's columns and how
# many of the last are tested; then the counts and the design. The answer is a line that starts with the
# mark, and goes on with "error" and a message, or with "done" and each feature's statistic and p-value.

by_voom <- function(counts, design, tested) {
  weighted <- limma::voom(edgeR::calcNormFactors(edgeR::DGEList(counts)), design)
  fit <- limma::eBayes(limma::lmFit(weighted, design))[, tested]
  if (length(tested) == 1L) c(fit$t, fit$p.value) else c(fit$F, fit$F.p.value)
}

by_edger <- function(counts, design, tested) {
  libraries <- edgeR::estimateDisp(edgeR::calcNormFactors(edgeR::DGEList(counts)), design)
  table <- edgeR::glmQLFTest(edgeR::glmQLFit(libraries, design), coef = tested)$table
  size <- pmax(table$F, 0)
  c(if (length(tested) == 1L) sign(table$logFC) * sqrt(size) else size, table$PValue)
}

by_deseq2 <- function(counts, design, tested) {
  samples <- data.frame(number = seq_len(ncol(counts)))
  data <- DESeq2::DESeqDataSetFromMatrix(round(counts), samples, design)
  data <- if (length(tested) == 1L) {
    DESeq2::DESeq(data, quiet = TRUE)
  } else {
    DESeq2::DESeq(data, "LRT", full = design, reduced = design[, -tested, drop = FALSE], quiet = TRUE)
  }
  table <- DESeq2::results(data, name = colnames(design)[[ncol(design)]], independentFiltering = FALSE)
  c(table$stat, table$pvalue)
}

answer <- function(...) {
  cat("\nsteadyrank:", ..., "\n")
  flush(stdout())
}

serve <- function(input) {
  read <- function(count) readBin(input, "double", count)
  while (length(head <- read(5L)) == 5L) {
    counts <- matrix(read(head[[2L]] * head[[3L]]), head[[2L]])
    design <- matrix(read(head[[3L]] * head[[4L]]), head[[3L]])
    colnames(design) <- c("Intercept", paste0("x", seq_len(ncol(design) - 1L)))
    method <- list(by_voom, by_edger, by_deseq2)[[head[[1L]]]]
    tested <- seq(to = ncol(design), length.out = head[[5L]])
    tryCatch(
      answer("done", sub("NA", "nan", sprintf("%.17g", method(counts, design, tested)), fixed = TRUE)),
      error = function(error) answer("error", gsub("\\s+", " ", conditionMessage(error)))
    )
  }
}

version_of <- function(package) {
  if (nzchar(system.file(package = package))) format(utils::packageVersion(package)) else "missing"
}

packages <- commandArgs(trailingOnly = TRUE)
if (length(packages)) {
  answer("done", format(getRversion()), vapply(packages, version_of, ""))
} else {
  serve(file("stdin", "rb"))
}
