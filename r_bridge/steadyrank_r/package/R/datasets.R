#' Store a data set
#'
#' `sr_dataset_add()` stores a matrix of features and samples with each sample's outcome: classes, a
#' number or survival. `sr_dataset_append()` adds more samples of the same features, whose outcome is
#' by default in the same columns. `sr_add_dataset()` is another name for the first.
#'
#' The outcome is named as a column: of the object's sample sheet, of `samples`, or of a data.frame
#' `x` with a row for each sample. Or it is given itself, named by sample or in the order of `x`.
#' A sample whose outcome is `NA` is kept for other questions, and a data set with a sheet needs no outcome
#' of its own. The sheet's other columns are kept with their types.
#'
#' An object's own normalisation is kept: size and normalisation factors, library sizes, offsets and
#' average transcript lengths. One with weights is refused, since those were fitted to the outcome.
#'
#' @inheritParams sr_connect
#' @param dataset The data set's name.
#' @param x An `ExpressionSet`, a `SummarizedExperiment`, a `SingleCellExperiment`, a `DESeqDataSet`,
#'   edgeR's `DGEList`, limma's `EList`, a matrix (dense or sparse) or data.frame with features in rows
#'   or in columns, or a file.
#' @param class The classes. The first level of a factor is the reference.
#' @param samples A sample sheet, as a data.frame or a file. It is joined by sample name.
#' @param assay The assay of a `SummarizedExperiment` that has several, or the layer of an .h5ad file, which
#'   may be `".raw"`.
#' @param replace Replace a data set that has the same name and other content.
#' @param reference The class that the others are set against.
#' @param outcome A number for each sample, such as its age, or a right-censored `Surv`.
#' @param time,event The survival time, and whether the event was seen then (1 or `TRUE`). For other
#'   codes, say which marks an event, as in `event = "status=2"`.
#' @param values `"counts"` for read counts; `"intensities"`, in which 0 is missing; `"relative"` for TPM
#'   or proportions; or `"measured"` for values that are ready to compare. By default the object or the
#'   values tell.
#' @param combine Columns of the sheet, such as `c("donor", "cell_type")`. Samples that share them become
#'   one: counts are added, and other values averaged. A `SingleCellExperiment` gives its `counts` by
#'   default, is never made dense, and loses the combinations of under 10 cells.
#' @param labels The features' labels, such as gene symbols: a vector named by feature, a table of
#'   feature and label, or a file. By default, a column of symbols in `fData()`, `rowData()` or `$genes`.
#' @param factors Columns of the sheet whose numbers only name groups, such as a batch.
#' @param max_bytes Refuse values that take more bytes than this, a sparse matrix's zeros included.
#' @param covariates Columns of the sheet that experiments adjust for by default. For a `DESeqDataSet`,
#'   by default the main effects of its design, less the outcome.
#' @param library_sizes The counts' normalisation, in the place of TMM: effective library sizes or size
#'   factors named by sample, or a matrix of those like the counts. By default the object's own.
#' @param id The column of a file or data.frame that names the features.
#' @param sheet The sheet of a workbook that holds the matrix.
#' @param duplicates What to do with a feature's name that repeats: `"sum"`, `"mean"`, or `"keep"` to number
#'   the repeats.
#' @param columns Only the columns that hold this text, such as `"LFQ intensity"`, which is taken off their
#'   names.
#' @inherit sr_dataset_summary return
#' @export
#' @examplesIf sr_available()
#' con <- sr_connect()
#' values <- matrix(1:18, 3, dimnames = list(c("CST3", "ZYX", "CFD"), paste0("s", 1:6)))
#' sr_dataset_add(con, "pilot", values[, 1:4], class = c("ALL", "ALL", "AML", "AML"))
#' sr_dataset_append(con, "pilot", values[, 5:6], class = c(s6 = "AML", s5 = "ALL"))
#' sr_dataset_add(con, "by age", values, outcome = c(53, 19, 31, 64, 27, 45))
#' sr_dataset_list(con)
sr_dataset_add <- function(con, dataset, x, class = NULL, samples = NULL, assay = NULL,
                           replace = FALSE, reference = NULL, outcome = NULL, time = NULL,
                           event = NULL, values = NULL, labels = NULL, factors = NULL,
                           max_bytes = NULL, covariates = NULL, library_sizes = NULL, combine = NULL,
                           id = NULL, sheet = NULL, duplicates = NULL, columns = NULL) {
  outcomes <- list(class = class, outcome = outcome, time = time, event = event)
  data <- plain_dataset(x, outcomes, samples, assay, values, labels, max_bytes, combine)
  if (!is.null(library_sizes)) data$uploads$library_sizes <- uploads_of(library_sizes)
  covariates <- covariates %||% design_covariates(x)
  options <- list(
    dataset = dataset, replace = replace, reference = reference, factors = factors,
    covariates = if (length(covariates)) covariates, id = id, sheet = sheet, duplicates = duplicates,
    columns = columns
  )
  invisible(perform(con, "dataset_add", c(options, data$options), data$uploads))
}

#' @rdname sr_dataset_add
#' @export
sr_add_dataset <- sr_dataset_add

#' @rdname sr_dataset_add
#' @export
sr_dataset_append <- function(con, dataset, x, class = NULL, samples = NULL, assay = NULL,
                              outcome = NULL, time = NULL, event = NULL, max_bytes = NULL,
                              combine = NULL, id = NULL, sheet = NULL, duplicates = NULL, columns = NULL) {
  outcomes <- list(class = class, outcome = outcome, time = time, event = event)
  data <- plain_dataset(x, outcomes, samples, assay, max_bytes = max_bytes, combine = combine)
  if (length(data$uploads$library_sizes)) {
    fail(
      "input", "`x` was normalised among its own samples, so it is not on the scale of the stored ones.\n",
      "Append its counts alone. Or normalise all samples together, and use sr_dataset_add(replace = TRUE)."
    )
  }
  data$options$values <- NULL
  options <- list(dataset = dataset, id = id, sheet = sheet, duplicates = duplicates, columns = columns)
  invisible(perform(con, "dataset_append", c(options, data$options), data$uploads))
}

# The uploads of a matrix, its sample sheet and its labels, and the options that say how to read them.
# `outcomes` has the user's class, outcome, time and event: each a column's name, or the values.
plain_dataset <- function(x, outcomes, samples = NULL, assay = NULL, values = NULL, labels = NULL,
                          max_bytes = NULL, combine = NULL) {
  outcomes <- Filter(Negate(is.null), outcomes)
  if (holds_cells(x, assay, combine)) {
    parts <- combined_cells(x, assay, combine, outcomes, values, samples)
    combine <- NULL
  } else {
    parts <- dataset_parts(x, assay, max_bytes)
  }
  study <- if (is_own_sheet(x, samples, outcomes)) {
    own_sheet_uploads(x, outcomes)
  } else {
    matrix_and_sheet_uploads(parts, outcomes, samples, is_file = is_string(x))
  }
  uploads <- list(
    labels = uploads_of(labels),
    library_sizes = if (identical(values %||% "counts", "counts")) uploads_of(parts$library_sizes)
  )
  layer <- if (is_string(x)) assay
  options <- list(values = values %||% parts$kind, layer = layer, max_bytes = max_bytes, combine = combine)
  list(uploads = c(study$uploads, uploads), options = c(study$outcomes, options))
}

is_own_sheet <- function(x, samples, outcomes) {
  is.data.frame(x) && is.null(samples) && length(outcomes) && all(vapply(outcomes, is_string, NA))
}

# The store parts such a table into its features and its sheet, as it does a file.
own_sheet_uploads <- function(x, outcomes) {
  unpacked <- without_surv(outcomes, x)
  list(uploads = list(matrix = uploads_of(unpacked$sheet, "x", plain_sheet)), outcomes = unpacked$outcomes)
}

# An outcome that is given itself becomes a column of the sheet.
matrix_and_sheet_uploads <- function(parts, outcomes, samples, is_file) {
  unpacked <- without_surv(outcomes, samples %||% parts$sheet)
  outcomes <- unpacked$outcomes
  sheet <- unpacked$sheet
  for (name in names(Filter(function(given) length(given) > 1L, outcomes))) {
    if (!is.null(samples)) fail("usage", "Beside `samples`, `", name, "` takes the name of its column.")
    sheet <- with_column(parts$values, sheet, name, outcomes[[name]])
    outcomes[[name]] <- name
  }
  if (is.null(sheet) && !is_file) {
    fail("usage", "Give each sample's outcome: as `class`, `outcome`, `time` and `event`, or in `samples`.")
  }
  uploads <- list(
    matrix = uploads_of(with_symbols(parts$values, parts$features), "x"),
    samples = if (is.null(samples) && !is.null(sheet)) {
      object_upload(plain_sheet(sheet), "The sample sheet")
    } else {
      uploads_of(sheet, "samples", plain_sheet)
    }
  )
  list(uploads = uploads, outcomes = outcomes)
}

dataset_parts <- function(x, assay, max_bytes) {
  refuse_weights(x)
  parts <- bioconductor_parts(x, assay)
  if (!is.null(parts)) {
    if (is.null(rownames(parts$values)) || is.null(colnames(parts$values))) {
      fail("input", "`x` needs row names and column names, to name its features and samples.")
    }
    parts$sheet <- sheet_with(list(sample = colnames(parts$values)), parts$sheet)
    parts$values <- dense(parts$values, "`x`", max_bytes)
    parts$library_sizes <- library_sizes_of(x, parts$values)
    parts
  } else {
    list(values = if (inherits(x, c("Matrix", "DelayedMatrix"))) dense(x, "`x`", max_bytes) else x)
  }
}

# An object's values, its tables of samples and of features, and the kind of values if its class tells.
bioconductor_parts <- function(x, assay) {
  if (inherits(x, "SummarizedExperiment")) {
    counted <- inherits(x, "DESeqDataSet") && is.null(assay)
    list(
      values = one_assay(x, if (counted) "counts" else assay), sheet = SummarizedExperiment::colData(x),
      features = SummarizedExperiment::rowData(x), kind = if (counted) "counts"
    )
  } else if (inherits(x, "ExpressionSet")) {
    list(values = Biobase::exprs(x), sheet = Biobase::pData(x), features = Biobase::fData(x))
  } else if (inherits(x, "DGEList")) {
    sheet <- x$samples[!names(x$samples) %in% c("lib.size", "norm.factors")]
    list(values = x$counts, sheet = sheet, features = x$genes, kind = "counts")
  } else if (inherits(x, "EList")) {
    list(values = x$E, sheet = x$targets, features = x$genes, kind = "measured")
  }
}

one_assay <- function(x, assay) {
  known <- SummarizedExperiment::assayNames(x) %||% seq_along(SummarizedExperiment::assays(x))
  if (is.null(assay) && length(known) == 1L) assay <- 1L
  if (length(assay) != 1L || !assay %in% c(known, seq_along(known))) {
    fail("input", "`x` has the assays ", quoted(known), ".\nChoose one with `assay =`.")
  }
  SummarizedExperiment::assay(x, assay)
}

# The store takes labels from a column of symbols beside the values, as it does in a file.
with_symbols <- function(values, features) {
  about <- if (length(features)) as.list(plain_table(features))
  about <- Filter(is.character, about[grepl("symbol|gene|feature.name", names(about), ignore.case = TRUE)])
  about <- about[!names(about) %in% colnames(values)]
  if (!length(about)) {
    return(values)
  }
  list2DF(c(list(feature = rownames(values)), about, as.data.frame(values, optional = TRUE)))
}

# A Surv, given itself or as a column of the sheet, becomes a time and an event.
without_surv <- function(outcomes, sheet) {
  given <- if (length(outcomes) == 1L) outcomes[[1L]]
  in_sheet <- is_string(given) && is_table(sheet) && inherits(sheet[[given]], "Surv")
  surv <- if (in_sheet) sheet[[given]] else given
  if (!inherits(surv, "Surv")) {
    return(list(outcomes = outcomes, sheet = sheet))
  }
  if (!identical(attr(surv, "type"), "right")) {
    fail("input", "The Surv is of type ", quoted(attr(surv, "type")), ".\nGive Surv(time, event).")
  }
  outcomes <- list(time = unclass(surv)[, 1L], event = unclass(surv)[, 2L])
  if (in_sheet) {
    columns <- list(time = given, event = paste0(given, "_event"))
    for (part in names(columns)) sheet[[columns[[part]]]] <- unname(outcomes[[part]])
    outcomes <- columns
  }
  list(outcomes = outcomes, sheet = sheet)
}

with_column <- function(values, sheet, name, given) {
  column <- if (is.factor(given)) given else plain_vector(given)
  samples <- sheet[["sample"]] %||% names(column) %||% samples_along(values, length(column), name)
  if (!is.null(sheet) && !is.null(names(column))) column <- column[match(samples, names(column))]
  if (length(column) != length(samples)) {
    fail("input", "`x` has ", length(samples), " samples, but `", name, "` has ", length(column), ".")
  }
  sheet_with(stats::setNames(list(samples, unname(column)), c("sample", name)), sheet[-1L])
}

# The names along the one side of a matrix that is as long as the outcome.
samples_along <- function(values, count, name) {
  side <- which(dim(values) == count)
  samples <- if (length(side) == 1L) dimnames(values)[[side]]
  samples %||% fail(
    "input", "It is not clear which samples of `x` the ", count,
    if (name == "class") " classes" else " values", " belong to.\n",
    "Give `x` row and column names, and name each entry of `", name, "` by its sample."
  )
}

# A column of `sheet` that is named like one of the `first` gets a suffix.
sheet_with <- function(first, sheet) {
  is_kept <- function(column) inherits(column, "Surv") || (is.atomic(column) && NCOL(column) == 1L)
  columns <- c(first, if (length(sheet)) Filter(is_kept, as.list(sheet)))
  structure(
    stats::setNames(columns, make.unique(names(columns))),
    class = "data.frame", row.names = .set_row_names(length(first[[1L]]))
  )
}
