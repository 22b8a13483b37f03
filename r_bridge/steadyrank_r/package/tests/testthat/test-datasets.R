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
