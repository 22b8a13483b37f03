#' Show or save a plot
#'
#' Draws the same figures as the command line does. For a plot of your own design, give a result to
#' ggplot2: the vignette has recipes, and its source is
#' `system.file("doc", "steadyrank.Rmd", package = "steadyrank")`.
#'
#' @template call-plot
#' @param file A file whose name ends in `.png`, `.svg` or `.pdf`. With none, the plot is shown on
#'   the current graphics device.
#' @return `file`, invisibly.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_plot(con, "golub")
#' sr_plot(con, "golub", "consensus", file.path(tempdir(), "consensus.pdf"), top = 15)
sr_plot <- function(con, experiments, kind = "stability", file = NULL, k = NULL, modules = NULL,
                    top = NULL, fdr = NULL, by = NULL, as_of = NULL, feature = NULL) {
  format <- if (is.null(file)) "png" else format_of(file, c("png", "svg", "pdf"))
  options <- list(
    experiments = experiments, kind = kind, k = k, modules = modules, top = top, format = format,
    fdr = fdr, by = by, as_of = as_of, feature = feature
  )
  content <- perform(con, "plot", options)
  if (is.null(file)) {
    grid::grid.newpage()
    grid::grid.raster(png::readPNG(content, native = TRUE))
  } else {
    write_whole(content, file)
  }
  invisible(file)
}

#' Write a report
#'
#' Makes one HTML page that opens offline, with the findings in plain sentences, the plots and
#' tables, and a methods paragraph to paste into a paper.
#'
#' @template call-report
#' @param file A file whose name ends in `.html`, or in `.xlsx` for the supplementary tables. With
#'   none, a temporary page, which an interactive session opens in the browser.
#' @return The file's name, invisibly.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_report(con, "golub", file.path(tempdir(), "golub.html"))
sr_report <- function(con, experiments, file = NULL, k = NULL, modules = NULL, fdr = NULL, by = NULL,
                      as_of = NULL) {
  path <- file %||% tempfile("report-", fileext = ".html")
  format <- if (format_of(path, c("html", "htm", "xlsx")) == "xlsx") "xlsx" else "html"
  options <- list(
    experiments = experiments, k = k, modules = modules, fdr = fdr, by = by, as_of = as_of, format = format
  )
  write_whole(perform(con, "report", options), path)
  if (is.null(file)) {
    if (interactive()) utils::browseURL(path) else say(paste("The report is in", path))
  }
  invisible(path)
}

#' Hand experiments over as a small store
#'
#' Writes experiments, with their history, recipes, test errors and shuffles, to a SQLite file that
#' [sr_connect()] opens and [sr_import()] takes in. It holds no token, no other experiment, no file path
#' and no author's name.
#'
#' @template call-export
#' @param file The file to make. One that is there already is never replaced.
#' @return `file`, invisibly.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_export(con, "golub", tempfile(fileext = ".db"))
sr_export <- function(con, experiments, file, with_data = FALSE, modules = NULL) {
  check_writable(file)
  if (file.exists(file)) fail("conflict", file, " is there already. Name a new file.")
  options <- list(experiments = experiments, with_data = with_data, modules = modules)
  write_whole(perform(con, "export", options), file)
  invisible(file)
}

# Checked before the work starts, so that a slip costs no waiting.
format_of <- function(file, formats) {
  check_writable(file)
  format <- tolower(tools::file_ext(file))
  if (!format %in% formats) {
    fail("usage", "End the name of ", file, " in ", paste0(".", formats, collapse = " or "), ".")
  }
  format
}

check_writable <- function(file) {
  check_string(file)
  if (dir.exists(file) || file.access(dirname(file), 2L) != 0L) {
    fail("usage", file, " cannot be written. Name a file in a folder that you can write to.")
  }
}

# A failure leaves any earlier file as it was.
write_whole <- function(content, file) {
  force(content)
  temporary <- tempfile(".steadyrank-", dirname(file))
  on.exit(unlink(temporary))
  tryCatch(
    {
      writeBin(content, temporary)
      file.rename(temporary, file)
    },
    warning = function(cause) fail(NULL, file, " could not be written: ", conditionMessage(cause))
  )
}
