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

test_that("a change that alters the list is refused, and one that does not is let in", {
  captured <- list(length = 5)
  ranker <- function(x, y) head(names(sort(-abs(welch(x, y)))), captured$length)
  resample <- function(runs, ...) function(con) sr_resample(con, "edited", "made-up", ranker, runs, ...)
  on_both(resample(2))
  captured$remark <- "unused"
  expect_identical(on_both(resample(3))$status, c("skipped", "skipped", "added"))
  captured$length <- 6
  expect_refused(resample(4), "conflict", "another list for run-001")
  expect_refused(function(con) sr_shuffle(con, "edited", 1, ranker), "conflict", "another list")
  expect_identical(on_both(resample(2, replace = TRUE))$status, c("added", "added"))
  expect_identical(on_both(function(con) sr_runs(con, "edited")$depth), c(6L, 6L))
  recipe <- on_both(function(con) recipe_of(sr_recipe(con, "edited")))
  expect_identical(recipe$ranker, "ranker")
  expect_match(recipe$source, "captured$length", fixed = TRUE)
  expect_match(recipe$source, "welch <- function", fixed = TRUE)
})

test_that("a ranker that differs from itself cannot be shuffled", {
  state <- new.env()
  unsteady <- function(x, y) rownames(x)[(state$calls <- state$calls + 1L) + 1:5]
  for (con in stores) {
    state$calls <- 0L
    said <- testthat::capture_messages(sr_resample(con, "unsteady", "made-up", unsteady, 2))
    expect_match(said, "Warning: The ranker gives two lists", all = FALSE)
    expect_error(sr_shuffle(con, "unsteady", 1, unsteady), "two lists", class = "steadyrank_conflict_error")
  }
})

sheet <- data.frame(
  sample = colnames(made_up$values), class = factor(made_up$class, c("treated", "control")),
  sex = c("F", "M"), age = c(31, 45, 52, 28, 60, 39, 47, 33, 58, 41, 36, 50), died = c(1, 1, 0),
  row.names = colnames(made_up$values)
)

test_that("a ranker that takes the outcome from outside is refused, and one with a sheet is limma", {
  skip_if_not_installed("limma")
  outside <- function(x, y) limma::eBayes(limma::lmFit(x, model.matrix(~ class + sex, sheet[colnames(x), ])))
  inside <- function(x, y, about) limma::eBayes(limma::lmFit(x, model.matrix(~ class + sex + age, about)))
  found <- on_both(function(con) {
    sr_dataset_add(con, "sheeted", made_up$values, "class", samples = sheet)
    sr_resample(con, "outside", "sheeted", outside, 2, coef = 2)
    sr_resample(con, "inside", "sheeted", inside, 3, coef = 2, covariates = c("sex", "age"))
    sr_shuffle(con, "inside", 2, inside)
    sr_resample(con, "limma", "sheeted", "limma", 3, covariates = c("sex", "age"))
    sr_shuffle(con, "limma", 2)
    lapply(c("inside", "limma"), function(name) {
      list(sr_ranks(con, name)[c("run", "feature", "direction")], sr_baseline(con, name))
    })
  })
  expect_equal(found[[1L]], found[[2L]])
  expect_refused(function(con) sr_shuffle(con, "outside", 2, outside), "input", "outcome is shuffled")
  software <- on_both(function(con) recipe_of(sr_recipe(con, "inside"))$software)
  expect_identical(software$limma, as.character(packageVersion("limma")))
})

test_that("a function gets a number or a Surv", {
  skip_if_not_installed("survival")
  seen <- new.env()
  ranker <- function(x, y) {
    seen[[class(y)]] <- identical(unname(as.matrix(y)[, 1L]), sheet[colnames(x), "age"])
    rownames(x)
  }
  on_both(function(con) {
    sr_dataset_add(con, "aged", made_up$values, samples = sheet, outcome = "age")
    sr_dataset_add(con, "followed", made_up$values, samples = sheet, time = "age", event = "died")
    for (name in c("aged", "followed")) sr_resample(con, name, name, ranker, 1)
  })
  expect_identical(mget(c("numeric", "Surv"), seen), list(numeric = TRUE, Surv = TRUE))
})

test_that("a note is said once, and signs follow the reference", {
  chatty <- function(x, y) {
    message("fitting")
    -welch(x, y)
  }
  for (jobs in 1:2) {
    name <- new_name()
    said <- testthat::capture_messages(
      sr_resample(stores$local, name, "made-up", chatty, 6, best = "abs", jobs = jobs)
    )
    for (words in c("fitting", "ranked by", "reversed")) expect_length(grep(words, said), 1L)
    expect_no_match(said, "[Ff]ile")
  }
  ranks <- sr_ranks(stores$local, name)
  expect_identical(unique(ranks$direction[ranks$feature == "g01"]), 1L)
})

test_that("a study is one call, with a built-in ranker or a function", {
  report <- withr::local_tempfile(fileext = ".html")
  found <- on_both(function(con) {
    study <- function(name, ...) {
      sr_study(con, name, made_up$values, made_up$class, runs = 8, permutations = 9, ...)
    }
    list(
      study("whole", ranker = "t", by = "rank", output = report),
      study("whole-in-r", ranker = welch, best = "abs")
    )
  })
  shared <- setdiff(names(found[[1L]]), "p_value")
  expect_equal(found[[1L]][shared], found[[2L]][shared])
  p_of_welch <- function(feature) stats::t.test(made_up$values[feature, ] ~ made_up$class)$p.value
  expect_equal(found[[1L]]$p_value, vapply(found[[1L]]$feature, p_of_welch, 0, USE.NAMES = FALSE))
  expect_identical(unique(found[[1L]]$feature %in% rownames(made_up$values)[1:10]), TRUE)
  expect_true(file.exists(report))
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

test_that("Bioconductor's rankers run from R, and deseq2 gives the list of DESeq2 itself", {
  skip_if_not_installed("edgeR")
  skip_if_not_installed("DESeq2")
  set.seed(1)
  sheet <- data.frame(tissue = factor(rep(c("a", "b"), 5L)), row.names = paste0("s", 1:10))
  means <- outer(rep(c(4, 0), c(5L, 95L)), sheet$tissue == "b") * 200 + 200 * exp(rnorm(100L))
  counts <- matrix(rnbinom(1000L, mu = means, size = 10), 100L)
  dimnames(counts) <- list(paste0("g", 1:100), rownames(sheet))
  con <- sr_connect(tempfile(fileext = ".db"))
  suppressMessages({
    sr_dataset_add(con, "counts", counts, sheet$tissue)
    for (ranker in c("voom", "edger", "deseq2")) {
      sr_resample(con, ranker, "counts", ranker, runs = 1, jobs = 1)
      expect_equal(nrow(sr_ranks(con, ranker)), 100L)
    }
    splits <- sr_splits(con, "deseq2")
    kept <- splits$sample[splits$role == "train"]
    data <- DESeq2::DESeqDataSetFromMatrix(counts[, kept], sheet[kept, , drop = FALSE], ~tissue)
    theirs <- DESeq2::results(DESeq2::DESeq(data))
  })
  expect_equal(sr_ranks(con, "deseq2")$feature[1:20], rownames(theirs)[order(theirs$pvalue)[1:20]])
})
