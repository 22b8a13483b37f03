#' Store a data set
#'
#' `sr_dataset_add()` stores a matrix of features and samples with each sample's class, and
#' `sr_dataset_append()` adds more samples of the same features. `sr_add_dataset()` is another name
#' for the first.
#'
#' @inheritParams sr_connect
#' @param dataset The data set's name.
#' @param x An `ExpressionSet`, a `SummarizedExperiment`, limma's `EList`, a matrix or data.frame
#'   with features in rows or in columns, or a file. Values are stored as they are, so normalise
#'   counts first.
#' @param class The name of the column of classes: in the object's sample sheet, in `samples`, or in
#'   a data.frame `x` with a row for each sample. Or the classes themselves, named by sample or in
#'   the order of `x`. A sample whose class is `NA` is left out.
#' @param samples A sample sheet, as a data.frame or a file. It is joined by sample name.
#' @param assay The assay of a `SummarizedExperiment` that has several.
#' @param replace Replace a data set that has the same name and other content.
#' @inherit sr_dataset_summary return
#' @export
#' @examples
#' con <- sr_connect()
#' values <- matrix(1:18, 3, dimnames = list(c("CST3", "ZYX", "CFD"), paste0("s", 1:6)))
#' sr_dataset_add(con, "pilot", values[, 1:4], class = c("ALL", "ALL", "AML", "AML"))
#' sr_dataset_append(con, "pilot", values[, 5:6], class = c(s6 = "AML", s5 = "ALL"))
#' sr_dataset_list(con)
sr_dataset_add <- function(con, dataset, x, class = NULL, samples = NULL, assay = NULL,
                           replace = FALSE) {
  data <- plain_dataset(x, class, samples, assay)
  options <- list(dataset = dataset, class = data$class, replace = replace)
  invisible(perform(con, "dataset_add", options, data$uploads))
}

#' @rdname sr_dataset_add
#' @export
sr_add_dataset <- sr_dataset_add

#' @rdname sr_dataset_add
#' @export
sr_dataset_append <- function(con, dataset, x, class = NULL, samples = NULL, assay = NULL) {
  data <- plain_dataset(x, class, samples, assay)
  options <- list(dataset = dataset, class = data$class)
  invisible(perform(con, "dataset_append", options, data$uploads))
}

#' Store a module set
#'
#' Modules are groups of features that may stand in for one another, such as pathways or clusters of
#' correlated genes. `sr_add_modules()` is another name for this function.
#'
#' @inheritParams sr_connect
#' @param name The module set's name.
#' @param modules A `GeneSetCollection`, a named list of feature names, a vector of modules named by
#'   feature (WGCNA's colours), a table of feature and module, or a file such as a GMT.
#' @param replace Replace a module set that has the same name and other content.
#' @inherit sr_modules_correlate return
#' @export
#' @examples
#' con <- sr_connect()
#' sr_modules_add(con, "pathways", list(granule = c("MPO", "ELANE"), cystatin = c("CST3", "CSTA")))
#' sr_modules_show(con, "pathways")
sr_modules_add <- function(con, name, modules, replace = FALSE) {
  uploads <- list(file = uploads_of(modules, unpack = plain_modules))
  invisible(perform(con, "modules_add", list(name = name, replace = replace), uploads))
}

#' @rdname sr_modules_add
#' @export
sr_add_modules <- sr_modules_add

# The uploads of a matrix and its sample sheet, and the name of the sheet's column of classes.
plain_dataset <- function(x, class, samples, assay) {
  parts <- dataset_parts(x, class, assay, has_sheet = !is.null(samples))
  sheet <- samples %||% parts$sheet
  if (length(class) > 1L) {
    if (!is.null(samples)) fail("usage", "Beside `samples`, `class` takes the name of its column.")
    sheet <- with_classes(parts$values, sheet, class)
    class <- "class"
  }
  if (is.null(sheet)) fail("usage", "Give each sample's class, as `class` or in `samples`.")
  uploads <- list(matrix = uploads_of(parts$values, "x"), samples = uploads_of(sheet, "samples"))
  list(uploads = uploads, class = class)
}

dataset_parts <- function(x, class, assay, has_sheet) {
  described <- function(values, sheet) {
    if (is.null(rownames(values)) || is.null(colnames(values))) {
      fail("input", "`x` needs row names and column names, to name its features and samples.")
    }
    list(values = as.matrix(values), sheet = sheet_with(list(sample = colnames(values)), sheet))
  }
  if (inherits(x, "SummarizedExperiment")) {
    described(one_assay(x, assay), SummarizedExperiment::colData(x))
  } else if (inherits(x, "ExpressionSet")) {
    described(Biobase::exprs(x), Biobase::pData(x))
  } else if (inherits(x, "EList")) {
    described(x$E, x$targets)
  } else if (is.data.frame(x) && !has_sheet && is_string(class)) {
    split_table(plain_table(x), class)
  } else {
    list(values = x)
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

# A data.frame with a row for each sample. Its numbers are features, and the rest is its sheet.
split_table <- function(table, class) {
  if (!class %in% names(table)) {
    fail("input", "`x` has no column ", quoted(class), ". It has ", quoted(names(table)), ".")
  }
  samples <- as.character(table[["sample"]] %||% row.names(table))
  table[["sample"]] <- NULL
  measured <- vapply(table, is.numeric, NA) & names(table) != class
  values <- do.call(rbind, as.list(table)[measured])
  if (is.null(values)) fail("input", "`x` has no column of numbers.")
  colnames(values) <- samples
  list(values = values, sheet = sheet_with(list(sample = samples), table[!measured]))
}

with_classes <- function(values, sheet, class) {
  classes <- plain_vector(class)
  samples <- sheet$sample %||% names(classes) %||% samples_along(values, length(classes))
  if (!is.null(sheet) && !is.null(names(classes))) classes <- classes[match(samples, names(classes))]
  if (length(classes) != length(samples)) {
    fail("input", "`x` has ", length(samples), " samples, but `class` has ", length(classes), ".")
  }
  sheet_with(list(sample = samples, class = unname(classes)), sheet[-1L])
}

# The names along the one side of a matrix that is as long as the classes.
samples_along <- function(values, count) {
  side <- which(dim(values) == count)
  samples <- if (length(side) == 1L) dimnames(values)[[side]]
  samples %||% fail(
    "input", "It is not clear which samples of `x` the ", count, " classes belong to.\n",
    "Give `x` row and column names, and name each class by its sample."
  )
}

# A column of `sheet` that is named like one of the `first` gets a suffix.
sheet_with <- function(first, sheet) {
  columns <- c(first, if (length(sheet)) as.list(plain_table(sheet)))
  list2DF(stats::setNames(columns, make.unique(names(columns))))
}
