# Summing an object's cells into samples, here in R, so that its sparse values are never expanded.

fewest_cells <- 10L

# Whether there are cells to combine. Other samples are combined where the data set is read.
holds_cells <- function(x, assay, columns) {
  length(columns) > 0L && inherits(x, "SummarizedExperiment") &&
    (inherits(x, "SingleCellExperiment") || !is.matrix(SummarizedExperiment::assay(x, assay %||% 1L)))
}

# What `dataset_parts()` gives, with one sample for each combination of the `columns`.
combined_cells <- function(x, assay, columns, outcomes, values, samples) {
  if (!is.null(samples)) fail("usage", "Cells are combined by their colData(). Leave out `samples`.")
  if (is.null(rownames(x))) fail("input", "`x` needs row names, to name its features.")
  cells <- one_assay(x, assay %||% if ("counts" %in% SummarizedExperiment::assayNames(x)) "counts")
  sheet <- plain_table(SummarizedExperiment::colData(x), factors = TRUE)
  columns <- if (all(columns %in% names(sheet))) columns else trimws(unlist(strsplit(columns, ",")))
  sample <- combinations_of(sheet, columns)
  kept <- which(!is.na(sample))
  first <- match(levels(sample), sample)
  constant <- vapply(sheet, function(column) identical(column[kept], column[first][sample[kept]]), NA)
  refuse_lost_outcome(outcomes, names(sheet)[!constant], columns)
  say(paste0(length(kept), " cells became ", nlevels(sample), " samples, by ", quoted(columns), "."))
  if (!all(constant)) {
    say(paste0("Not kept, as they differ inside a combined sample: ", quoted(names(sheet)[!constant]), "."))
  }
  sizes <- tabulate(sample)
  sums <- sums_by(cells, sample)
  are_counts <- identical(values %||% if (are_whole_numbers(cells)) "counts", "counts")
  if (!are_counts) say("`x` holds no counts, so its values are averaged. Raw counts serve better.")
  about <- sheet[first, constant & names(sheet) != "combined", drop = FALSE]
  list(
    values = if (are_counts) sums else t(t(sums) / sizes), kind = if (are_counts) "counts",
    sheet = sheet_with(list(sample = levels(sample), combined = sizes), about),
    features = SummarizedExperiment::rowData(x)
  )
}

refuse_lost_outcome <- function(outcomes, varying, columns) {
  if (!all(vapply(outcomes, is_string, NA))) fail("usage", "With `combine`, name the outcome's column.")
  if (length(lost <- intersect(sub("=.*", "", unlist(outcomes)), varying))) {
    fail(
      "input", "The outcome ", quoted(lost), " differs among cells that share ", quoted(columns), ".\n",
      "Keep those apart: combine = ", deparse1(c(columns, lost))
    )
  }
}

# For each cell the name of its sample, or NA if it is left out.
combinations_of <- function(sheet, columns) {
  if (length(absent <- setdiff(columns, names(sheet)))) {
    fail("input", "`x` has no column ", quoted(absent), ". It has ", quoted(names(sheet)), ".")
  }
  keys <- unname(lapply(sheet[columns], as.character))
  names <- do.call(paste, c(keys, sep = "_"))
  if (length(unique(names)) < length(unique(do.call(paste, c(keys, sep = "\r"))))) {
    fail("input", "Two combined samples would have the same name.\nRename a level that holds \"_\".")
  }
  lacking <- Reduce(`|`, lapply(keys, function(key) is.na(key) | key %in% c("", "NA")))
  if (any(lacking)) say(paste0("Left out ", sum(lacking), " cells with nothing in ", quoted(columns), "."))
  sizes <- table(factor(names[!lacking], unique(names[!lacking])))
  if (any(small <- sizes < fewest_cells)) {
    listed <- toString(paste0("\"", names(sizes), " (", sizes, ")\"")[small], width = 600L)
    say(paste0("Left out, with under ", fewest_cells, " cells each: ", listed, "."))
  }
  if (all(small)) fail("input", "No ", quoted(columns), " has ", fewest_cells, " cells, so nothing is left.")
  factor(replace(names, lacking, NA), names(sizes)[!small])
}

sums_by <- function(cells, sample) {
  sums <- matrix(0, nrow(cells), nlevels(sample), dimnames = list(rownames(cells), levels(sample)))
  for (some in parts_of(cells, which(!is.na(sample)))) {
    members <- Matrix::sparseMatrix(seq_along(some), as.integer(sample[some]), x = 1)
    filled <- seq_len(ncol(members))
    sums[, filled] <- sums[, filled] + as.matrix(sparse_part(cells, some) %*% members)
  }
  sums
}

are_whole_numbers <- function(cells) {
  for (some in parts_of(cells, seq_len(ncol(cells)))) {
    found <- sparse_part(cells, some)@x
    if (!isTRUE(all(found >= 0 & found == round(found)))) {
      return(FALSE)
    }
  }
  TRUE
}

# The columns, in parts that are small enough to hold even if they are dense.
parts_of <- function(cells, columns) split(columns, ceiling(seq_along(columns) * nrow(cells) / 2^27))

sparse_part <- function(cells, columns) methods::as(cells[, columns, drop = FALSE], "CsparseMatrix")
