# The R side of benchmarks/prediction.py: cv.glmnet on each training set of splits.csv.
# It works in the current folder, and prints the seconds that it took.

values <- t(as.matrix(read.csv("x.csv", row.names = 1L, check.names = FALSE)))
splits <- read.csv("splits.csv")
invisible(loadNamespace("glmnet"))
set.seed(1L)

fitted <- function(run) {
  train <- run[run$role == "train", ]
  test <- run[run$role == "test", ]
  fit <- glmnet::cv.glmnet(values[train$sample, ], train$class, family = "binomial")
  test$score <- c(stats::predict(fit, values[test$sample, ], s = "lambda.min"))
  test$size <- fit$nzero[[fit$index[["min", 1L]]]]
  test
}

took <- system.time(scores <- suppressWarnings(lapply(split(splits, splits$run), fitted)))
write.csv(do.call(rbind, scores), "scores.csv", row.names = FALSE)
cat(took[["elapsed"]])
