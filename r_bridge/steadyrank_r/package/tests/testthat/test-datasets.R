expect_made_up <- function(x, ...) {
  dataset <- new_name()
  found <- on_both(function(con) {
    sr_dataset_add(con, dataset, x, ...)
    list(values = sr_dataset_matrix(con, dataset), sheet = sr_dataset_samples(con, dataset))
  })
  samples <- colnames(made_up$values)
  testthat::expect_identical(found$values[, samples], made_up$values)
  sheet <- found$sheet[match(samples, found$sheet$sample), ]
  testthat::expect_identical(sheet$class, as.character(made_up$class))
  invisible(sheet)
}

# Its columns "sample" and "class" are decoys, as bladderbatch has one.
sheet <- data.frame(
  sample = rev(colnames(made_up$values)), arm = made_up$class, class = c("x", "y"),
  seen = as.Date("2024-01-01") + 0:11, row.names = colnames(made_up$values)
)

test_that("a matrix takes its classes in order, by name or from a sheet, either way round", {
  named <- rev(setNames(made_up$class, colnames(made_up$values)))
  expect_made_up(made_up$values, made_up$class)
  expect_made_up(t(made_up$values), made_up$class)
  expect_made_up(as.data.frame(made_up$values), named)
  expect_made_up(made_up$values, "arm", samples = sheet[12:1, -1L])
  expect_made_up(data.frame(t(made_up$values), arm = made_up$class, site = "a"), "arm")
})

test_that("classes that fit no one side of a matrix are refused", {
  square <- made_up$values[1:12, ]
  expect_refused(function(con) sr_dataset_add(con, "x", square, made_up$class), "input", "name each")
  expect_refused(function(con) sr_dataset_add(con, "x", square, 1:5), "input", "5 classes")
  expect_refused(function(con) sr_dataset_add(con, "x", square), "usage", "class")
})

test_that("an ExpressionSet is a data set, and takes results back in its own order", {
  skip_if_not_installed("Biobase")
  set <- Biobase::ExpressionSet(made_up$values, Biobase::AnnotatedDataFrame(sheet))
  expect_identical(expect_made_up(set, "arm")$seen[[2L]], "2024-01-02")
  expect_made_up(set, rev(setNames(made_up$class, colnames(set))))
  joined <- sr_join(set, data.frame(feature = c("g03", "g01", "other"), rank = 1:3))
  expect_identical(Biobase::fData(joined)$sr_rank, c(2L, NA, 1L, rep(NA, 57L)))
  expect_true(validObject(joined))
  expect_identical(sr_join(set, data.frame(sample = "s11", tested = 4L))$sr_tested[1:2], c(NA, 4L))
})

test_that("a SummarizedExperiment is a data set, and takes results back in its own order", {
  skip_if_not_installed("SummarizedExperiment")
  assays <- list(counts = made_up$counts, logged = made_up$values)
  se <- SummarizedExperiment::SummarizedExperiment(assays, colData = sheet)
  expect_refused(function(con) sr_dataset_add(con, "x", se, "arm"), "input", "assay =")
  expect_made_up(se, "arm", assay = "logged")
  extreme <- on_both(function(con) {
    sr_dataset_add(con, "halves", se[, c(1:3, 7:9)], "arm", assay = 2)
    sr_dataset_append(con, "halves", se[, c(4:6, 10:12)], "arm", assay = 2)
    sr_extreme(con, "halves")
  })
  joined <- sr_join(se[60:1, ], extreme)
  expected <- extreme$score[order(extreme$feature, decreasing = TRUE)]
  expect_identical(SummarizedExperiment::rowData(joined)$sr_score, expected)
  expect_error(sr_join(joined, extreme), class = "steadyrank_conflict_error")
  expect_error(sr_join(se, rbind(extreme, extreme)), "several rows")
  expect_error(sr_join(se, data.frame(feature = "CST3", rank = 1L)), "share no feature")
})

outcome_of <- function(x, ...) {
  dataset <- new_name()
  on_both(function(con) {
    summary <- sr_dataset_add(con, dataset, x, ...)
    list(said = summary$outcome, values = summary$values, sheet = sr_dataset_samples(con, dataset))
  })
}

test_that("a factor's first level is the reference, and the sheet keeps its types", {
  arm <- factor(rep(c("NEG", "BCR/ABL"), 6L), c("NEG", "BCR/ABL"))
  about <- data.frame(arm, age = c(NA, 21:31), smoker = c(TRUE, NA, FALSE), row.names = rownames(sheet))
  expect_identical(outcome_of(made_up$values, arm)$said, "class: BCR/ABL (6) against NEG (6)")
  found <- outcome_of(made_up$values, "arm", samples = about)
  expect_identical(found$said, "arm: BCR/ABL (6) against NEG (6)")
  expect_identical(found$sheet$age, c(NA, 21:31) + 0)
  expect_identical(found$sheet$smoker, about$smoker)
  expect_match(outcome_of(made_up$values, arm, reference = "BCR/ABL")$said, "NEG .* against BCR/ABL")
  expect_refused(function(con) sr_dataset_add(con, "x", made_up$values, "age", about), "input", "outcome")
  expect_identical(outcome_of(made_up$values, samples = about, outcome = "age")$sheet$age, c(NA, 21:31) + 0)
})

test_that("survival is a Surv, a column that holds one, or a time and an event", {
  skip_if_not_installed("survival")
  about <- data.frame(days = 1:12, died = c(TRUE, FALSE, FALSE), row.names = rownames(sheet))
  about$os <- survival::Surv(about$days, about$died + 1L)
  for (found in list(
    outcome_of(made_up$values, outcome = about$os),
    outcome_of(made_up$values, time = about$days, event = about$died),
    outcome_of(made_up$values, samples = about, outcome = "os"),
    outcome_of(data.frame(t(made_up$values), about["os"]), outcome = "os"),
    outcome_of(made_up$values, samples = about, time = "days", event = "died")
  )) {
    expect_equal(found$sheet[[2L]], about$days)
    expect_equal(found$sheet[[3L]], as.integer(about$died))
  }
})

test_that("a DGEList and a DESeqDataSet are counts, with their genes' symbols as labels", {
  skip_if_not_installed("edgeR")
  skip_if_not_installed("DESeq2")
  genes <- data.frame(gene_id = paste0("E", 1:60), SYMBOL = c("ABL1", "ABL1", rep(NA, 58L)))
  y <- edgeR::DGEList(made_up$counts, group = made_up$class, genes = genes)
  dds <- DESeq2::DESeqDataSetFromMatrix(made_up$counts, sheet["arm"], ~arm, rowData = genes)
  SummarizedExperiment::assay(dds, "logged") <- made_up$values
  for (x in list(y, dds)) {
    dataset <- new_name()
    found <- on_both(function(con) list(sr_dataset_add(con, dataset, x)$values, sr_extreme(con, dataset)))
    expect_identical(found[[1L]], "counts")
    expect_setequal(found[[2L]]$feature, rownames(made_up$counts))
    expect_setequal(found[[2L]]$feature[found[[2L]]$label %in% "ABL1"], c("g01", "g02"))
  }
  expect_identical(sr_join(y, data.frame(feature = "g02", rank = 1L))$genes$sr_rank[1:2], c(NA, 1L))
})

test_that("a sparse matrix is read, unless it is too large to expand", {
  skip_if_not_installed("Matrix")
  expect_made_up(Matrix::Matrix(made_up$values, sparse = TRUE), made_up$class)
  large <- Matrix::sparseMatrix(1L, 1L, x = 1, dims = c(30000L, 90000L))
  expect_refused(function(con) sr_dataset_add(con, "x", large, c("a", "b")), "limit", "21,600,000,000")
})

test_that("gene set collections, named lists and colours are modules", {
  skip_if_not_installed("GSEABase")
  sets <- list(blue = c("a", "b"), red = c("c", "d"))
  collection <- GSEABase::GeneSetCollection(
    Map(function(genes, name) GSEABase::GeneSet(genes, setName = name), sets, names(sets))
  )
  colours <- c(a = "blue", b = "blue", c = "red", d = "red", e = "grey")
  for (modules in list(sets, collection, colours)) {
    name <- new_name()
    shown <- on_both(function(con) {
      sr_modules_add(con, name, modules)
      sr_modules_show(con, name)
    })
    expect_identical(split(shown$feature, shown$module), sets)
  }
  expect_refused(function(con) sr_modules_add(con, "x", unname(sets)), "input", "no names")
})
