# What a Bioconductor object says about its own analysis: its normalisation, weights and design.

# Effective library sizes or size factors, as one row or a row for each feature. NULL if it has none.
library_sizes_of <- function(x, counts) {
  sizes <- if (inherits(x, "DGEList")) {
    dge_sizes(x)
  } else if (inherits(x, "SummarizedExperiment") && holds_counts(x, counts)) {
    experiment_sizes(x, counts)
  }
  if (is.null(sizes)) {
    return(NULL)
  }
  sizes <- matrix(sizes, ncol = ncol(counts))
  dimnames(sizes) <- list(if (nrow(sizes) == 1L) "size" else rownames(counts), colnames(counts))
  sizes
}

# A new DGEList has its totals and factors of 1, which say that nobody has normalised it yet.
dge_sizes <- function(x) {
  if (!is.null(x$offset)) {
    return(exp(if (length(x$offset) == 1L) rep(x$offset, ncol(x$counts)) else as.matrix(x$offset)))
  }
  sizes <- x$samples$lib.size * x$samples$norm.factors
  if (!isTRUE(all.equal(sizes, colSums(x$counts), check.attributes = FALSE))) sizes
}

# A transformed object keeps the size factors of the counts that it was made from.
holds_counts <- function(x, values) {
  if ("counts" %in% SummarizedExperiment::assayNames(x)) {
    all(SummarizedExperiment::assay(x, "counts") == values, na.rm = TRUE)
  } else {
    length(SummarizedExperiment::assays(x)) == 1L && all(values == round(values), na.rm = TRUE)
  }
}

experiment_sizes <- function(x, counts) {
  named <- function(name) {
    if (name %in% SummarizedExperiment::assayNames(x)) as.matrix(SummarizedExperiment::assay(x, name))
  }
  # tximport has taken the lengths out of counts that it made from abundances.
  has_length_bias <- (x@metadata$countsFromAbundance %||% "no") == "no"
  lengths <- named("avgTxLength") %||% if (has_length_bias) named("length")
  named("normalizationFactors") %||% if (is.null(lengths)) {
    SummarizedExperiment::colData(x)[["sizeFactor"]]
  } else {
    length_factors(counts, lengths)
  }
}

# The factors that DESeq2 makes from average transcript lengths.
length_factors <- function(counts, lengths) {
  if (!requireNamespace("DESeq2", quietly = TRUE)) {
    fail("setup", "`x` has transcript lengths, and allowing for them takes DESeq2.\n",
         "Install it: BiocManager::install(\"DESeq2\")")
  }
  if (!isTRUE(all(lengths > 0))) {
    fail("input", "Some transcript lengths of `x` are 0 or missing.\nLeave those features out.")
  }
  relative <- lengths / exp(rowMeans(log(lengths)))
  type <- if (all(rowSums(counts == 0) > 0L)) "poscounts" else "ratio"
  factors <- t(t(relative) * DESeq2::estimateSizeFactorsForMatrix(counts / relative, type = type))
  factors / exp(rowMeans(log(factors)))
}

refuse_weights <- function(x) {
  is_weighted <- if (inherits(x, "SummarizedExperiment")) {
    "weights" %in% SummarizedExperiment::assayNames(x)
  } else {
    inherits(x, c("EList", "DGEList")) && !is.null(x$weights)
  }
  if (is_weighted) {
    fail(
      "input", "`x` has weights, and steadyrank cannot use them. They were fitted to all the samples and ",
      "their outcome, so they would leak it into every training set and every shuffle.\n",
      "Give the counts, and use ranker = \"voom\", which fits the weights anew each time. ",
      "To do without weights, remove them from `x`."
    )
  }
}

# The columns in the main effects of a DESeqDataSet's design. The store takes the outcome out.
design_covariates <- function(x) {
  design <- if (inherits(x, "DESeqDataSet")) DESeq2::design(x)
  if (is.matrix(design)) {
    fail("input", "The design of `x` is a matrix, which does not say what its covariates are.\n",
         "Name them with `covariates =`, or give `covariates = character()` for none.")
  }
  if (is.null(design)) {
    return(NULL)
  }
  terms <- stats::terms(design)
  labels <- attr(terms, "term.labels")
  main <- lapply(labels[attr(terms, "order") == 1L], str2lang)
  if (length(other <- setdiff(labels, vapply(Filter(is.name, main), deparse1, "", backtick = TRUE)))) {
    say(paste0(
      "Warning: of the design, only the columns of the main effects are kept, and not ", quoted(other), "."
    ))
  }
  unique(unlist(lapply(main, all.vars)))
}
