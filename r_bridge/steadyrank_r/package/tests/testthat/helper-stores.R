# Every test runs on a local store and, if STEADYRANK_TEST_SERVICE names an empty service whose
# token is in STEADYRANK_TOKEN, on that too.
stores <- list(local = suppressMessages(sr_connect()))
if (nzchar(Sys.getenv("STEADYRANK_TEST_SERVICE"))) {
  stores$service <- sr_connect(Sys.getenv("STEADYRANK_TEST_SERVICE"))
}

# The value of `work(con)`, which must be identical on every store, as must its notes.
on_both <- function(work) {
  outcomes <- lapply(stores, function(con) {
    notes <- character()
    value <- withCallingHandlers(
      work(con),
      steadyrank_note = function(note) notes <<- c(notes, conditionMessage(note)),
      message = function(message) invokeRestart("muffleMessage")
    )
    list(value = value, notes = notes)
  })
  for (other in outcomes[-1L]) testthat::expect_identical(other, outcomes$local)
  outcomes$local$value
}

expect_refused <- function(work, kind, pattern) {
  error <- on_both(function(con) tryCatch(work(con), steadyrank_error = identity))
  testthat::expect_s3_class(error, sprintf("steadyrank_%s_error", kind))
  testthat::expect_match(conditionMessage(error), pattern)
}

new_name <- local({
  made <- 0L
  function() paste0("test-", made <<- made + 1L)
})

# The rows of `sr_ranks()` that storing a ranking gives.
stored <- function(ranking, ...) {
  experiment <- new_name()
  on_both(function(con) {
    sr_add_run(con, experiment, ranking, run = "one", ...)
    sr_ranks(con, experiment)
  })
}

# 60 genes in two classes of six samples. The first ten genes differ.
made_up <- withr::with_seed(1L, {
  class <- factor(rep(c("control", "treated"), each = 6L))
  values <- matrix(rnorm(720L), 60L, dimnames = list(sprintf("g%02d", 1:60), sprintf("s%02d", 12:1)))
  values[1:10, 7:12] <- values[1:10, 7:12] + c(2.5, -2.5)
  counts <- array(rpois(720L, 100 * 2^(values / 2)), dim(values), dimnames(values))
  list(values = values, counts = counts, class = class, design = model.matrix(~class))
})
