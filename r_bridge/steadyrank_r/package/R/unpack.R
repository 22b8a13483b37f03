# R's objects as the plain data.frames, matrices, vectors and lists that the store reads.
# Nothing here orders features: the store decides that, alike for every client.

plain_ranking <- function(x, coef = NULL, what = "The ranking") {
  if (is.null(x) || inherits(x, c("try-error", "condition"))) {
    cause <- if (inherits(x, "condition")) conditionMessage(x) else x[1L] %||% "NULL"
    fail(
      "input", what, " is the result of a step that failed: ", trimws(cause),
      "\nRun that step again. For a run that chose no feature, give character()."
    )
  }
  if (inherits(x, "MArrayLM")) {
    limma_table(x, coef, what)
  } else if (inherits(x, c("TopTags", "DGEExact", "DGELRT"))) {
    if (!inherits(x, "TopTags")) x <- edgeR::topTags(x, n = Inf, sort.by = "none")
    plain_table(x$table)
  } else if (inherits(x, "sparseMatrix") && ncol(x) == 1L) {
    # A Cox model's coefficients have no intercept and no heading that says what they are.
    if (is.null(rownames(x))) fail("input", what, " has no row names to name its features.")
    data.frame(feature = rownames(x), coefficient = as.vector(x[, 1L]))
  } else if (is_plain_list(x)) {
    labels <- sprintf("Run \"%s\"", names(x) %||% seq_along(x))
    stats::setNames(Map(plain_ranking, unname(x), list(coef), labels), names(x))
  } else {
    plain(x, what)
  }
}

limma_table <- function(fit, coef, what) {
  if (is.null(fit$p.value)) {
    fail("input", what, " is a limma fit with no tests yet.\nGive it to eBayes() or treat() first.")
  }
  if (is.null(coef)) {
    names <- colnames(fit$coefficients) %||% seq_len(ncol(fit$coefficients))
    coef <- if (length(names) == 1L) 1L else which(names != "(Intercept)")
    if (length(coef) > 1L) {
      fail(
        "input", what, " is a limma fit with the coefficients ", quoted(names),
        ".\nChoose one with `coef =`, or several for their F-test."
      )
    }
  }
  table <- tryCatch(
    limma::topTable(fit, coef = coef, number = Inf, sort.by = if (length(coef) > 1L) "F" else "P"),
    error = function(error) {
      fail(
        "usage", what, " gives no table for `coef` ", quoted(coef), ": ", conditionMessage(error),
        ".\nIts coefficients are ", quoted(colnames(fit$coefficients), 20L), "."
      )
    }
  )
  plain_table(table)
}

how_to_unpack <- c(
  DESeqDataSet = "Give results(dds), with the contrast that you want.",
  DGEGLM = "Give the test of a contrast, as glmQLFTest() makes it.",
  cv.glmnet = "Give coef(fit, s = \"lambda.min\"), or \"lambda.1se\".",
  glmnet = "Give coef(fit, s = lambda), at the penalty that you want.",
  randomForest = "Give importance(fit).",
  DGEList = "Give a test's results, as glmQLFTest() makes them. Its counts go to sr_dataset_add()."
)

plain <- function(x, what) {
  if (is_table(x)) {
    plain_table(x)
  } else if (inherits(x, c("Matrix", "DelayedMatrix"))) {
    dense(x, what)
  } else if (is.atomic(x)) {
    plain_vector(x)
  } else if (is_plain_list(x)) {
    lapply(x, plain, what)
  } else {
    fixes <- how_to_unpack[inherits(x, names(how_to_unpack), which = TRUE) > 0L]
    fail(
      "input", what, " is of class ", quoted(class(x)[1L]), ", which steadyrank cannot read.\n",
      c(fixes, "Give a data.frame, a matrix or a vector.")[[1L]]
    )
  }
}

is_plain_list <- function(x) is.list(x) && all(oldClass(x) %in% c("list", "by", "AsIs"))

is_table <- function(x) is.data.frame(x) || inherits(x, "DataFrame")

dense <- function(x, what, max_bytes = NULL) {
  max_bytes <- max_bytes %||% 4e9
  if (8 * prod(dim(x)) > max_bytes) {
    written <- function(n) format(n, big.mark = ",", scientific = FALSE, trim = TRUE)
    fail(
      "limit", what, " has ", paste(written(dim(x)), collapse = " x "), " values, which take ",
      written(8 * prod(dim(x))), " bytes with their zeros; the limit is ", written(max_bytes), ".\n",
      "Sum the cells of each donor into one sample, or keep fewer features."
    )
  }
  as.matrix(x)
}

# A sample sheet keeps its factors, whose first level is the reference.
plain_sheet <- function(x) {
  if (is_table(x)) plain_table(x, factors = TRUE) else if (is.factor(x)) x else plain(x, "`samples`")
}

plain_table <- function(x, factors = FALSE) {
  x <- as.data.frame(x, optional = TRUE)
  columns <- Filter(function(column) is.atomic(column) && NCOL(column) == 1L, as.list(x))
  unpack <- function(column) if (factors && is.factor(column)) column else as.vector(plain_vector(column))
  structure(lapply(columns, unpack), class = "data.frame", row.names = .row_names_info(x, 0L))
}

# Factors, dates and 64-bit integers are kept as other numbers than the ones that they show.
plain_vector <- function(x) {
  shown <- is.factor(x) || inherits(x, c("Date", "POSIXt", "integer64"))
  values <- if (shown) as.character(x) else as.vector(unclass(x))
  if (is.matrix(x)) array(values, dim(x), dimnames(x)) else stats::setNames(values, names(x))
}

plain_modules <- function(x) {
  if (inherits(x, "GeneSet")) x <- GSEABase::GeneSetCollection(x)
  if (inherits(x, "GeneSetCollection")) x <- GSEABase::geneIds(x)
  if (inherits(x, "List") && !inherits(x, "DataFrame")) x <- as.list(x)
  if (is_plain_list(x) && is.null(names(x))) {
    fail("input", "The modules have no names.\nGive a named list of feature names.")
  }
  plain(x, "The module set")
}
