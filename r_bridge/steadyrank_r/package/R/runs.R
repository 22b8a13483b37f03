#' Store rankings that are R objects
#'
#' `sr_add_run()` stores one run, and `sr_add_runs()` stores several, all or none. Both create the
#' experiment if it is new. A run that is stored already is skipped, so a job can be repeated.
#'
#' A table is ranked by its p-values, statistic or coefficients, whatever the order of its rows, and
#' a message says by which. Where that cannot be told, give `by` and `best`.
#'
#' @inheritParams sr_add
#' @param ranking One of:
#'   * limma's `topTable(number = Inf)`, or the fit from `eBayes()` or `treat()`;
#'   * DESeq2's `results()`;
#'   * edgeR's `topTags(n = Inf)`, or the test itself;
#'   * glmnet's `coef()` at one penalty, where a feature at zero is unranked;
#'   * feature names, best first;
#'   * a named vector of scores, with `best`;
#'   * any other table with feature names and scores.
#' @param rankings A list of what `ranking` takes, named by run; a matrix of ranks with a column for
#'   each run; or a long table with a column `run`. A list without names gives run-001, run-002
#'   and so on.
#' @param run The run's name.
#' @param coef For a limma fit with several coefficients, the one to test, or several for their
#'   F-test.
#' @param samples The training samples: one run's names, a list of them with an element for each
#'   run, or a table or file with the columns `run` and `sample`.
#' @param errors The test errors: one run's as a vector named by k, a list of those, or a table or
#'   file with the columns `run`, `k` and `error`.
#' @inheritDotParams sr_add layout duplicates where split max_bytes
#' @inherit sr_add return
#' @seealso [sr_add()] for files.
#' @export
#' @examplesIf sr_available()
#' con <- sr_connect()
#' sr_add_run(con, "trial", c("CST3", "ZYX", "CFD"), run = "by-name")
#' sr_add_run(con, "trial", c(ZYX = 4.1, CFD = 0.3, CST3 = -5.2), run = "by-score", best = "abs")
#' sr_add_runs(con, "trial", list(a = c("ZYX", "CST3", "CFD"), b = c("CST3", "CFD", "ZYX")))
#' sr_runs(con, "trial")
sr_add_run <- function(con, experiment, ranking, run, by = NULL, best = NULL, id = NULL,
                       coef = NULL, samples = NULL, errors = NULL, meta = NULL, replace = FALSE,
                       ...) {
  if (missing(run) || length(run) != 1L) {
    fail("usage", "Give the run one name, as in `run = \"run-01\"`. For several, use sr_add_runs().")
  }
  if (is_plain_list(ranking)) {
    fail("usage", "`ranking` is a list. For several runs, use sr_add_runs(); for one, unlist() it.")
  }
  options <- list(
    experiment = experiment, run = run, by = by, best = best, id = id, meta = pairs_of(meta),
    replace = replace, ...
  )
  add_objects(con, options, plain_ranking(ranking, coef), samples, errors)
}

#' @rdname sr_add_run
#' @export
sr_add_runs <- function(con, experiment, rankings, by = NULL, best = NULL, id = NULL, coef = NULL,
                        samples = NULL, errors = NULL, meta = NULL, replace = FALSE, ...) {
  options <- list(
    experiment = experiment, by = by, best = best, id = id, meta = pairs_of(meta),
    replace = replace, ...
  )
  if (is.atomic(rankings) && !is.matrix(rankings)) {
    fail("usage", "`rankings` takes a list or a table. For one run, use sr_add_run(); for files, sr_add().")
  }
  if (is_plain_list(rankings)) {
    names(rankings) <- names(rankings) %||% sprintf("run-%03d", seq_along(rankings))
    if (anyDuplicated(names(rankings)) || anyNA(names(rankings)) || !all(nzchar(names(rankings)))) {
      fail("input", "The names of `rankings` are missing or repeated. Give each run a name of its own.")
    }
    samples <- named_as(samples, rankings)
    errors <- named_as(errors, rankings)
  }
  add_objects(con, options, plain_ranking(rankings, coef), samples, errors)
}

add_objects <- function(con, options, rankings, samples, errors) {
  uploads <- list(
    file = ranking_uploads(rankings), samples = uploads_of(samples), errors = uploads_of(errors)
  )
  invisible(perform(con, "add", options, uploads))
}

# The store reads one upload at a time, so a long list goes in many: as many as a service takes.
ranking_uploads <- function(rankings) {
  if (!is_plain_list(rankings) || length(rankings) < 2L) {
    return(object_upload(rankings))
  }
  parts <- split(rankings, ceiling(seq_along(rankings) / ceiling(length(rankings) / 400)))
  lapply(unname(parts), upload, name = "R object")
}

# A list without names goes with the runs in their order.
named_as <- function(x, runs, name = deparse(substitute(x))) {
  if (!is_plain_list(x) || !is.null(names(x))) {
    return(x)
  }
  if (length(x) != length(runs)) {
    fail("input", "There are ", length(runs), " runs, but `", name, "` has ", length(x), " elements.")
  }
  stats::setNames(x, names(runs))
}

pairs_of <- function(meta) {
  if (length(meta) && (is.null(names(meta)) || any(lengths(meta) != 1L))) {
    fail("usage", "`meta` takes named single values, as in list(batch = \"A\", seed = 7).")
  }
  if (length(meta)) as.list(meta)
}
