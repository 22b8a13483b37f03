# Rscript install.R SOURCE RECORD [LIBRARY]
# Installs the package in SOURCE, and writes the library's path to RECORD.

arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[[1L]]

give_up <- function(...) {
  message(...)
  quit(status = 1L)
}

lib <- if (length(arguments) > 2L) {
  arguments[[3L]]
} else if (file.access(.libPaths()[[1L]], 2L) == 0L) {
  .libPaths()[[1L]]
} else {
  path.expand(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1L]][[1L]])
}
dir.create(lib, showWarnings = FALSE, recursive = TRUE)
if (!dir.exists(lib) || file.access(lib, 2L) != 0L) {
  give_up("The library ", lib, " cannot be written. Name another with --library.")
}
.libPaths(c(lib, .libPaths()))

imports <- strsplit(read.dcf(file.path(package, "DESCRIPTION"), "Imports"), ",")[[1L]]
absent <- function() Filter(function(name) !nzchar(system.file(package = name)), trimws(imports))
if (length(absent())) {
  give_up(
    "The R package needs ", toString(absent()), ". Install that in R, and try again:\n",
    "  install.packages(", deparse(absent()), ")"
  )
}

status <- system2(
  file.path(R.home("bin"), "R"), c("CMD", "INSTALL", "-l", shQuote(c(lib, package))),
  stdout = FALSE
)
writeLines(enc2utf8(lib), arguments[[2L]], useBytes = TRUE)
quit(status = status)
