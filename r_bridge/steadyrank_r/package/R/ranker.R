# Running the user's own ranker on the splits that the store draws.

seconds_between_saves <- 5

# For each run, the rows of `sr_splits()` that it trains on.
training_sets <- function(con, experiment, runs = NULL, permutation = NULL) {
  rows <- sr_splits(con, experiment, runs, permutation)
  rows$class <- factor(rows$class, sort(unique(rows$class), method = "radix"))
  rows <- rows[rows$role == "train", ]
  split(rows, factor(rows$run, unique(rows$run)))
}

are_stored <- function(splits) vapply(splits, function(split) split$stored[[1L]], NA, USE.NAMES = FALSE)

# A function from a split to its ranking.
ranking_by <- function(ranker, values, coef) {
  force(ranker)
  force(values)
  function(split) {
    x <- values[, split$sample, drop = FALSE]
    what <- paste("The ranker's result for", split$run[[1L]])
    result <- keeping_seed({
      set.seed(split$seed[[1L]] %% 2147483647, "Mersenne-Twister", "Inversion", "Rejection")
      ranker(x, split$class)
    })
    plain_ranking(named_scores(result, x, what), coef, what)
  }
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
  attempt <- function(split) tryCatch(rank(split), error = identity)
  rankings <- parallel::mclapply(splits, attempt, mc.cores = jobs, mc.set.seed = FALSE)
  for (ranking in rankings) {
    if (is.null(ranking)) fail(NULL, "A process ended while it ranked. Try fewer `jobs`.")
    if (inherits(ranking, "error")) stop(ranking)
  }
  rankings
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
      withCallingHandlers(
        add_objects(con, c(list(experiment = experiment), reading), waiting, samples, errors = NULL),
        steadyrank_note = function(note) {
          # How the first run was read stands for all. One that was read otherwise gets a warning.
          is_routine <- grepl("^(run-[0-9]+|[0-9,]+ runs): ranked by ", conditionMessage(note))
          if (is_routine && round[[1L]] > 1L) invokeRestart("muffleMessage")
        }
      )
      waiting <- list()
      due <- Sys.time() + seconds_between_saves
    }
    tick(length(round))
  }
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

# Text that tells rankers apart, and is the same in every session.
described <- function(ranker) {
  before <- options(scipen = 0L)
  on.exit(options(before))
  paste0("R function #", digest_of(charToRaw(paste(enc2utf8(definition(ranker)), collapse = "\n"))))
}

definition <- function(x, within = list()) {
  if (!is.function(x)) {
    return(setting(x))
  }
  if (is.primitive(x) || isNamespace(environment(x)) || any(vapply(within, identical, NA, x))) {
    return(deparse(x))
  }
  names <- sort(suppressWarnings(codetools::findGlobals(x)), method = "radix")
  if ("..." %in% setdiff(all.names(body(x)), names(formals(x)))) names <- c(names, "...")
  values <- lapply(names, own_value, environment(x))
  c(deparse(x), unlist(lapply(values, definition, c(within, x))))
}

setting <- function(x) {
  if (is.list(x)) {
    return(c(names(x), unlist(lapply(unclass(x), setting), use.names = FALSE)))
  }
  if (is.atomic(x) && length(x) > 1000L) {
    # The first 14 bytes give R's version.
    return(digest_of(serialize(x, NULL, version = 2L)[-(1:14)]))
  }
  if (is.atomic(x) || is.language(x)) deparse(x, control = c("showAttributes", "digits17"))
}

digest_of <- function(bytes) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(bytes, file)
  substr(unname(tools::md5sum(file)), 1L, 12L)
}

# What the user's code, and no package, has given that name. An environment if there is nothing.
own_value <- function(name, where) {
  while (!isNamespace(where) && !identical(where, parent.env(globalenv())) &&
    !identical(where, emptyenv())) {
    if (exists(name, where, inherits = FALSE)) {
      wanted <- if (name == "...") quote(list(...)) else as.name(name)
      return(tryCatch(eval(wanted, where), error = function(missing) emptyenv()))
    }
    where <- parent.env(where)
  }
  emptyenv()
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
