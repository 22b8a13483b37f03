"""The column names that steadyrank knows. To teach it another tool, add a line to `KNOWN`."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple


class Role(Enum):
    """What a column holds."""

    RANK = "rank"
    P_VALUE = "p-value"
    STATISTIC = "statistic"
    UNSIGNED = "unsigned statistic"
    IMPORTANCE = "importance"
    COEFFICIENT = "coefficient"
    SCORE = "score"
    ADJUSTED = "adjusted p-value"
    EFFECT = "effect"
    RATIO = "ratio"
    DIRECTION = "direction"
    FEATURE = "feature"
    GENE = "gene"
    ROW = "row name"
    RUN = "run"
    RESAMPLE = "resample"
    CONTRAST = "contrast"
    SAMPLE = "sample"
    CLASS = "class"
    MODULE = "module"
    SIZE = "k"
    ERROR = "test error"


BEST = {
    Role.RANK: "low",
    Role.P_VALUE: "low",
    Role.STATISTIC: "abs",
    Role.UNSIGNED: "high",
    Role.IMPORTANCE: "high",
    Role.COEFFICIENT: "abs",
    Role.SCORE: "high",
    Role.ADJUSTED: "low",
    Role.EFFECT: "abs",
    Role.RATIO: "ratio",
}
"""The roles that can rank a table, the most preferred first, and which of their values are best."""


class Known(NamedTuple):
    role: Role
    names: str
    """Separated by spaces. Case and punctuation do not count, and # stands for any number."""
    tools: str = ""
    beside: str = ""
    """Columns of which one must be there too."""


_GENES = (
    "gene_id gene_ids ensembl ensembl_id ensembl_gene_id gene genes names "
    "symbol symbols gene_symbol hgnc_symbol gene_name entrez entrez_id entrez_gene"
)
_TAIL = re.compile(r"p(r|rob)? ?\(? ?>.*|pr\.\.+\w+\.+", re.IGNORECASE)
"""Pr(>|W|), P>|z| and Prob > F, and what R's make.names does to them."""
_RUN_NAME = re.compile(
    r"(run|fold|rep(licate|eat)?|boot(strap)?|resample|split|iter(ation)?|seed)[-_. ]?\d+", re.IGNORECASE
)

# Within a role, an earlier name is preferred to a later one.
KNOWN = (
    Known(Role.RANK, "rank ranks ranking ranking_", "steadyrank, scikit-learn RFE"),
    Known(Role.P_VALUE, "P.Value", "limma"),
    Known(Role.P_VALUE, "pvalue", "DESeq2"),
    Known(Role.P_VALUE, "PValue", "edgeR"),
    Known(Role.P_VALUE, "p.value", "genefilter"),
    Known(Role.P_VALUE, "p_val", "Seurat"),
    Known(Role.P_VALUE, "pvals", "Scanpy"),
    Known(Role.P_VALUE, "pvalues_", "scikit-learn"),
    Known(Role.P_VALUE, "p rawp Pr(>|t|) Pr(>|z|) Pr(>Chisq) Pr(>Chi) Pr(>F)", "PLINK, R's models, MAST"),
    Known(Role.P_VALUE, "raw.pval", "MetaboAnalyst"),
    Known(Role.STATISTIC, "t", "limma"),
    Known(Role.STATISTIC, "stat", "DESeq2"),
    Known(Role.STATISTIC, "statistic", "genefilter"),
    Known(Role.STATISTIC, "scores", "Scanpy", beside="logfoldchanges"),
    Known(Role.STATISTIC, "t_stat t_statistic t_value z z_score z_value"),
    Known(Role.UNSIGNED, "F B", "limma"),
    Known(Role.UNSIGNED, "F LR", "edgeR"),
    Known(Role.UNSIGNED, "power", "Seurat", beside="myAUC"),
    Known(Role.UNSIGNED, "f_score f_statistic f_value chi2", "scikit-learn"),
    Known(Role.UNSIGNED, "chisq", "PLINK, REGENIE"),
    Known(Role.IMPORTANCE, "MeanDecreaseAccuracy %IncMSE X.IncMSE", "randomForest"),
    Known(Role.IMPORTANCE, "MeanDecreaseGini IncNodePurity", "randomForest"),
    Known(Role.IMPORTANCE, "Overall", "caret"),
    Known(Role.IMPORTANCE, "importance importances importances_mean importance_mean", "scikit-learn"),
    Known(Role.IMPORTANCE, "feature_importances_ feature_importance mutual_info", "scikit-learn"),
    Known(Role.IMPORTANCE, "Gain", "XGBoost, LightGBM", beside="Feature Cover split total_gain"),
    Known(Role.IMPORTANCE, "total_gain importance_gain gain_importance", "XGBoost, LightGBM"),
    Known(Role.IMPORTANCE, "rel.inf relative_importance", "gbm, H2O"),
    Known(Role.COEFFICIENT, "s# lambda.min lambda.1se", "glmnet"),
    Known(Role.COEFFICIENT, "coef coef_ coefs coefficient coefficients estimate", "scikit-learn, broom"),
    Known(Role.SCORE, "score scores scores_", "GSEA, scikit-learn"),
    Known(Role.ADJUSTED, "adj.P.Val", "limma"),
    Known(Role.ADJUSTED, "padj svalue", "DESeq2"),
    Known(Role.ADJUSTED, "FDR FWER", "edgeR"),
    Known(Role.ADJUSTED, "p_val_adj", "Seurat"),
    Known(Role.ADJUSTED, "pvals_adj", "Scanpy"),
    Known(Role.ADJUSTED, "qvalue qval p.adjust adj_p adj_p_value adjusted_p_value"),
    Known(Role.EFFECT, "logFC", "limma, edgeR"),
    Known(Role.EFFECT, "log2FoldChange", "DESeq2"),
    Known(Role.EFFECT, "dm", "genefilter"),
    Known(Role.EFFECT, "avg_log2FC avg_logFC avg_diff", "Seurat"),
    Known(Role.EFFECT, "logfoldchanges", "Scanpy"),
    Known(Role.EFFECT, "log2FC lfc log_fold_change effect_size"),
    Known(Role.EFFECT, "beta Effect", "PLINK, METAL", beside="SE StdErr"),
    Known(Role.RATIO, "OR HR odds_ratio hazard_ratio exp(coef) ratio", "PLINK, survival"),
    Known(Role.DIRECTION, "direction", "steadyrank"),
    Known(Role.FEATURE, "feature features feature_id feature_name variable predictor"),
    Known(Role.FEATURE, "probe probes ProbeID probeset probeset_id ID_REF ID transcript_id"),
    Known(Role.FEATURE, _GENES),
    Known(Role.FEATURE, "protein protein_id protein_ids metabolite name term pathway"),
    Known(Role.FEATURE, "Protein.Group Majority_protein_IDs SNP rsid MarkerName primerid compound m/z mass"),
    Known(Role.FEATURE, "OTU_ID OTU ASV_ID ASV"),
    Known(Role.GENE, _GENES),
    Known(Role.ROW, "X ...1 Unnamed:# index row row.names rowname rn"),
    Known(Role.RUN, "run run_id run_name", "steadyrank"),
    Known(Role.RESAMPLE, "resample fold split replicate rep repeat bootstrap boot iteration iter seed"),
    Known(Role.CONTRAST, "contrast comparison cluster group cell_type", "Seurat, Scanpy"),
    Known(Role.SAMPLE, "sample samples sample_id sample_name"),
    Known(Role.CLASS, "class label group condition phenotype diagnosis status outcome subtype type"),
    Known(Role.MODULE, "module modules moduleColor moduleColors color colors colour moduleLabel", "WGCNA"),
    Known(Role.MODULE, "moduleLabels mergedColors dynamicColors", "WGCNA"),
    Known(Role.MODULE, "gs_name gene_set set pathway term cluster group", "msigdbr, clusterProfiler"),
    Known(Role.SIZE, "k n_features size"),
    Known(Role.ERROR, "error errors test_error error_rate"),
)


def key(name: str) -> str:
    """The name without its case and punctuation."""
    return re.sub(r"[^\w#]|_", "", name.casefold()) if name != "...1" else "unnamed#"


class Match(NamedTuple):
    role: Role
    preference: int
    spelling: str
    beside: frozenset[str] = frozenset()


def _by_key() -> dict[str, list[Match]]:
    found: dict[str, list[Match]] = {}
    names = [(line, name) for line in KNOWN for name in line.names.split()]
    for preference, (line, name) in enumerate(names):
        beside = frozenset(map(key, line.beside.split()))
        found.setdefault(key(name), []).append(Match(line.role, preference, name, beside))
    return found


_MATCHES = _by_key()


def matches(name: str) -> list[Match]:
    """Every meaning that a column of this name can have."""
    return _matches(name) if len(name) <= 60 else []


@lru_cache(maxsize=1 << 17)
def _matches(name: str) -> list[Match]:
    if key(name) not in _MATCHES and _TAIL.fullmatch(name):
        return [Match(Role.P_VALUE, 1000, name)]
    return _MATCHES.get(key(name)) or _MATCHES.get(re.sub(r"\d+$", "#", key(name)), [])


def has_role(name: str, *roles: Role) -> bool:
    return any(match.role in roles for match in matches(name))


def roles_of(header: list[str], *roles: Role) -> dict[int, Role]:
    """The columns that have one of the roles, the most preferred first."""
    found = [
        (roles.index(match.role), match.preference, column)
        for column, name in enumerate(header)
        for match in matches(name)
        if match.role in roles and (not match.beside or not match.beside.isdisjoint(map(key, header)))
    ]
    best: dict[int, Role] = {}
    for role, _, column in sorted(found):
        best.setdefault(column, roles[role])
    return best


def with_role(header: list[str], *roles: Role) -> list[int]:
    return list(roles_of(header, *roles))


def usual_spelling(name: str) -> str:
    """``P.Value`` for ``P.VALUE``, so that runs read by one rule say so in the same words."""
    spellings = [match.spelling.replace("#", re.sub(r"\D", "", name)) for match in matches(name)]
    alike = [each for each in spellings if each.casefold() == name.casefold()]
    return name if name in spellings else [*alike, *spellings, name][0]


def is_run_name(name: str) -> bool:
    """Whether the name starts as run-01 and Fold3 do."""
    return _RUN_NAME.match(name) is not None


def are_numbered(names: list[str]) -> bool:
    """Whether the names differ only in their numbers, as run1 and run2 do."""
    return len(set(names)) == len(names) > 1 and len({re.sub(r"\d+", "#", name) for name in names}) == 1
