# The R side of benchmarks/peers.py. It works in the current folder, and prints the seconds that it took.

suppressMessages(library(ALL))
data(ALL)
chosen <- startsWith(as.character(ALL$BT), "B") & ALL$mol.biol %in% c("BCR/ABL", "NEG")
values <- exprs(ALL)[, chosen]
colnames(values) <- paste0("p", colnames(values))

training_sets <- function() {
  splits <- read.csv("splits.csv")
  split(splits, factor(splits$key, unique(splits$key)))
}

export <- function() {
  write.csv(values, "values.csv")
  sheet <- data.frame(sample = colnames(values), fusion = ALL$mol.biol[chosen], relapse = ALL$relapse[chosen])
  write.csv(sheet, "sheet.csv", row.names = FALSE)
  0
}

by_limma <- function() {
  sets <- training_sets()
  loadNamespace("limma")
  top <- function(set) {
    fit <- limma::eBayes(limma::lmFit(values[, set$sample], model.matrix(~class, set)))
    rownames(limma::topTable(fit, coef = 2, number = Inf, sort.by = "t"))[1:100]
  }
  took <- system.time(lists <- lapply(sets, top))
  writeLines(vapply(lists, paste, "", collapse = " "), "lists.txt")
  took[["elapsed"]]
}

# What a permutation test by hand would cost: 1,050 fits to all samples, of which a tenth are timed.
on_all_samples <- function() {
  is_case <- ALL$mol.biol[chosen] == "BCR/ABL"
  fit <- function(round) limma::eBayes(limma::lmFit(values, cbind(1, sample(is_case))))$t[, 2L]
  fit(0L)
  10 * system.time(lapply(1:105, fit))[["elapsed"]]
}

by_glmnet <- function() {
  sets <- training_sets()
  samples <- t(values)
  chosen <- function(set, ...) {
    w <- glmnet::glmnet(samples[set$sample, ], set$class, "binomial", lambda = 1 / nrow(set), ...)$beta[, 1]
    names(w)[w != 0]
  }
  exact <- lapply(sets, chosen, thresh = 1e-16, maxit = 1e7)
  took <- system.time(lists <- lapply(sets, chosen))
  writeLines(vapply(c(lists, exact), paste, "", collapse = " "), "lists.txt")
  took[["elapsed"]]
}

cat(match.fun(commandArgs(trailingOnly = TRUE))())
