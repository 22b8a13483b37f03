#' Rank features on many training sets
#'
#' Splits a data set's samples again and again, ranks the features on each training set, and tests
#' each list on the samples left out. Runs that are stored already are skipped, so a stopped job
#' resumes and a larger `runs` adds the rest. What is not given comes from the stored recipe.
#' Two rankers with one `seed` get the same splits.
#'
#' A built-in ranker runs in Python on this machine, even for a service. An R function needs no
#' Python for a service.
#'
#' @section Your own ranker:
#' `ranker(x, y)` gets the training samples alone. `x` is a matrix of the values as stored, with
#' features in rows; counts stay counts. `y` is their outcome: a factor whose first level is the
#' reference, a number, or a `Surv`. It gives anything that [sr_add_run()] takes, or one score for
#' each row of `x`. Each run has a random seed of its own, and yours is left alone.
#'
#' `ranker(x, y, sheet)` also gets the training samples' rows of the sample sheet, for covariates.
#' The outcome must come from `y` or `sheet`, where [sr_shuffle()] shuffles it. A ranker that takes
#' it from elsewhere is refused there.
#'
#' Before an experiment is extended or shuffled, the function is run again on a stored run's split,
#' and is refused if it gives another list. The recipe keeps its text and its packages' versions.
#'
#' @template call-resample
#' @param ranker A function, or the name of a built-in ranker: `"limma"`, `"cox"`, `"voom"`,
#'   `"edger"`, `"deseq2"`, `"t"`, `"extreme"`, `"svm-1rfe"`, `"svm-rfe"`, `"svm-erfe"`,
#'   `"trsvm-1rfe"`, `"lasso"` or `"forest"`. `"external"` only plans the splits, for [sr_splits()].
#' @param jobs The number of processes. By default one for each core with a built-in ranker, and one
#'   with a function, which [parallel::mclapply()] runs if there are more.
#' @param by,best,id,coef How to read what a function gives, as for [sr_add_run()].
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' difference <- function(x, y) rowMeans(x[, y == "AML"]) - rowMeans(x[, y == "ALL"])
#' sr_resample(con, "by-mean", "golub", difference, runs = 5, best = "abs")
#' sr_resample(con, "by-t", "golub", "t", runs = 5, jobs = 1)
#' sr_compare(con, c("by-t", "by-mean"), k = 50)
sr_resample <- function(con, experiment, dataset = NULL, ranker = NULL, runs = 100, scheme = NULL,
                        fraction = NULL, folds = NULL, group = NULL, seed = NULL, drop_samples = NULL,
                        C = NULL, jobs = NULL, scheduler = NULL, by = NULL, best = NULL, id = NULL,
                        coef = NULL, covariates = NULL, replace = FALSE, factors = NULL, class = NULL,
                        outcome = NULL, time = NULL, event = NULL, case = NULL, reference = NULL,
                        where = NULL, interaction = NULL, classifier = NULL) {
  design <- list(
    experiment = experiment, dataset = dataset, runs = runs, scheme = scheme, fraction = fraction,
    folds = folds, group = group, covariates = covariates, seed = seed, drop_samples = drop_samples,
    replace = replace, factors = factors, class = class, outcome = outcome, time = time, event = event,
    case = case, reference = reference, where = where, interaction = interaction
  )
  reading <- list(by = by, best = best, id = id, coef = coef)
  if (!is.function(ranker)) {
    refuse_given(reading, "an R function")
    options <- list(ranker = ranker, C = C, classifier = classifier, jobs = jobs, scheduler = scheduler)
    return(invisible(perform(con, "resample", c(design, options))))
  }
  refuse_given(list(C = C, scheduler = scheduler), "a built-in ranker")
  invisible(each_note_once(resample_in_r(con, design, ranker, substitute(ranker), reading, jobs, classifier)))
}

#' Repeat a resampling on shuffles of the outcome
#'
#' Shuffles the outcome, repeats the whole of [sr_resample()], and does that many times, so that
#' [sr_select()] and [sr_baseline()] can tell the real lists from chance. A built-in ranker with a
#' statistic, such as limma, is also tested on all samples. A stopped job resumes.
#'
#' @template call-shuffle
#' @param ranker The R function that [sr_resample()] was given, if it was given one.
#' @inheritParams sr_resample
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' difference <- function(x, y) rowMeans(x[, y == "AML"]) - rowMeans(x[, y == "ALL"])
#' sr_resample(con, "by-mean", "golub", difference, runs = 4, best = "abs")
#' sr_shuffle(con, "by-mean", permutations = 3, ranker = difference)
#' sr_baseline(con, "by-mean", k = 50)
sr_shuffle <- function(con, experiment, permutations = NULL, ranker = NULL, jobs = NULL,
                       scheduler = NULL, fdr = 0.1, by = NULL) {
  aim <- list(experiment = experiment, permutations = permutations, fdr = fdr, by = by)
  recipe <- recipe_of(suppressMessages(sr_recipe(con, experiment)))
  is_own <- identical(recipe[["origin"]], "r")
  if (!is_own && (is.null(ranker) || !length(recipe) || recipe[["origin"]] == "external")) {
    return(invisible(perform(con, "shuffle", c(aim, list(jobs = jobs, scheduler = scheduler)))))
  }
  if (!is_own || !is.function(ranker)) {
    fail(
      "conflict", "A baseline must repeat the recipe of ", quoted(experiment), ".\n",
      "Give as `ranker` the R function that sr_resample() was given, and only if it was given one."
    )
  }
  refuse_given(list(scheduler = scheduler), "a built-in ranker")
  invisible(each_note_once(shuffle_in_r(con, aim, ranker, recipe, jobs)))
}

#' Fetch a data set's values
#'
#' @template call-dataset_matrix
#' @return A numeric matrix with features in rows and samples in columns. Counts stay counts.
#' @seealso [sr_dataset_samples()] for the outcome.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_dataset_matrix(con, "golub")[1:3, 1:4]
sr_dataset_matrix <- function(con, dataset, as_of = NULL) {
  table <- perform(con, "dataset_matrix", list(dataset = dataset, as_of = as_of))
  values <- unlist(table[-1L], use.names = FALSE)
  matrix(values, nrow(table), dimnames = list(table[[1L]], names(table)[-1L]))
}

# `written` is the ranker as the user wrote it in the call.
resample_in_r <- function(con, design, ranker, written, reading, jobs, classifier) {
  jobs <- count_of(jobs %||% 1L, "jobs")
  experiment <- design$experiment
  method <- c(described(ranker, written), reading[c("by", "best", "coef")], list(id_column = reading$id))
  plan <- function(...) recipe_of(perform(con, "resample_plan", c(design, method = as_json(method), ...)))
  planned <- function() training_sets(sr_splits(con, experiment, design$runs))
  recipe <- plan()
  splits <- planned()
  rank <- ranking_by(con, experiment, recipe, ranker)
  if (!is.null(run <- first_changed(con, experiment, recipe, splits[are_stored(splits)], rank))) {
    if (!isTRUE(design$replace)) refuse_changed(experiment, run)
    recipe <- plan(anew = TRUE)
    splits <- planned()
    rank <- ranking_by(con, experiment, recipe, ranker)
  }
  stored <- are_stored(splits)
  store_as_made(con, experiment, splits[!stored], rank, reading_of(recipe), jobs)
  if (!any(stored) && !is_stored_list(con, experiment, recipe, lapply(splits[1L], rank))) {
    say(paste("Warning:", unsteady, "These runs cannot be repeated, extended or shuffled.", how_to_steady))
  }
  withCallingHandlers(
    sr_assess(con, experiment, classifier = classifier),
    steadyrank_note = function(note) if (all(stored)) invokeRestart("muffleMessage")
  )
  data.frame(run = names(splits), status = ifelse(stored, "skipped", "added"))
}

shuffle_in_r <- function(con, aim, ranker, recipe, jobs) {
  experiment <- aim$experiment
  jobs <- count_of(jobs %||% 1L, "jobs")
  plan <- perform(con, "shuffle_plan", aim)
  rank <- checked_ranking(con, experiment, recipe, ranker)
  tick <- progress("Shuffles", sum(!plan$stored))
  for (row in which(!plan$stored)) {
    splits <- training_sets(sr_splits(con, experiment, plan$runs[[row]], plan$permutation[[row]]))
    options <- list(experiment = experiment, recipe = recipe[["id"]], permutation = plan$permutation[[row]])
    uploads <- list(file = ranking_uploads(each_split(splits, rank, jobs)))
    perform(con, "shuffle_runs", c(options, reading_of(recipe)), uploads)
    tick(1L)
  }
  data.frame(permutation = plan$permutation, status = ifelse(plan$stored, "skipped", "added"))
}

# The function from a split to its ranking, once that is found to give the stored runs.
checked_ranking <- function(con, experiment, recipe, ranker) {
  rank <- ranking_by(con, experiment, recipe, ranker)
  first <- training_sets(sr_splits(con, experiment, 3L))
  run <- first_changed(con, experiment, recipe, first[are_stored(first)], rank)
  if (!is.null(run)) refuse_changed(experiment, run)
  refuse_outside_outcome(con, experiment, rank)
  rank
}

reading_of <- function(recipe) list(by = recipe[["by"]], best = recipe[["best"]], id = recipe[["id_column"]])
