quick <- function(con, ...) suppressMessages(sr_study(con, ..., runs = 4, permutations = 1, jobs = 1))

test_that("one stored ExpressionSet answers for a subset, a contrast and each subtype", {
  con <- sr_connect()
  data(ALL, package = "ALL", envir = environment())
  patients <- ALL[c("1636_g_at", "39730_at", Biobase::featureNames(ALL)[1:200]), ]
  patients$lineage <- substr(patients$BT, 1, 1)
  suppressMessages(sr_dataset_add(con, "all", patients))
  genes <- quick(
    con, "fusion",
    dataset = "all", class = "mol.biol", case = "BCR/ABL", reference = "NEG", where = "lineage=B"
  )
  chosen <- patients[, patients$lineage == "B" & patients$mol.biol %in% c("BCR/ABL", "NEG")]
  fit <- limma::lmFit(chosen, cbind(1, chosen$mol.biol == "BCR/ABL"))
  expect_setequal(genes$feature[1:2], c("1636_g_at", "39730_at"))
  expect_equal(genes$effect, unname(fit$coefficients[genes$feature, 2]))
  subtypes <- quick(con, "subtypes", dataset = "all", class = "mol.biol", where = c("lineage=B", "age>0"))
  expect_identical(subtypes$higher_in[subtypes$feature == "1636_g_at"], "BCR/ABL")
  expect_error(quick(con, "none", dataset = "all", class = "sex", where = "lineage=C"), '"B" and "T"')
})

test_that("an R function gets the interaction's column, and keeps its signs", {
  withr::local_seed(1)
  con <- sr_connect()
  sheet <- data.frame(sample = paste0("s", 1:32), arm = c("a", "b"), time = rep(c("pre", "post"), each = 16))
  x <- matrix(rnorm(960), 30, dimnames = list(paste0("g", 1:30), sheet$sample))
  x[1:3, ] <- x[1:3, ] + rep((sheet$arm == "b") * ifelse(sheet$time == "post", -3, -9), each = 3)
  both <- function(x, y, sheet) limma::eBayes(limma::lmFit(x, model.matrix(~ y * sheet$time)))$t[, 4]
  suppressMessages({
    sr_dataset_add(con, "trial", x, samples = sheet)
    sr_resample(con, "own", "trial", both, runs = 3, best = "abs", class = "arm", interaction = "time=post")
  })
  expect_identical(sr_consensus(con, "own", k = 3)$higher_in, rep("b at time = post", 3))
})

test_that("a SingleCellExperiment is summed by donor and cell type", {
  withr::local_seed(1)
  con <- sr_connect()
  donor <- sample(10L, 800L, TRUE)
  cells <- data.frame(
    donor = paste0("d", donor), cell_type = c(rep(c("B", "T"), 396L), rep("rare", 8L)),
    condition = factor(ifelse(donor > 5L, "sick", "well"), c("well", "sick")), depth = seq_len(800L)
  )
  means <- matrix(rgamma(1000L, 20, 30), 100L)[, donor]
  means[1:4, donor > 5L & cells$cell_type == "T"] <- 4
  counts <- Matrix::Matrix(rpois(length(means), means), 100L, sparse = TRUE)
  rownames(counts) <- paste0("g", 1:100)
  assays <- list(logcounts = log1p(counts), counts = counts)
  x <- SingleCellExperiment::SingleCellExperiment(assays, colData = cells)
  report <- withr::local_tempfile(fileext = ".html")
  by <- c("donor", "cell_type")
  genes <- quick(con, "pbmc", x, class = "condition", combine = by, each = "cell_type", output = report)
  expect_true(all(paste0("g", 1:4) %in% genes$feature[genes$cell_type == "T" & genes$higher_in == "sick"]))
  expect_true(file.exists(report))
  sums <- t(rowsum(t(as.matrix(counts)), paste(cells$donor, cells$cell_type, sep = "_")))
  stored <- sr_dataset_matrix(con, "pbmc")
  expect_equal(stored, sums[, colnames(stored)])
  expect_identical(ncol(stored), 20L)
  expect_error(sr_dataset_add(con, "x", x, class = "condition", combine = "cell_type"), "Keep those apart")
})
