#' Put a result into a Bioconductor object
#'
#' Adds a result's columns to the object's `rowData()` or `fData()`, matched by name and in the
#' object's own order. A feature that the result lacks gets `NA`. A result with a row for each
#' sample goes into `colData()` or `pData()`.
#'
#' @param x A `SummarizedExperiment` (such as a `DESeqDataSet`), an `ExpressionSet`, a `DGEList`,
#'   an `EList`, or a table with the features as its row names.
#' @param result A result with one row for each feature or sample, as [sr_consensus()] gives.
#' @param prefix What the names of the new columns start with.
#' @param replace Replace columns that have those names already.
#' @return `x`, with the new columns.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' top <- sr_consensus(con, "golub", k = 10)
#' genes <- data.frame(on_panel = c(TRUE, FALSE, TRUE), row.names = c(top$feature[2:1], "ACTB"))
#' sr_join(genes, top[c("feature", "rank", "frequency")])
sr_join <- function(x, result, prefix = "sr_", replace = FALSE) {
  key <- intersect(c("feature", "sample"), names(result))[1L]
  if (!is.data.frame(result) || is.na(key)) {
    fail("usage", "`result` takes a data.frame with a column \"feature\" or \"sample\".")
  }
  if (again <- anyDuplicated(result[[key]])) {
    fail(
      "input", "The result has several rows for ", quoted(result[[key]][again]),
      ".\nKeep one row for each ", key, ", such as those of one run."
    )
  }
  sheet <- table_accessors(x, key)
  names <- dimnames(x)[[if (key == "feature") 1L else 2L]]
  rows <- match(trimws(as_utf8(as.character(names))), result[[key]])
  if (nrow(result) && all(is.na(rows))) {
    fail(
      "input", "The object and the result share no ", key, ". The result has ",
      quoted(result[[key]], 3L), ", and the object has ",
      if (length(names)) quoted(names, 3L) else "no names", "."
    )
  }
  columns <- lapply(result[names(result) != key], `[`, rows)
  names(columns) <- paste0(prefix, names(columns))
  table <- sheet$get(x)
  taken <- intersect(names(columns), names(table))
  if (length(taken) && !isTRUE(replace)) {
    fail(
      "conflict", "The object has the columns ", quoted(taken), " already.\n",
      "Give another `prefix`, or `replace = TRUE`."
    )
  }
  for (name in names(columns)) table[[name]] <- columns[[name]]
  sheet$set(x, value = table)
}

# How to get and set the table that describes an object's features or samples.
table_accessors <- function(x, key) {
  accessors <- function(package, feature, sample) {
    name <- if (key == "feature") feature else sample
    list(get = getExportedValue(package, name), set = getExportedValue(package, paste0(name, "<-")))
  }
  if (inherits(x, "SummarizedExperiment")) {
    accessors("SummarizedExperiment", "rowData", "colData")
  } else if (inherits(x, "eSet")) {
    accessors("Biobase", "fData", "pData")
  } else if (inherits(x, c("DGEList", "EList"))) {
    part <- if (key == "feature") "genes" else if (inherits(x, "DGEList")) "samples" else "targets"
    empty <- data.frame(row.names = dimnames(x)[[if (key == "feature") 1L else 2L]])
    list(get = function(x) x[[part]] %||% empty, set = function(x, value) `[[<-`(x, part, value))
  } else if (key == "feature" && is_table(x)) {
    list(get = identity, set = function(x, value) value)
  } else {
    fail("usage", "`x` takes a SummarizedExperiment, an ExpressionSet, a DGEList or a table of features.")
  }
}
