#' Connect to a store or a service
#'
#' Every other function takes the connection first, and works alike on all of them.
#'
#' A file or a database is opened by a worker process, of which each R process starts its own when
#' it first needs one. The worker runs the Python that `STEADYRANK_PYTHON` names, or else the one
#' that installed this package. A service is reached over HTTP, with no Python. One that does not
#' answer is tried again for 120 seconds, or for `STEADYRANK_RETRY_SECONDS`.
#'
#' A connection is a plain value. It can be used in [parallel::mclapply()], sent to the nodes of a
#' cluster, and used again after an interrupt.
#'
#' @param target A SQLite file, a Postgres URL, or the `http(s)://` address of a service. A store is
#'   created by the first write to it. With no target, a temporary store, which is removed by
#'   `sr_disconnect()` or when R ends.
#' @param token A service's token. By default each call reads `STEADYRANK_TOKEN`, which keeps the
#'   token out of scripts and saved workspaces.
#' @param con A connection, from [sr_connect()].
#' @return `sr_connect()` gives a connection. `sr_disconnect()`, which is optional, stops the worker
#'   and gives nothing.
#' @export
#' @examplesIf sr_available()
#' con <- sr_connect(file.path(tempdir(), "study.db"))
#' sr_add_run(con, "trial", c("CST3", "ZYX", "CFD"), run = "first")
#' sr_experiments(con)
sr_connect <- function(target = NULL, token = NULL) {
  if (!is.null(token)) check_string(token)
  if (is.null(target) || identical(target, ":memory:")) {
    con <- temporary_connection()
    perform(con, "db_upgrade")
    say("This store is temporary. To keep one, name its file: sr_connect(\"steadyrank.db\")")
    return(con)
  }
  con <- connection(located(target))
  con$token <- token
  if (is_service(con) && grepl("[@?#]", target)) {
    fail(
      "usage", "A service's address is like http://HOST:PORT, with no user, password or query.\n",
      "The token goes in STEADYRANK_TOKEN."
    )
  }
  if (is_service(con)) perform(con, "dataset_list") else perform(con, "check_target")
  con
}

#' @rdname sr_connect
#' @export
sr_disconnect <- function(con) {
  check_connection(con)
  stop_worker()
  if (identical(con$temporary_in, Sys.getpid())) unlink(dirname(con$target), recursive = TRUE)
  invisible()
}

#' Whether local stores can be opened
#'
#' They take the Python package steadyrank. A service does not.
#'
#' @return `TRUE` or `FALSE`. [sr_connect()] says what is missing.
#' @export
#' @examples
#' sr_available()
sr_available <- function() {
  if (!isTRUE(own_worker()$is_ready)) try(start_worker(), silent = TRUE)
  isTRUE(own_worker()$is_ready)
}

#' A temporary store with the Golub example
#'
#' It holds the data set `"golub"`, with 3,051 genes in 38 leukaemia samples; the experiment
#' `"golub"`, with limma's results on 20 subsamples; and the module set `"correlated"`.
#'
#' @return A connection to a fresh copy of the store.
#' @source Golub et al. (1999), Science 286, 531-537, as Bioconductor's multtest ships the data.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_experiments(con)
sr_example <- function() {
  if (!isTRUE(file.exists(session$example %||% ""))) {
    first <- temporary_connection()
    suppressMessages(sr_demo(first))
    suppressMessages(sr_modules_correlate(first, "correlated", "golub", replace = TRUE))
    session$example <- first$target
  }
  con <- temporary_connection()
  file.copy(session$example, con$target)
  con
}

#' @export
format.sr_connection <- function(x, ...) {
  shown <- if (is.null(x$temporary_in)) shown_target(x) else "a temporary store"
  sprintf("<steadyrank connection to %s>", shown)
}

#' @export
print.sr_connection <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

# What this R process keeps between calls.
session <- new.env(parent = emptyenv())

connection <- function(target) {
  structure(list(target = target, id = basename(tempfile())), class = "sr_connection")
}

temporary_connection <- function() {
  con <- connection(file.path(new_folder("store"), "steadyrank.db"))
  con$temporary_in <- Sys.getpid()
  con
}

new_folder <- function(purpose) {
  folder <- tempfile(paste0("steadyrank-", purpose, "-"), tempdir(check = TRUE))
  dir.create(folder)
  absolute(folder)
}

# A target that means the same in any working directory.
located <- function(target) {
  check_string(target)
  target <- sub("^sqlite:///(?!:memory:)", "", target, perl = TRUE)
  if (grepl("://|^postgres(ql)?:|password=", target)) target else absolute(target)
}

absolute <- function(path) {
  path <- path.expand(path)
  if (grepl("^([/\\\\]|[A-Za-z]:)", path)) path else file.path(getwd(), path)
}

is_service <- function(con) grepl("^https?://", con$target, ignore.case = TRUE)

token_of <- function(con) trimws(con$token %||% Sys.getenv("STEADYRANK_TOKEN"))

check_connection <- function(con) {
  if (!inherits(con, "sr_connection")) {
    fail("usage", "The first argument, `con`, takes a connection from sr_connect().")
  }
}

# What comes before a URL's host, or after its path, may hold a password.
shown_target <- function(con) sub("(://[^?]*)\\?.*", "\\1", sub("://.*@", "://", con$target))

#' Load the example into a store
#'
#' Puts the Golub leukaemia example in a store, as the data set and the experiment "golub".
#' Repeating it is harmless.
#'
#' @param con A connection, from [sr_connect()].
#' @return The experiment's row of [sr_experiments()], invisibly.
#' @export
#' @examplesIf sr_available()
#' sr_demo(sr_connect(tempfile(fileext = ".db")))
sr_demo <- function(con) invisible(perform(con, "load_example"))
