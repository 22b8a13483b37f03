# limma's adjusted p-values for each study that error_rates.py has written to the current folder.

studies <- file("studies", "rb")
adjusted <- file("adjusted", "wb")
read <- function(count) readBin(studies, "double", count)
while (length(head <- read(5L))) {
  values <- matrix(read(head[[1L]] * head[[2L]]), head[[1L]])
  design <- matrix(read(head[[2L]] * head[[3L]]), head[[2L]])
  fit <- limma::eBayes(limma::lmFit(values, design), trend = head[[5L]] == 1)
  tested <- seq(to = head[[3L]], length.out = head[[4L]])
  writeBin(limma::topTable(fit, tested, number = Inf, sort.by = "none")$adj.P.Val, adjusted)
}
close(adjusted)
