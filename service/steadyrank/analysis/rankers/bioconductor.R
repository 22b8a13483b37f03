# Runs limma-voom, edgeR and DESeq2 for bioconductor.py, until its standard input ends.
#
# A request is doubles: the method's number, the counts' rows and columns, the design's columns, how many
# of the last are tested, and the rows of library sizes (0, 1 or one for each feature). The counts, the
# design and the sizes follow. The answer is a line that starts with the mark, and goes on with "error"
# and a message, or with "done" and each feature's statistic and p-value.

libraries_of <- function(counts, sizes) {
  libraries <- edgeR::DGEList(counts)
  if (!nrow(sizes)) {
    return(edgeR::calcNormFactors(libraries))
  }
  libraries$samples$norm.factors <- exp(colMeans(log(sizes))) / libraries$samples$lib.size
  if (nrow(sizes) > 1L) libraries$offset <- log(sizes)
  libraries
}

# voom takes one size for each sample, so the rest of a feature's own factor is divided out of its counts.
by_voom <- function(counts, design, tested, sizes) {
  libraries <- libraries_of(counts, sizes)
  if (nrow(sizes) > 1L) {
    libraries$counts <- counts / t(t(sizes) / exp(colMeans(log(sizes))))
    libraries$offset <- NULL
  }
  fit <- limma::eBayes(limma::lmFit(limma::voom(libraries, design), design))[, tested]
  if (length(tested) == 1L) c(fit$t, fit$p.value) else c(fit$F, fit$F.p.value)
}

by_edger <- function(counts, design, tested, sizes) {
  libraries <- edgeR::estimateDisp(libraries_of(counts, sizes), design)
  table <- edgeR::glmQLFTest(edgeR::glmQLFit(libraries, design), coef = tested)$table
  size <- pmax(table$F, 0)
  c(if (length(tested) == 1L) sign(table$logFC) * sqrt(size) else size, table$PValue)
}

# DESeq2 spares a gene from its outlier rule only where the design is a formula of one two-level factor.
by_deseq2 <- function(counts, design, tested, sizes) {
  samples <- as.data.frame(design[, -1L, drop = FALSE])
  samples[] <- lapply(samples, function(column) if (all(column %in% 0:1)) factor(column) else column)
  formula_of <- function(columns) stats::reformulate(c("1", columns))
  data <- DESeq2::DESeqDataSetFromMatrix(round(counts), samples, formula_of(names(samples)))
  factors <- sizes / exp(rowMeans(log(sizes)))
  if (nrow(sizes) == 1L) DESeq2::sizeFactors(data) <- factors[1L, ]
  if (nrow(sizes) > 1L) DESeq2::normalizationFactors(data) <- factors
  type <- if (all(rowSums(round(counts) == 0) > 0L)) "poscounts" else "ratio"
  data <- if (length(tested) == 1L) {
    DESeq2::DESeq(data, sfType = type, quiet = TRUE)
  } else {
    reduced <- formula_of(names(samples)[-(tested - 1L)])
    DESeq2::DESeq(data, "LRT", sfType = type, reduced = reduced, quiet = TRUE)
  }
  last <- utils::tail(DESeq2::resultsNames(data), 1L)
  table <- DESeq2::results(data, name = last, independentFiltering = FALSE)
  c(table$stat, table$pvalue)
}

answer <- function(...) {
  cat("\nsteadyrank:", ..., "\n")
  flush(stdout())
}

serve <- function(input) {
  read <- function(count) readBin(input, "double", count)
  while (length(head <- read(6L)) == 6L) {
    counts <- matrix(read(head[[2L]] * head[[3L]]), head[[2L]])
    design <- matrix(read(head[[3L]] * head[[4L]]), head[[3L]])
    sizes <- matrix(read(head[[6L]] * head[[3L]]), head[[6L]], head[[3L]])
    colnames(design) <- c("Intercept", paste0("x", seq_len(ncol(design) - 1L)))
    method <- list(by_voom, by_edger, by_deseq2)[[head[[1L]]]]
    tested <- seq(to = ncol(design), length.out = head[[5L]])
    tryCatch(
      answer("done", sub("NA", "nan", sprintf("%.17g", method(counts, design, tested, sizes)), fixed = TRUE)),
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
