# Writes the files in this folder: run it here with Rscript. The measurements are simulated.
# Each table's .txt twin is its order as R itself sorts it, with the sign of each effect.
set.seed(1)
genes <- c("NA", "T", "007", "HLA-DRB1", paste0("G", 1:16))
group <- factor(rep(c("a", "b", "c"), each = 4))
two <- droplevels(group[1:8])
x <- matrix(rnorm(240), 20, dimnames = list(genes, paste0("S", 1:12))) + outer(rnorm(20), as.integer(group))
counts <- matrix(rnbinom(240, mu = 200 * 2^(x / 2), size = 20), 20, dimnames = dimnames(x))
truth <- function(name, ids, by, effect = 0 * by) {
  keep <- order(by, na.last = NA)
  writeLines(paste(ids[keep], sign(effect[keep])), paste0(name, ".txt"))
}
csv <- function(name, table, ...) {
  write.csv(table, paste0(name, ".csv"))
  truth(name, ...)
}

fit <- limma::eBayes(limma::lmFit(x, model.matrix(~group)))
top <- limma::topTable(fit, coef = 2:3, number = Inf)
csv("limma-f", top, rownames(top), -top$F)
fit$genes <- data.frame(ENTREZID = 101:120, SYMBOL = rep(c("TP53", NA), 10), GENENAME = 'a, "quoted" name')
top <- limma::topTable(fit, coef = 2, number = Inf, confint = TRUE)
csv("limma-annotated", top, rownames(top), -abs(top$t), top$logFC)
write.table(top, "limma-annotated.tab")
fit$genes <- NULL
limma::write.fit(fit[, 2:3], file = "limma-contrasts.tsv")
truth("limma-contrasts", genes, -abs(fit$t[, 3]), fit$t[, 3])

tests <- genefilter::rowttests(x[, 1:8], two)
csv("genefilter-t", tests, genes, -abs(tests$statistic), tests$dm)
tests <- genefilter::rowFtests(x, group)
csv("genefilter-f", tests, genes, -tests$statistic)

dds <- DESeq2::DESeqDataSetFromMatrix(counts, data.frame(group), ~group)
lrt <- DESeq2::results(DESeq2::DESeq(dds, test = "LRT", reduced = ~1, fitType = "mean", quiet = TRUE))
saveRDS(S4Vectors::DataFrame(as.data.frame(lrt)), "deseq2-lrt.rds")
saveRDS(lrt, "deseq2-lrt.results.rds")
truth("deseq2-lrt", genes, lrt$pvalue, lrt$log2FoldChange)

exact <- edgeR::exactTest(edgeR::estimateDisp(edgeR::DGEList(counts[, 1:8], group = two)))
saveRDS(edgeR::topTags(exact, n = Inf), "edger-exact.rds")
truth("edger-exact", genes, exact$table$PValue, exact$table$logFC)

weights <- coef(glmnet::glmnet(t(x), as.integer(group)), s = 0.02)
saveRDS(weights, "glmnet-sparse.rds")
saveRDS(weights[, 1], "glmnet-sparse.vector.rds")
truth("glmnet-sparse", genes, ifelse(weights[-1] == 0, NA, -abs(weights[-1])), weights[-1])

saveRDS(list(
  text = c("NA", "b", iconv("caf\u00e9", "UTF-8", "latin1"), "\u03b2"),
  one = "NA",
  none = character(),
  factor = factor(c("z", "a", "m")),
  counted_down = data.frame(gene = factor(c("a", "b", "c", "d")), rank = 4:1),
  integer_na = data.frame(gene = c("a", "NA", "c"), rank = c(2L, 1L, NA)),
  deferred = as.character(c(7157L, 100000L)),
  entrez = c(7157, 672),
  sorted = data.frame(gene = c("a", "b", "c"), pvalue = c(0.3, 0.1, 0.2))[c(3, 1, 2), ],
  no_rows = data.frame(gene = character(), pvalue = numeric()),
  named = sort(c(p1 = "b", p2 = "a"))
), "values.rds", compress = "xz")
saveRDS(c("a", NA), "missing-name.rds")
saveRDS(sort(c(a = 1.5, b = 3, "NA" = 2)), "scores.rds", compress = FALSE)
saveRDS(lm(dist ~ speed, cars[1:3, ]), "model.rds")
saveRDS(1:1e9, "billion.rds")
saveRDS(matrix(c(1L, 2L, NA, 4L, 5L, 6L), 2, dimnames = list(c("NA", "g"), c("s1", "s2", "s3"))), "matrix.rds")
saveRDS(data.frame(class = factor(c("y", "x", "x")), age = c(NA, 40L, 50L), row.names = c("s3", "s1", "s2")), "sheet.rds")
saveRDS(c(s3 = "y", s1 = "x", s2 = "x"), "classes.rds")
saveRDS(split(c("a", "b", "c", "d"), c("blue", "grey", "blue", "red")), "modules.rds")
saveRDS(c(a = 1, b = 0, c = 1, d = 2), "labels.rds")
saveRDS(list(r1 = c("s1", "s1", "s2"), r2 = "s3"), "run-samples.rds")
saveRDS(data.frame(run = "r1", k = 1:2, error = c(0.5, 0.25)), "run-errors.rds")
