# What a recipe records of an R ranker, and finding out by running it whether it may go on.

unsteady <- "The ranker gives two lists for the same samples and seed."
how_to_steady <- paste(
  "Draw all its random numbers from R's generator, in its own process.",
  "If that cannot be done, run it yourself, with ranker = \"external\"."
)

# The first of some stored runs for which the ranker now gives another list, or NULL. Two procedures
# may well share a short list, so then up to three runs are tried.
first_changed <- function(con, experiment, recipe, splits, rank) {
  for (run in utils::head(names(splits), 3L)) {
    again <- lapply(splits[run], rank)
    found <- compared(con, experiment, recipe, again)
    if (!found$same) {
      if (!same_result(again[[1L]], rank(splits[[run]]))) {
        fail("conflict", unsteady, " So it cannot extend or shuffle an experiment.\n", how_to_steady)
      }
      return(run)
    }
    if (found$depth >= 100L) break
  }
  NULL
}

compared <- function(con, experiment, recipe, rankings) {
  options <- c(list(experiment = experiment), reading_of(recipe))
  suppressMessages(perform(con, "check_runs", options, list(file = ranking_uploads(rankings))))
}

is_stored_list <- function(con, experiment, recipe, rankings) compared(con, experiment, recipe, rankings)$same

# Signs aside, since those of plain scores are turned to suit the outcome.
same_result <- function(one, other) {
  sizes <- function(x) rapply(list(x), abs, "numeric", how = "replace")
  isTRUE(all.equal(sizes(one), sizes(other), tolerance = 1e-9))
}

refuse_changed <- function(experiment, run) {
  fail(
    "conflict", "The runs of ", quoted(experiment), " were made by another recipe: the ranker now gives ",
    "another list for ", run, " than the stored one. Its code, a value that it reads or a package has ",
    "changed.\nUse a new experiment, or make all the runs again: sr_resample() with replace = TRUE."
  )
}

refuse_outside_outcome <- function(con, experiment, rank) {
  probes <- training_sets(perform(con, "probes", list(experiment = experiment)), "permutation")
  real <- rank(probes[[1L]])
  values <- unlist(real, use.names = FALSE)
  ranks_nothing <- !length(values) || (is.numeric(values) && all(values == 0, na.rm = TRUE))
  if (length(probes) == 1L || ranks_nothing) {
    return(invisible())
  }
  for (probe in probes[-1L]) {
    if (!same_result(real, suppressMessages(rank(probe)))) {
      return(invisible())
    }
  }
  fail(
    "input", "The ranker gives the same list for ", probes[[1L]]$run[[1L]], " when the outcome is shuffled. ",
    "It does not use the outcome that it is handed, so real features would pass for noise. ",
    "Nothing was stored.\nTake the outcome from its second argument, and covariates from a third, the ",
    "sample sheet: function(x, y, sheet) eBayes(lmFit(x, model.matrix(~ y + sex, sheet)))."
  )
}

# For the recipe's readers. None of it decides whether two rankers are the same.
described <- function(ranker, written) {
  own <- own_functions(list(ranker))
  homes <- unlist(lapply(own, function(f) lapply(names_in(f), home_of, environment(f))))
  packages <- c(homes, home_of_function(ranker), unlist(lapply(own, function(f) before_colons(body(f)))))
  packages <- sort(setdiff(packages, c("base", "stats", "utils", "methods")), method = "radix")
  packages <- packages[nzchar(vapply(packages, function(name) system.file(package = name), ""))]
  texts <- vapply(own, deparse1, "", collapse = "\n", width.cutoff = 80L, control = "useSource")
  texts[-1L] <- paste(names(own)[-1L], "<-", texts[-1L])
  list(
    ranker = if (is.name(written)) as.character(written) else "",
    origin = "r",
    takes_sheet = length(sheet_parameter(ranker)) > 0L,
    source = substr(paste(texts, collapse = "\n\n"), 1L, 20000L),
    software = c(
      list(R = as.character(getRversion())),
      lapply(stats::setNames(nm = packages), function(name) as.character(utils::packageVersion(name)))
    )
  )
}

# These functions, and by name all that they reach which no package holds.
own_functions <- function(found) {
  at <- 0L
  while ((at <- at + 1L) <= length(found)) {
    if (!is.null(home_of_function(found[[at]]))) next
    for (name in setdiff(names_in(found[[at]]), names(found))) {
      f <- function_named(name, environment(found[[at]]))
      if (!is.null(f) && is.null(home_of_function(f))) found[[name]] <- f
    }
  }
  found
}

names_in <- function(f) setdiff(all.names(body(f), unique = TRUE), c(names(formals(f)), "..."))

function_named <- function(name, where) {
  tryCatch(get0(name, where, mode = "function"), error = function(unevaluable) NULL)
}

home_of <- function(name, where) if (!is.null(f <- function_named(name, where))) home_of_function(f)

home_of_function <- function(f) {
  if (is.primitive(f)) "base" else if (isNamespace(environment(f))) environmentName(environment(f))
}

before_colons <- function(code) {
  names <- all.names(code)
  names[which(names %in% c("::", ":::")) + 1L]
}
