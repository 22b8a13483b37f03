#' Rank features on many training sets
#'
#' Splits a data set's samples again and again, ranks the features on each training set, and tests
#' each list on the samples left out. Runs that are stored already are skipped, so a stopped job
#' resumes and a larger `runs` adds the rest. Two rankers with one `seed` get the same splits.
#'
#' A built-in ranker runs in Python on this machine, even for a service. An R function needs no
#' Python for a service.
#'
#' @section Your own ranker:
#' `ranker(x, y)` gets the training samples alone: `x` is a matrix of the values as stored, with
#' features in rows, and `y` is a factor of their classes, with its levels in the order of their
#' character codes. It gives anything that [sr_add_run()] takes, or one score for each row of `x`.
#' Each run has a random seed of its own, and yours is left alone.
#'
#' The experiment records a digest of the function's code, and of the functions, vectors and
#' lists that it finds outside itself and outside packages. It refuses runs by another.
#' Test errors are those of a linear SVM on each run's top features.
#'
#' @template call-resample
#' @param ranker A function `ranker(x, y)`, or the name of a built-in ranker: `"t"`, `"extreme"`,
#'   `"svm-1rfe"`, `"svm-rfe"`, `"svm-erfe"`, `"trsvm-1rfe"`, `"lasso"` or `"forest"`.
#' @param jobs The number of processes. By default one for each core with a built-in ranker, and one
#'   with a function, which [parallel::mclapply()] runs if there are more.
#' @param by,best,id,coef How to read what a function gives, as for [sr_add_run()].
#' @export
#' @examples
#' con <- sr_example()
#' difference <- function(x, y) rowMeans(x[, y == "AML"]) - rowMeans(x[, y == "ALL"])
#' sr_resample(con, "by-mean", "golub", difference, runs = 5, best = "abs")
#' sr_resample(con, "by-t", "golub", "t", runs = 5, jobs = 1)
#' sr_compare(con, c("by-t", "by-mean"), k = 50)
sr_resample <- function(con, experiment, dataset, ranker, runs = 100, scheme = "subsample",
                        fraction = NULL, folds = NULL, group = NULL, seed = 0, drop_samples = NULL,
                        C = NULL, jobs = NULL, scheduler = NULL, by = NULL, best = NULL, id = NULL,
                        coef = NULL) {
  design <- list(
    experiment = experiment, dataset = dataset, scheme = scheme, fraction = fraction, folds = folds,
    group = group, seed = seed, drop_samples = drop_samples
  )
  reading <- list(by = by, best = best, id = id, coef = coef)
  if (!is.function(ranker)) {
    refuse_given(reading, "an R function")
    options <- c(design, list(ranker = ranker, runs = runs, C = C, jobs = jobs, scheduler = scheduler))
    return(invisible(perform(con, "resample", options, client = TRUE)))
  }
  refuse_given(list(C = C, scheduler = scheduler), "a built-in ranker")
  jobs <- count_of(jobs %||% 1L, "jobs")
  method <- list(
    ranker = described(ranker), by = by, best = best, id_column = id, coef = coef,
    software = list(R = as.character(getRversion()))
  )
  perform(con, "resample_plan", c(design, method = as_json(method)))
  splits <- training_sets(con, experiment, runs)
  stored <- are_stored(splits)
  if (!all(stored)) {
    rank <- ranking_by(ranker, sr_dataset_matrix(con, dataset), coef)
    store_as_made(con, experiment, splits[!stored], rank, reading[c("by", "best", "id")], jobs)
  }
  suppressMessages(sr_assess(con, experiment), "steadyrank_note")
  invisible(data.frame(run = names(splits), status = ifelse(stored, "skipped", "added")))
}

#' Repeat a resampling on shuffled labels
#'
#' Shuffles the classes, repeats the whole of [sr_resample()], and does that many times, so that
#' [sr_baseline()] can tell whether the real lists are steadier. A stopped job resumes.
#'
#' @template call-shuffle
#' @param ranker The R function that [sr_resample()] was given, if it was given one.
#' @inheritParams sr_resample
#' @export
#' @examples
#' con <- sr_example()
#' difference <- function(x, y) rowMeans(x[, y == "AML"]) - rowMeans(x[, y == "ALL"])
#' sr_resample(con, "by-mean", "golub", difference, runs = 4, best = "abs")
#' sr_shuffle(con, "by-mean", permutations = 3, ranker = difference)
#' sr_baseline(con, "by-mean", k = 50)
sr_shuffle <- function(con, experiment, permutations = 19, ranker = NULL, jobs = NULL,
                       scheduler = NULL) {
  settings <- suppressMessages(sr_recipe(con, experiment))
  recipe <- lapply(stats::setNames(settings$value, settings$setting), jsonlite::fromJSON)
  if (is.null(ranker) && !startsWith(recipe[["ranker"]] %||% "", "R function")) {
    options <- list(
      experiment = experiment, permutations = permutations, jobs = jobs, scheduler = scheduler
    )
    return(invisible(perform(con, "shuffle", options, client = TRUE)))
  }
  if (!is.function(ranker) || !identical(described(ranker), recipe[["ranker"]])) {
    fail(
      "conflict", "A baseline must repeat the recipe of ", quoted(experiment), ".\n",
      "Give as `ranker` the R function that sr_resample() was given, and only if it was given one."
    )
  }
  refuse_given(list(scheduler = scheduler), "a built-in ranker")
  invisible(shuffle_in_r(
    con, experiment, count_of(permutations, "permutations"), ranker, recipe,
    count_of(jobs %||% 1L, "jobs")
  ))
}

#' Fetch a data set's values
#'
#' @template call-dataset_matrix
#' @return A numeric matrix with features in rows and samples in columns.
#' @seealso [sr_dataset_samples()] for the classes.
#' @export
#' @examples
#' con <- sr_example()
#' sr_dataset_matrix(con, "golub")[1:3, 1:4]
sr_dataset_matrix <- function(con, dataset) {
  table <- perform(con, "dataset_matrix", list(dataset = dataset))
  values <- unlist(table[-1L], use.names = FALSE)
  matrix(values, nrow(table), dimnames = list(table[[1L]], names(table)[-1L]))
}

shuffle_in_r <- function(con, experiment, permutations, ranker, recipe, jobs) {
  runs <- sum(are_stored(training_sets(con, experiment)))
  if (runs < 2L) fail("input", "A baseline takes two runs, and ", quoted(experiment), " has ", runs, ".")
  earlier <- perform(con, "shuffles", list(experiment = experiment))
  wanted <- sort(union(seq_len(permutations), earlier$permutation))
  done <- wanted %in% earlier$permutation[earlier$runs == runs]
  rank <- ranking_by(ranker, sr_dataset_matrix(con, recipe$dataset), recipe[["coef"]])
  tick <- progress("Shuffles", sum(!done))
  for (permutation in wanted[!done]) {
    rankings <- each_split(training_sets(con, experiment, runs, permutation), rank, jobs)
    options <- list(
      experiment = experiment, recipe = recipe[["id"]], permutation = permutation,
      by = recipe[["by"]], best = recipe[["best"]], id = recipe[["id_column"]]
    )
    perform(con, "shuffle_runs", options, list(file = ranking_uploads(rankings)))
    tick(1L)
  }
  data.frame(permutation = wanted, status = ifelse(done, "skipped", "added"))
}
