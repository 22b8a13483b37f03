# An object's own normalisation and design give what its own package gives.

counts_of <- function(genes = 300L, samples = 12L) {
  withr::with_seed(1L, {
    counts <- matrix(stats::rnbinom(genes * samples, mu = exp(stats::runif(genes, 4, 7)), size = 50), genes)
  })
  dimnames(counts) <- list(sprintf("g%03d", seq_len(genes)), sprintf("s%02d", seq_len(samples)))
  counts
}

condition <- factor(rep(c("control", "treated"), 6L))

# The scores of the first run, and the samples that it was trained on.
first_run <- function(x, ranker, ...) {
  con <- sr_connect(withr::local_tempfile(fileext = ".db"))
  suppressMessages({
    sr_dataset_add(con, "data", x, ...)
    sr_resample(con, "e", "data", ranker, runs = 1L, jobs = 1L, group = "none")
    ranks <- sr_ranks(con, "e")
    splits <- sr_splits(con, "e")
  })
  scores <- stats::setNames(ranks$score, ranks$feature)
  list(scores = scores[rownames(x)], on = splits$sample[splits$role == "train"])
}

peer_scores <- function(y, ranker) {
  design <- stats::model.matrix(~group, y$samples)
  if (ranker == "edger") {
    table <- edgeR::glmQLFTest(edgeR::glmQLFit(edgeR::estimateDisp(y, design), design))$table
    return(stats::setNames(sign(table$logFC) * sqrt(pmax(table$F, 0)), rownames(y)))
  }
  values <- if (ranker == "voom") limma::voom(y, design) else edgeR::cpm(y, log = TRUE)
  limma::eBayes(limma::lmFit(values, design), trend = ranker == "limma")$t[, 2L]
}

test_that("a DGEList's factors and offsets are used", {
  skip_if_not_installed("edgeR")
  counts <- counts_of()
  counts[-(1:50), condition == "treated"] <- counts[-(1:50), condition == "treated"] * 3L
  spiked <- edgeR::DGEList(counts, group = condition)
  spiked$samples$norm.factors <- colSums(counts[1:50, ]) / colSums(counts) * 6
  for (ranker in c("voom", "edger", "limma")) {
    run <- first_run(spiked, ranker, class = "group")
    expect_equal(run$scores, peer_scores(spiked[, run$on], ranker), tolerance = 1e-5)
    expect_false(any(order(-abs(run$scores))[1:50] <= 50L))
  }
  spiked$offset <- log(1e5 * outer(seq(1, 2, length.out = 300L), 1:12 %% 3, `^`))
  spiked$samples$norm.factors <- exp(colMeans(spiked$offset)) / spiked$samples$lib.size
  for (ranker in c("edger", "limma")) {
    run <- first_run(spiked, ranker, class = "group")
    expect_equal(run$scores, peer_scores(spiked[, run$on], ranker), tolerance = 1e-5)
  }
})

test_that("genes that change only in transcript length are not selected", {
  skip_if_not_installed("DESeq2")
  lengths <- matrix(1000, 300L, 12L)
  lengths[1:30, condition == "treated"] <- 3000
  imported <- list(counts = counts_of() * lengths / 1000, length = lengths, countsFromAbundance = "no")
  dimnames(imported$length) <- dimnames(imported$counts)
  dds <- suppressMessages(DESeq2::DESeqDataSetFromTximport(imported, data.frame(condition), ~condition))
  con <- sr_connect(withr::local_tempfile(fileext = ".db"))
  expect_identical(nrow(suppressMessages(sr_study(con, "own", dds, "condition", runs = 10L))), 0L)
  raw <- suppressMessages(sr_study(con, "raw", DESeq2::counts(dds), condition, runs = 10L))
  expect_true(all(rownames(dds)[1:30] %in% raw$feature))
  expect_lt(max(abs(first_run(dds, "voom", class = "condition")$scores[1:30])), 4)

  dds <- suppressMessages(DESeq2::estimateSizeFactors(dds))
  run <- first_run(dds, "deseq2", class = "condition")
  peer <- DESeq2::results(DESeq2::DESeq(dds[, run$on], quiet = TRUE))
  expect_equal(unname(run$scores), peer$stat, tolerance = 1e-3)
})

test_that("a DESeqDataSet's size factors and the main effects of its design are used", {
  skip_if_not_installed("DESeq2")
  sheet <- data.frame(condition, batch = factor(rep(1:3, each = 4L)))
  dds <- DESeq2::DESeqDataSetFromMatrix(counts_of(), sheet, ~ batch + condition)
  DESeq2::sizeFactors(dds) <- rep(c(0.8, 1.25), 6L)
  for (class in list("condition", condition)) {
    run <- first_run(dds, "deseq2", class = class)
    peer <- DESeq2::results(DESeq2::DESeq(dds[, run$on], quiet = TRUE))
    expect_equal(unname(run$scores), peer$stat, tolerance = 1e-3)
  }
})

test_that("deseq2 ranks what a formula ranks, and takes sparse counts", {
  skip_if_not_installed("DESeq2")
  peer <- function(counts, on, ...) {
    dds <- DESeq2::DESeqDataSetFromMatrix(counts, data.frame(condition), ~condition)
    DESeq2::results(DESeq2::DESeq(dds[, on], quiet = TRUE, ...))
  }
  counts <- counts_of()
  counts[1:20, ] <- rep(rep(c(2L, 5000L), 6L), each = 20L)
  counts[cbind(1:20, rep(c(1L, 3L, 5L, 7L), 5L))] <- 900L
  run <- first_run(counts, "deseq2", class = condition)
  expected <- peer(counts, run$on)
  expect_identical(unname(is.na(run$scores)), is.na(expected$pvalue))
  expect_false(anyNA(run$scores[1:20]))

  sparse <- counts_of()
  sparse[(row(sparse) + col(sparse)) %% 3L == 0L] <- 0L
  run <- first_run(sparse, "deseq2", class = condition)
  expected <- suppressMessages(peer(sparse, run$on, sfType = "poscounts"))
  expect_equal(unname(run$scores), ifelse(is.na(expected$pvalue), NA, expected$stat), tolerance = 1e-5)
})

test_that("weights are refused, and so is appending what was normalised apart", {
  skip_if_not_installed("edgeR")
  con <- sr_connect(withr::local_tempfile(fileext = ".db"))
  y <- edgeR::DGEList(counts_of(), group = condition)
  expect_error(sr_dataset_add(con, "data", limma::voom(y), condition), "fitted to all the samples")
  suppressMessages(sr_dataset_add(con, "data", y[, 1:8], "group"))
  expect_error(sr_dataset_append(con, "data", edgeR::calcNormFactors(y[, 9:12])), "among its own samples")
  expect_identical(suppressMessages(sr_dataset_append(con, "data", y[, 9:12]))$samples, 12L)
})

test_that("a column called sample asks for a group", {
  skip_if_not_installed("SummarizedExperiment")
  con <- sr_connect(withr::local_tempfile(fileext = ".db"))
  sheet <- data.frame(condition, sample = rep(letters[1:6], 2L))
  se <- SummarizedExperiment::SummarizedExperiment(list(counts = counts_of()), colData = sheet)
  suppressMessages(sr_dataset_add(con, "data", se, "condition"))
  expect_error(sr_resample(con, "e", "data", "limma", runs = 1L), "group = \"sample\"")
  ranker <- function(x, y, sheet) rowMeans(x) * nlevels(sheet$sample)
  made <- suppressMessages(sr_resample(con, "e", "data", ranker, runs = 1L, group = "sample", best = "high"))
  expect_identical(made$status, "added")
})
