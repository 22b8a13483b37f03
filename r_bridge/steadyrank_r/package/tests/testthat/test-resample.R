on_both(function(con) sr_dataset_add(con, "made-up", made_up$values, made_up$class)$samples)

welch <- function(x, y) {
  means <- sapply(levels(y), function(class) rowMeans(x[, y == class]))
  errors <- sapply(levels(y), function(class) apply(x[, y == class], 1L, var) / sum(y == class))
  (means[, 2L] - means[, 1L]) / sqrt(rowSums(errors))
}

test_that("Welch's t in R gives the runs, test errors and baseline of the built-in one", {
  found <- on_both(function(con) {
    sr_resample(con, "built-in", "made-up", "t", runs = 5, seed = 3, jobs = 1)
    sr_shuffle(con, "built-in", 2, jobs = 1)
    sr_resample(con, "own", "made-up", welch, runs = 5, seed = 3, best = "abs")
    sr_shuffle(con, "own", 2, welch)
    lapply(c("own", "built-in"), function(name) {
      list(
        sr_ranks(con, name)[1:3], sr_splits(con, name), sr_accuracy(con, name),
        sr_samples(con, name, k = 5), sr_baseline(con, name)
      )
    })
  })
  expect_equal(found[[1L]], found[[2L]])
  expect_gt(nrow(found[[1L]][[5L]]), 3L)
  expect_refused(function(con) sr_shuffle(con, "own"), "conflict", "`ranker`")
  expect_refused(function(con) sr_shuffle(con, "built-in", ranker = welch), "conflict", "`ranker`")
})

test_that("a stopped job resumes, and neither jobs nor the user's seed changes a run", {
  state <- new.env()
  random <- function(x, y) {
    state$calls <- state$calls + 1L
    if (state$calls == 3L) stop("out of time")
    sample(rownames(x))
  }
  withr::local_seed(9L, .rng_kind = "L'Ecuyer-CMRG")
  seed <- .Random.seed
  found <- on_both(function(con) {
    state$calls <- 0L
    expect_error(sr_resample(con, "resumed", "made-up", random, 4), "out of time")
    status <- sr_resample(con, "resumed", "made-up", random, 4)$status
    sr_resample(con, "forked", "made-up", random, 4, jobs = 2)
    list(status, sr_ranks(con, "resumed"), sr_ranks(con, "forked"))
  })
  expect_identical(found[[1L]][c(1L, 3L, 4L)], c("skipped", "added", "added"))
  expect_identical(found[[2L]], found[[3L]])
  expect_length(unique(split(found[[2L]]$feature, found[[2L]]$run)), 4L)
  expect_identical(.Random.seed, seed)
})

test_that("another function, or another value that it uses, is another recipe", {
  top <- function(...) function(x, y) head(names(sort(-abs(welch(x, y)))), ...)
  resample <- function(con, ranker) sr_resample(con, "recipe", "made-up", ranker, 2)
  on_both(function(con) resample(con, top(5)))
  expect_identical(on_both(function(con) resample(con, top(5)))$status, c("skipped", "skipped"))
  expect_refused(function(con) resample(con, top(6)), "conflict", "another recipe")
  welch <- function(x, y) rowMeans(x)
  expect_refused(function(con) resample(con, top(5)), "conflict", "another recipe")
})

test_that("a change in a large value that a function uses is another recipe", {
  weights <- list(seq_len(5000L) / 7)
  weighted <- function(x, y) rowMeans(x) * weights[[1L]][seq_len(nrow(x))]
  resample <- function(con) sr_resample(con, "weighted", "made-up", weighted, 2, best = "high")
  on_both(resample)
  expect_identical(on_both(resample)$status, c("skipped", "skipped"))
  weights[[1L]][4000L] <- 0
  expect_refused(resample, "conflict", "another recipe")
})

test_that("positions are not taken for scores, nor options dropped", {
  resample <- function(ranker, ...) function(con) sr_resample(con, "slip", "made-up", ranker, 2, ...)
  expect_refused(resample(function(x, y) order(welch(x, y)), best = "low"), "input", "positions")
  expect_refused(resample(welch, C = 1), "usage", "built-in")
  expect_refused(resample("t", best = "low"), "usage", "R function")
})

test_that("gene sets are ranked by enrichment", {
  genes <- rownames(made_up$values)
  best <- on_both(function(con) {
    sr_resample(con, "genes", "made-up", welch, 2, best = "abs")
    sr_modules_add(con, "sets", list(up = genes[c(1, 3, 5, 7, 9)], a = genes[11:30], b = genes[31:60]))
    sr_enrich(con, "genes", "sets", "enriched", min_size = 5, jobs = 1)
    sr_consensus(con, "enriched", k = 1)
  })
  expect_identical(best$feature, "up")
})
