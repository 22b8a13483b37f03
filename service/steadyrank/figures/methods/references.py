"""The works that a methods paragraph may cite, by the words that cite them."""

REFERENCES = {
    "Benjamini and Hochberg, 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. Journal of the Royal Statistical Society B 57(1), "
    "289–300.",
    "Bommert and Lang, 2021": "Bommert A, Lang M (2021). stabm: stability measures for feature selection. "
    "Journal of Open Source Software 6(59), 3010. doi:10.21105/joss.03010",
    "Collins et al., 2015": (
        "Collins GS, Reitsma JB, Altman DG, Moons KGM (2015). Transparent reporting of a multivariable "
        "prediction model for individual prognosis or diagnosis (TRIPOD): the TRIPOD statement. Annals of "
        "Internal Medicine 162(1), 55–63. doi:10.7326/M14-0697"
    ),
    "Jurman et al., 2008": "Jurman G, Merler S, Barla A, Paoli S, Galea A, Furlanello C (2008). Algebraic "
    "stability indicators for ranked lists in molecular profiling. Bioinformatics 24(2), 258–264. "
    "doi:10.1093/bioinformatics/btm550",
    "Law et al., 2014": "Law CW, Chen Y, Shi W, Smyth GK (2014). voom: precision weights unlock linear model "
    "analysis tools for RNA-seq read counts. Genome Biology 15, R29.",
    "Love et al., 2014": "Love MI, Huber W, Anders S (2014). Moderated estimation of fold change and "
    "dispersion for RNA-seq data with DESeq2. Genome Biology 15, 550. doi:10.1186/s13059-014-0550-8",
    "Luke, 2007": "Luke BT (2007). Analysis Method: extreme.",
    "Nadeau and Bengio, 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52(3), 239–281. doi:10.1023/A:1024068626366",
    "Platt, 1999": "Platt JC (1999). Probabilistic outputs for support vector machines and comparisons to "
    "regularized likelihood methods. In: Advances in Large Margin Classifiers, 61–74. MIT Press.",
    "Ritchie et al., 2015": "Ritchie ME, Phipson B, Wu D, Hu Y, Law CW, Shi W, Smyth GK (2015). limma powers "
    "differential expression analyses for RNA-sequencing and microarray studies. Nucleic Acids Research "
    "43(7), e47. doi:10.1093/nar/gkv007",
    "Robinson and Oshlack, 2010": "Robinson MD, Oshlack A (2010). A scaling normalization method for "
    "differential expression analysis of RNA-seq data. Genome Biology 11, R25.",
    "Robinson et al., 2010": "Robinson MD, McCarthy DJ, Smyth GK (2010). edgeR: a Bioconductor package for "
    "differential expression analysis of digital gene expression data. Bioinformatics 26(1), 139–140. "
    "doi:10.1093/bioinformatics/btp616",
    "Smyth, 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Statistical Applications in Genetics and Molecular Biology 3, 3.",
    "Subramanian et al., 2005": (
        "Subramanian A, Tamayo P, Mootha VK, et al. (2005). Gene set enrichment analysis: a "
        "knowledge-based approach for interpreting genome-wide expression profiles. PNAS 102(43), "
        "15545–15550. doi:10.1073/pnas.0506580102"
    ),
    "Tsamardinos et al., 2018": "Tsamardinos I, Greasidou E, Borboudakis G (2018). Bootstrapping the "
    "out-of-sample predictions for efficient and accurate cross-validation. Machine Learning 107, 1895–1922. "
    "doi:10.1007/s10994-018-5714-4",
    "Zhou et al., 2022": "Zhou H, He K, Chen J, Zhang X (2022). LinDA: linear models for differential "
    "abundance analysis of microbiome compositional data. Genome Biology 23, 95.",
}
