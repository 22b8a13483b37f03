#' From a matrix to the features to report
#'
#' Stores a data set, resamples it, repeats that on shuffles of the outcome, and selects features with
#' a false discovery rate. It is [sr_dataset_add()], [sr_resample()], [sr_shuffle()], [sr_signature()],
#' [sr_select()] and [sr_report()] in one. A stopped study resumes when the call is repeated.
#'
#' @inheritParams sr_dataset_add
#' @inheritParams sr_resample
#' @param name The name of the study's data set and of its experiment.
#' @param x As for [sr_dataset_add()]. By default the stored data set.
#' @param dataset A stored data set, to ask another question of in the place of `x`. The outcome is then
#'   named as a column of its sheet.
#' @param each A column, such as the cell type. Each of its levels gets an experiment, called `name-level`,
#'   and all are in one table and one report. It takes a built-in ranker.
#' @param ... Further arguments of [sr_dataset_add()], such as `reference`, `outcome`, `time`, `event`,
#'   `combine` and `labels`.
#' @param output An HTML file to write the report to.
#' @param ranker A function or a built-in ranker, as for [sr_resample()]. By default `"limma"`, or
#'   `"cox"` for survival.
#' @param scheme How to draw training samples. By default `"pairs"`, or `"subsample"` where halves are
#'   too small to train on.
#' @param permutations The shuffles of the runs to have in all. By default as for [sr_shuffle()].
#' @param covariates Columns of the sample sheet to adjust for. By default those of the stored recipe or,
#'   for a `DESeqDataSet`, the main effects of its design.
#' @param fdr The false discovery rate.
#' @param by What to set against the shuffles, as for [sr_select()].
#' @param reading How to read what a function gives: a list of `by`, `id` or `coef`, as for
#'   [sr_add_run()].
#' @param best Which of a function's scores come first: `"high"`, `"low"` or `"abs"`.
#' @param replace Replace a data set of other content, and runs that are out of date or of another
#'   recipe.
#' @inherit sr_select return
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' classes <- sr_dataset_samples(con, "golub")$class
#' head(sr_study(con, "trial", sr_dataset_matrix(con, "golub"), class = classes, runs = 10))
sr_study <- function(con, name, x = NULL, class = NULL, samples = NULL, ..., output = NULL,
                     ranker = NULL, covariates = NULL, group = NULL, runs = 50, permutations = NULL,
                     fdr = 0.1, by = NULL, scheme = NULL, fraction = NULL, folds = NULL, seed = NULL,
                     drop_samples = NULL, C = NULL, best = NULL, reading = list(), jobs = NULL,
                     scheduler = NULL, replace = FALSE, factors = NULL, where = NULL, case = NULL,
                     interaction = NULL, dataset = NULL, each = NULL, classifier = NULL) {
  if (!is.null(output)) format_of(output, c("html", "htm", "xlsx"))
  if (!is.numeric(fdr) || !isTRUE(fdr > 0 & fdr < 1)) fail("usage", "`fdr` takes a number between 0 and 1.")
  reading <- c(reading, list(best = best))
  if (is.function(ranker)) {
    refuse_given(list(C = C, scheduler = scheduler, each = each), "a built-in ranker")
  } else {
    refuse_given(reading, "an R function")
  }
  if (!is.null(x)) {
    refuse_given(list(dataset = dataset), "a study with no `x`")
    sr_dataset_add(con, dataset <- name, x, class, samples, replace = replace, factors = factors, ...)
  }
  asked <- outcome_asked(list(class = class, samples = samples, ...), case, has_matrix = !is.null(x))
  design <- c(asked, list(
    runs = runs, scheme = scheme, fraction = fraction, folds = folds, group = group,
    covariates = covariates, seed = seed, drop_samples = drop_samples, replace = replace,
    factors = factors, permutations = permutations, fdr = fdr, by = by, where = where, case = case,
    interaction = interaction, dataset = dataset
  ))
  if (is.function(ranker)) {
    design$experiment <- name
    design$dataset <- design$dataset %||% stored_dataset(con, name)
    reading <- lapply(stats::setNames(nm = c("by", "best", "id", "coef")), function(part) reading[[part]])
    each_note_once({
      resample_in_r(con, design, ranker, substitute(ranker), reading, jobs, classifier)
      sr_shuffle(con, name, permutations, ranker, jobs, fdr = fdr, by = by)
      if (perform(con, "signature_wanted", list(experiment = name))$wanted) {
        sr_signature(con, name, ranker = ranker, jobs = jobs)
      }
    })
  } else {
    options <- list(
      name = name, ranker = ranker, C = C, classifier = classifier, jobs = jobs, scheduler = scheduler,
      each = each
    )
    if (length(each)) {
      return(perform(con, "study", c(options, design, output = unlist(lapply(output, absolute)))))
    }
    selected <- perform(con, "study", c(options, design))
  }
  if (!is.null(output)) {
    suppressMessages(sr_report(con, name, output, fdr = fdr, by = by), "steadyrank_note")
    say(paste0("The report is in ", output, "."))
  }
  if (is.function(ranker)) sr_select(con, name, fdr = fdr, by = by) else selected
}

# An outcome that is named beside a matrix becomes the data set's own, which "" asks for.
outcome_asked <- function(given, case, has_matrix) {
  is_outcome <- names(given) %in% c("class", "outcome", "time", "event")
  if (!has_matrix) {
    is_asked <- is_outcome | names(given) == "reference"
    refuse_given(given[!is_asked], "`x`")
    return(given[is_asked])
  }
  reference <- given[["reference"]]
  list(
    class = if (any(lengths(given[is_outcome]) > 0L)) "",
    reference = if (length(case) || is.null(reference)) reference else ""
  )
}

# The data set of an experiment's recipe or, if there is none yet, that of the same name.
stored_dataset <- function(con, name) {
  recipe <- tryCatch(
    recipe_of(suppressMessages(sr_recipe(con, name))),
    steadyrank_not_found_error = function(error) NULL
  )
  recipe[["dataset"]] %||% name
}
