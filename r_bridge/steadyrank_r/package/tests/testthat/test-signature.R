patients <- withr::with_seed(2L, {
  class <- factor(rep(c("well", "ill"), 16L), c("well", "ill"))
  values <- matrix(rnorm(1280L, 8), 40L, dimnames = list(sprintf("g%02d", 1:40), sprintf("p%02d", 1:32)))
  values[1:3, class == "ill"] <- values[1:3, class == "ill"] + 2
  list(values = values, sheet = data.frame(sample = colnames(values), class = class, age = 31:62))
})

test_that("a signature is glmnet's ridge, and predicts one patient from its file", {
  name <- new_name()
  file <- withr::local_tempfile(fileext = ".json")
  found <- on_both(function(con) {
    sr_dataset_add(con, name, patients$values, samples = patients$sheet)
    sr_resample(con, name, name, runs = 2, jobs = 1)
    panel <- sr_signature(con, name, k = 3, model = file)
    list(
      coef = coef(panel), many = predict(panel, patients$values),
      auc = sr_performance(con, name)$estimate[[1L]],
      stored = sr_predict(con, name, patients$values)
    )
  })
  x <- t(patients$values[names(found$coef)[-1L], ])
  peer <- glmnet::glmnet(x, patients$sheet$class, "binomial", alpha = 0, lambda = 3 / 32, thresh = 1e-14)
  expect_equal(found$coef, coef(peer)[, 1L], tolerance = 1e-5)
  expect_equal(found$many$score, c(cbind(1, x) %*% found$coef))
  expect_identical(found$stored, found$many)
  expect_gt(found$auc, 0.9)
  one <- suppressMessages(predict(sr_read_model(file), patients$values[, "p02"]))
  expect_identical(as.list(one[-1L]), as.list(found$many[2L, -1L]))
})

test_that("an R function is given again, and an object brings its clinical columns", {
  name <- new_name()
  difference <- function(x, y) rowMeans(x[, y == "ill"]) - rowMeans(x[, y == "well"])
  on_both(function(con) {
    sr_dataset_add(con, name, patients$values, samples = patients$sheet)
    sr_resample(con, name, name, difference, runs = 2, best = "abs", classifier = "svm")
  })
  expect_refused(function(con) sr_signature(con, name), "usage", "ranker = ...")
  object <- SummarizedExperiment::SummarizedExperiment(list(patients$values), colData = patients$sheet["age"])
  colnames(object) <- colnames(patients$values)
  found <- on_both(function(con) {
    panel <- sr_signature(con, name, k = 3, clinical = "age", ranker = difference)
    list(terms = panel$feature, scores = predict(panel, object[, 1:2]), runs = nrow(sr_runs(con, name)))
  })
  expect_setequal(found$terms, c("g01", "g02", "g03", "age"))
  expect_identical(found$scores$prediction, c("well", "ill"))
  expect_identical(found$runs, 2L)
})
