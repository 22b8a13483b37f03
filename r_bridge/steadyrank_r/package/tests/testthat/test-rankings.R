test_that("limma's fits and tables are ranked by their p-values", {
  skip_if_not_installed("limma")
  fit <- limma::eBayes(limma::lmFit(made_up$values, made_up$design))
  table <- limma::topTable(fit, coef = 2L, number = Inf, sort.by = "P")
  ranks <- stored(table[order(table$AveExpr), ])
  expect_identical(ranks$feature, rownames(table))
  expect_identical(ranks$score, table$P.Value)
  expect_identical(ranks$direction, as.integer(sign(table$logFC)))
  expect_identical(stored(fit), ranks)
  treated <- limma::treat(fit, lfc = 0.5)
  expect_identical(stored(treated)$feature, rownames(limma::topTreat(treated, 2L, number = Inf)))
})

test_that("a limma fit with several coefficients needs one named", {
  skip_if_not_installed("limma")
  design <- cbind(made_up$design, batch = 0:1)
  untested <- limma::lmFit(made_up$values, design)
  fit <- limma::eBayes(untested)
  expect_refused(function(con) sr_add_run(con, "x", fit, "one"), "input", "coef =")
  expect_refused(function(con) sr_add_run(con, "x", fit, "one", coef = "age"), "usage", "batch")
  expect_refused(function(con) sr_add_run(con, "x", untested, "one"), "input", "eBayes")
  expect_identical(stored(fit, coef = "batch")$feature, names(sort(fit$p.value[, "batch"])))
  expect_identical(stored(fit, coef = 2:3)$feature, rownames(limma::topTable(fit, 2:3, Inf)))
})

test_that("DESeq2's results are ranked, with untested genes unranked", {
  skip_if_not_installed("DESeq2")
  counts <- made_up$counts
  counts["g60", ] <- 0L
  data <- DESeq2::DESeqDataSetFromMatrix(counts, data.frame(class = made_up$class), ~class)
  data <- DESeq2::DESeq(data, fitType = "mean", quiet = TRUE)
  results <- DESeq2::results(data)
  ranks <- stored(results)
  expect_identical(ranks$feature, rownames(results)[order(results$pvalue)])
  expect_identical(ranks$rank, c(1:59, NA))
  expect_refused(function(con) sr_add_run(con, "x", data, "one"), "input", "results\\(dds\\)")
})

test_that("edgeR's tests and top tags are ranked alike", {
  skip_if_not_installed("edgeR")
  counts <- edgeR::DGEList(made_up$counts, group = made_up$class)
  counts <- edgeR::estimateDisp(counts, made_up$design)
  for (test in list(edgeR::exactTest(counts), edgeR::glmLRT(edgeR::glmFit(counts, made_up$design)))) {
    top <- edgeR::topTags(test, n = Inf)
    expect_identical(stored(top)$feature, rownames(top))
    expect_identical(stored(test)$feature, rownames(top))
  }
})

test_that("glmnet's coefficients rank the chosen features, with or without an intercept", {
  skip_if_not_installed("glmnet")
  x <- t(made_up$values)
  fits <- list(
    glmnet::glmnet(x, as.numeric(made_up$class)),
    glmnet::glmnet(x, cbind(time = 1:12, status = 1), family = "cox")
  )
  for (fit in fits) {
    coefficients <- coef(fit, s = 0.1)
    weights <- coefficients[rownames(made_up$values), 1L]
    ranks <- stored(coefficients)
    expect_identical(ranks$feature[!is.na(ranks$rank)], names(sort(-abs(weights[weights != 0]))))
    expect_identical(nrow(ranks), 60L)
  }
  expect_refused(function(con) sr_add_run(con, "x", fit, "one"), "input", "coef\\(fit")
})

test_that("vectors are names or scores, and R's NA is never a number", {
  expect_identical(stored(factor(c("z", "a", "m")))$feature, c("z", "a", "m"))
  expect_identical(stored("DESCRIPTION")$feature, "DESCRIPTION")
  expect_identical(stored(c(a = 5L, b = NA, c = -2L), best = "low")$feature, c("c", "a", "b"))
  expect_identical(stored(table(c("b", "a", "b")), best = "high")$feature, c("b", "a"))
  expect_refused(function(con) sr_add_run(con, "x", c(a = 0.5, b = 2), "one"), "input", "Give `best`")
})

test_that("a rank matrix, a list and a long table give the same runs", {
  ranks <- cbind(a = c(x = 2L, y = 1L, z = 3L), b = c(3L, 2L, 1L))
  long <- data.frame(run = rep(c("a", "b"), each = 3L), feature = rownames(ranks), rank = c(ranks))
  mixed <- list(a = c("y", "x", "z"), b = long[4:6, -1L])
  for (rankings in list(ranks, long, mixed)) {
    experiment <- new_name()
    found <- on_both(function(con) {
      sr_add_runs(con, experiment, rankings)
      sr_ranks(con, experiment)
    })
    expect_identical(paste(found$run, found$feature), c("a y", "a x", "a z", "b z", "b y", "b x"))
  }
})

test_that("a list may hold more runs than a service takes files, each with its own name", {
  rankings <- lapply(1:501, function(i) c(paste0("g", i), "z"))
  ranks <- on_both(function(con) {
    sr_add_runs(con, "many", rankings)
    sr_ranks(con, "many")
  })
  expect_identical(unname(split(ranks$feature, ranks$run)), rankings)
  expect_refused(function(con) sr_add_runs(con, "x", list(a = "g", a = "h")), "input", "repeated")
  expect_refused(function(con) sr_add_runs(con, "x", c("g", "h")), "usage", "sr_add_run\\(")
  expect_refused(function(con) sr_add_run(con, "x", list("g", "h"), "one"), "usage", "sr_add_runs")
})

test_that("the remains of a failed job are no ranking, and nothing is stored", {
  for (failed in list(NULL, try(stop("no fit"), silent = TRUE), simpleError("no fit"))) {
    rankings <- list(c("a", "b"), failed)
    expect_refused(function(con) sr_add_runs(con, "failed", rankings), "input", "run-002.*failed")
  }
  expect_refused(function(con) sr_runs(con, "failed"), "not_found", "failed")
})

test_that("test errors and samples go with their runs", {
  accuracy <- on_both(function(con) {
    sr_add_run(con, "tested", letters, "a", samples = c("s1", "s2"), errors = c(`5` = 0.25))
    sr_add_runs(con, "tested", list(b = rev(letters), c = letters), errors = list(c(`5` = 0.5), c(`5` = 0)))
    sr_annotate(con, "tested", samples = list(b = c("s1", "s3")))
    sr_accuracy(con, "tested")
  })
  expect_identical(accuracy[c("k", "runs", "error")], data.frame(k = 5L, runs = 3L, error = 0.25))
})

test_that("files are named as the user named them", {
  withr::local_dir(withr::local_tempdir())
  files <- file.path(c("f\u00f6ld \"1\"", "fold\\2; x=y"), "top.txt")
  for (file in files) {
    dir.create(dirname(file))
    writeLines(c("CST3", "ZYX"), file)
  }
  runs <- on_both(function(con) {
    sr_add(con, "files", files, name_from = "folder")
    sr_runs(con, "files")[c("run", "source")]
  })
  expect_setequal(runs$run, dirname(files))
  expect_setequal(runs$source, files)
  expect_refused(function(con) sr_add(con, "files", "absent.csv"), "input", "absent.csv")
  expect_refused(function(con) sr_add(con, "files", "."), "input", "list.files")
})
