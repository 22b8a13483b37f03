# Running the user's own ranker on the splits that the store draws.

seconds_between_saves <- 5

# The training rows of a table of splits, as one table for each value of `by`.
training_sets <- function(rows, by = "run") {
  rows <- rows[rows$role == "train", ]
  split(rows, factor(rows[[by]], unique(rows[[by]])))
}

are_stored <- function(splits) vapply(splits, function(split) split$stored[[1L]], NA, USE.NAMES = FALSE)

recipe_of <- function(settings) lapply(stats::setNames(settings$value, settings$setting), jsonlite::fromJSON)

# The name of the parameter that takes the sample sheet: `sheet`, or a third one that has no default.
sheet_parameter <- function(ranker) {
  later <- as.list(formals(ranker))[-(1:2)]
  later <- later[names(later) != "..."]
  required <- !nzchar(vapply(later, deparse1, ""))
  utils::head(c(intersect("sheet", names(later)), names(later)[required]), 1L)
}

# A function from a split to its ranking.
ranking_by <- function(con, experiment, recipe, ranker) {
  values <- sr_dataset_matrix(con, recipe$dataset)
  third <- sheet_parameter(ranker)
  covariates <- unlist(recipe$covariates)
  can_orient <- identical(recipe[["best"]], "abs") && is.null(recipe[["interaction"]])
  whole_sheet <- if (length(c(third, covariates))) perform(con, "ranker_sheet", list(experiment = experiment))
  function(split) {
    x <- values[, split$sample, drop = FALSE]
    y <- outcome_of(split, recipe)
    sheet <- if (!is.null(whole_sheet)) sheet_of(whole_sheet, split, y, recipe)
    call <- quote(ranker(x, y))
    if (length(third)) call[[third]] <- quote(sheet)
    what <- paste("The ranker's result for", split$run[[1L]])
    result <- keeping_seed({
      set.seed(split$seed[[1L]] %% 2147483647, "Mersenne-Twister", "Inversion", "Rejection")
      eval(call)
    })
    result <- named_scores(result, x, what)
    if (can_orient) result <- oriented(result, x, y, sheet[covariates])
    plain_ranking(result, recipe[["coef"]], what)
  }
}

outcome_of <- function(split, recipe) {
  switch(recipe$outcome,
    number = split$outcome,
    survival = {
      if (!requireNamespace("survival", quietly = TRUE)) {
        fail("setup", "An R ranker gets survival as a Surv. Install it: install.packages(\"survival\")")
      }
      survival::Surv(split$time, split$event)
    },
    factor(split$class, unlist(recipe$levels))
  )
}

# The store's sheet has the sample first, and then the outcome, which this split may have shuffled.
sheet_of <- function(whole, split, y, recipe) {
  sheet <- whole[match(split$sample, whole[[1L]]), -1L, drop = FALSE]
  names(sheet)[names(sheet) == "sample (sheet)"] <- "sample"
  row.names(sheet) <- make.unique(split$sample)
  outcome <- if (inherits(y, "Surv")) list(split$time, split$event) else list(y)
  sheet[seq_along(outcome)] <- outcome
  for (name in unlist(recipe[c("strata", "group")])) sheet[[name]] <- factor(sheet[[name]])
  for (name in recipe[["interaction"]]) sheet[[name]] <- factor(sheet[[name]], recipe$interaction_levels)
  sheet
}

# Results put signs in words, so scores that took the contrast the other way are turned round.
# The ranker may or may not adjust for the covariates, so its signs must run against both kinds of effect.
oriented <- function(scores, x, y, covariates) {
  if (!all(is.numeric(scores), is.null(dim(scores)), !inherits(y, "Surv"), nlevels(y) <= 2L)) {
    return(scores)
  }
  best <- utils::head(order(-abs(scores))[seq_len(sum(scores != 0, na.rm = TRUE))], 20L)
  values <- t(x[match(names(scores)[best], rownames(x)), , drop = FALSE])
  runs_against <- function(outcome) {
    effects <- if (length(best)) suppressWarnings(stats::cor(values, outcome, "pairwise.complete.obs"))
    isTRUE(mean(sign(scores[best] * c(effects)), na.rm = TRUE) <= -0.8)
  }
  varying <- Filter(function(column) length(unique(column)) > 1L, covariates)
  design <- if (length(varying)) stats::model.matrix(~., data.frame(varying))
  left <- if (is.null(design)) as.numeric(y) else stats::lm.fit(design, as.numeric(y))$residuals
  if (!(runs_against(as.numeric(y)) && runs_against(left))) {
    return(scores)
  }
  side <- if (is.factor(y)) paste("in", levels(y)[[2L]]) else "with a higher outcome"
  say(paste0("The ranker's signs were reversed, so that a positive one means higher ", side, "."))
  -scores
}

named_scores <- function(result, x, what) {
  if (!is.numeric(result) || !is.null(names(result)) || !is.null(dim(result))) {
    return(result)
  }
  if (length(result) != nrow(x) || setequal(result, seq_along(result))) {
    fail(
      "input", what, " is ", length(result), " numbers without names, which may be positions.\n",
      "Give feature names, as in rownames(x)[order(p)], or numbers named by rownames(x)."
    )
  }
  stats::setNames(result, rownames(x))
}

keeping_seed <- function(code) {
  state <- globalenv()$.Random.seed
  kinds <- RNGkind()
  on.exit(if (is.null(state)) {
    suppressWarnings(do.call(RNGkind, as.list(kinds)))
    rm(".Random.seed", envir = globalenv())
  } else {
    list2env(list(.Random.seed = state), globalenv())
  })
  code
}

each_split <- function(splits, rank, jobs) {
  if (jobs == 1L) {
    return(lapply(splits, rank))
  }
  attempt <- function(split) {
    said <- list()
    keep <- function(condition) {
      said[[length(said) + 1L]] <<- condition
      tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
    }
    ranking <- tryCatch(withCallingHandlers(rank(split), message = keep, warning = keep), error = identity)
    list(ranking = ranking, said = said)
  }
  lapply(parallel::mclapply(splits, attempt, mc.cores = jobs, mc.set.seed = FALSE), function(made) {
    if (is.null(made)) fail(NULL, "A process ended while it ranked. Try fewer `jobs`.")
    for (said in made$said) if (inherits(said, "warning")) warning(said) else message(said)
    if (inherits(made$ranking, "error")) stop(made$ranking)
    made$ranking
  })
}

# Runs are stored a few at a time, so that a job that is stopped loses little. The first is stored
# at once, since it shows whether the ranker's results can be read.
store_as_made <- function(con, experiment, splits, rank, reading, jobs) {
  tick <- progress("Runs", length(splits))
  waiting <- list()
  due <- Sys.time()
  rounds <- split(seq_along(splits), (seq_along(splits) - 1L) %/% jobs)
  for (round in rounds) {
    waiting <- c(waiting, each_split(splits[round], rank, jobs))
    if (Sys.time() >= due || max(round) == length(splits)) {
      samples <- lapply(splits[names(waiting)], `[[`, "sample")
      add_objects(con, c(list(experiment = experiment), reading), waiting, samples, errors = NULL)
      waiting <- list()
      due <- Sys.time() + seconds_between_saves
    }
    tick(length(round))
  }
}

# What the store or the ranker says of the first run stands for all: it is not said again of others.
each_note_once <- function(code) {
  heard <- character()
  once <- function(condition) {
    gist <- gsub("\"?run-[0-9]+\"?|[0-9,]+ runs?\\b", "", conditionMessage(condition))
    gist <- gsub("[0-9][0-9,.]*( to [0-9,]+)?", "", gist)
    if (gist %in% heard && !inherits(condition, "steadyrank_progress")) {
      tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
    }
    heard <<- union(heard, gist)
  }
  withCallingHandlers(code, message = once, warning = once)
}

# A function that counts steps. Past two seconds, it says now and then how many are done.
progress <- function(what, total) {
  done <- 0L
  due <- Sys.time() + 2
  function(steps) {
    done <<- done + steps
    if (Sys.time() >= due && done < total) {
      say(sprintf("%s: %d of %d", what, done, total), "steadyrank_progress")
      due <<- Sys.time() + 10
    }
  }
}

refuse_given <- function(arguments, owner) {
  given <- names(Filter(Negate(is.null), arguments))
  if (length(given)) fail("usage", "`", given[[1L]], "` goes only with ", owner, ".")
}

count_of <- function(x, name) {
  if (!is.numeric(x) || !isTRUE(x >= 1 & x <= 10000 & x == round(x))) {
    fail("usage", "`", name, "` takes a whole number from 1 to 10,000.")
  }
  as.integer(x)
}
