# Wilcoxon's rank-sum test of two classes, on each training set of one labelling.
#
# The classes must come from the splits, and never from the sample sheet: in a shuffle they differ.

values <- as.matrix(read.csv(snakemake@input$matrix, row.names = 1L, check.names = FALSE))
splits <- read.csv(snakemake@input$splits, colClasses = "character")
splits$class <- factor(splits$class)
training <- splits[splits$role == "train", ]
folder <- snakemake@output[[1L]]
dir.create(folder)

# A sample without a value has no part in that feature's test.
wilcoxon_z <- function(feature, second) {
  second <- second[!is.na(feature)]
  centred <- rank(feature, na.last = NA) - (length(second) + 1) / 2
  sum(centred[second]) / sqrt(var(second) * sum(centred^2))
}

for (run in split(training, training$run)) {
  z <- apply(values[, run$sample], 1L, wilcoxon_z, second = run$class == levels(run$class)[[2L]])
  table <- data.frame(feature = rownames(values), z = z, pvalue = 2 * pnorm(-abs(z)))
  # A run is stored under its file's name, which must be that of its split.
  write.csv(table, file.path(folder, paste0(run$run[[1L]], ".csv")), row.names = FALSE)
}
