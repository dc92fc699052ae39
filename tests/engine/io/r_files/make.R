# Writes this folder's files with R itself: Rscript make.R
suppressMessages({library(SummarizedExperiment); library(Biobase); library(edgeR); library(tibble)})
values <- c(1541L, 4261L, 3596L, 174L, 1989L, 5845L, 4442L, 184L, 554L, 1228L, 989L, 125L)
counts <- matrix(values, 4, dimnames = list(c("TP53", "EGFR", "KRAS", "MYC"), c("S1", "S2", "S3")))
samples <- data.frame(group = factor(c("case", "case", "control")), age = c(61L, NA, 48L), row.names = colnames(counts))
tpm <- counts / 7
ranges <- setNames(GRanges("1", IRanges(1:4, 9)), rownames(counts))

saveRDS(counts, "matrix.rds")
saveRDS(replace(counts, 2, NA), "gap.rds")
saveRDS(as.data.frame(counts), "frame.rds", compress = "xz")
saveRDS(as_tibble(counts, rownames = "gene"), "tibble.rds", compress = "bzip2")
saveRDS(cbind(samples["group"], t(counts)), "samples_in_rows.rds", compress = FALSE)
saveRDS(SummarizedExperiment(list(counts = counts, tpm = tpm), colData = samples), "summarized.rds")
saveRDS(SummarizedExperiment(list(counts = counts), rowRanges = ranges, colData = samples), "ranged.rds")
saveRDS(ExpressionSet(counts, AnnotatedDataFrame(samples)), "expression_set.rds")
saveRDS(DGEList(counts, group = samples$group), "dge_list.rds")
saveRDS(list(abundance = tpm, counts = counts, length = counts * 0 + 900, countsFromAbundance = "no"), "tximport.rds")
save(counts, tpm, file = "two.rda")

# R would create the file "ran" on first touching this object.
delayedAssign("trap", file.create("ran"))
save(counts, trap, file = "trap.rda", eval.promises = FALSE)
